# @package _global_
defaults: [_learning, _self_]

domain: CamRestaurants # what the callers talk about

demos:
  name: dstc2
  path: null # an archive or folder in DSTC2's layout; by default the one from `dialrl data fetch`
  dialogues: null # how many of the calls each seed draws; by default all
  limits:
    dialogues: int [6, 100000] or null
    path: path or null
