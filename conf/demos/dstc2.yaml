# @package _global_
defaults: [_learning, _self_]

domain: CamRestaurants # what the callers talk about

demos:
  name: dstc2
  path: null # an archive or folder in DSTC2's layout; by default the one from `dialrl data fetch`
  limits:
    path: path or null
