defaults: [_learning, _self_]

name: multiwoz
path: null # MultiWOZ in ConvLab-3's unified format; by default the one from `dialrl data fetch`
dialogues: null # how many of them each seed draws; by default all
limits:
  path: path or null
  dialogues: int [6, 100000] or null
