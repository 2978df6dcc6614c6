# @package _global_
# The PyDial benchmark: 30% errors, from other tables.
defaults:
  - env1
  - _self_

noise: 0.3

sim:
  name: env6
  errors: set3
