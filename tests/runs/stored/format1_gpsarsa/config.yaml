noise: 0.15
domain: restaurants
seed: 0
seeds: 1
out: /tmp/stored/format1_gpsarsa
resume: null
init: null
cores: null
tensorboard: false
train:
  dialogues: 400
  test_every: 200
  test_dialogues: 300
  noise_range: null
  save_every: 5.0
sim:
  name: pydial
  simulator: pydial
  family: paper
  errors: set1
  masks: true
  user: sampled
  max_turns: 20
algo:
  name: gpsarsa
  sigma: 5.0
  discount: 1.0
  target: dialogue
  explore_scale: 3.0
  test_scale: 1.0
  update_every: 1
demos:
  name: none
