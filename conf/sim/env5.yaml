# @package _global_
# The PyDial benchmark: 15% errors, an unfriendly user.
defaults:
  - env3
  - _self_

sim:
  name: env5
  user: unfriendly
