# @package _global_
# The PyDial benchmark: 15% errors.
defaults:
  - env1
  - _self_

noise: 0.15

sim:
  name: env3
