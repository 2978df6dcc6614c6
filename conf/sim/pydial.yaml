# @package _global_
# PyDial as Su et al. (2017) used it.
noise: 0.0
domain: restaurants

train:
  dialogues: 4000
  test_every: 200
  test_dialogues: 600

sim:
  name: pydial
  simulator: pydial # its entry in simulators/registry.py
  family: paper # picks each algorithm's defaults
  errors: set1 # the tables of n-best lengths and confidences, used when noise is above 0
  masks: true # forbid actions that make no sense in the current belief
  user: sampled # an unfriendly user volunteers less
  max_turns: 20
  limits:
    simulator: one of pydial
    family: one of paper, benchmark
    errors: one of set1, set3
    masks: bool
    user: one of sampled, unfriendly
    max_turns: int [2, 200]
