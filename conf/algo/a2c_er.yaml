# A2C with experience replay and importance weights. See docs/algorithms/a2c.md.
defaults:
  - a2c
  - shared/dialogue_replay@_here_
  - shared/importance@_here_
  - _self_

name: a2c_er
