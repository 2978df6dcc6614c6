defaults: [_learning, _self_]

name: file
path: null # a .jsonl file or a folder of them, or ConvLab-3's data.zip or dialogues.json
limits:
  path: path or null
