# All that a launcher hands to a job: its number in the sweep's list of checked configs.
defaults:
  - _hydra
  - _self_

job: ???
