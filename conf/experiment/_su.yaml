# @package _global_
# What the figures of Su et al. (2017) share.
defaults:
  - override /setting: defaults

domain: CamRestaurants
seeds: 5

algo: # every agent is tested on its best action
  test_action: greedy
  test_scale: 0.0
