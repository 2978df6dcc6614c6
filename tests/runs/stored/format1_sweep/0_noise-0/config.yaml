noise: 0.0
domain: restaurants
seed: 0
seeds: 1
out: /tmp/stored/format1_sweep/0_noise-0
resume: null
init: null
cores: null
tensorboard: false
train:
  dialogues: 0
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
  name: handcrafted
demos:
  name: none
