# @package _global_
# The PyDial benchmark: 15% errors, no masks.
defaults:
  - env3
  - _self_

sim:
  name: env4
  masks: false
