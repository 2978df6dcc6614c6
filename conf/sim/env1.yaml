# @package _global_
# The PyDial benchmark (Casanueva et al., 2017): no errors.
defaults:
  - pydial
  - _self_

domain: CamRestaurants

train:
  test_every: 1000
  test_dialogues: 500

sim:
  name: env1
  family: benchmark
  max_turns: 25
