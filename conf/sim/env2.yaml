# @package _global_
# The PyDial benchmark: no errors, no masks.
defaults:
  - env1
  - _self_

sim:
  name: env2
  masks: false
