noise: 0.15
domain: restaurants
seed: 0
seeds: 1
out: /tmp/stored/format1_tracer
resume: null
init: null
cores: null
tensorboard: false
train:
  dialogues: 2000
  test_every: 1000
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
  hidden:
  - 16
  initialiser: glorot
  head_scale: 0.1
  learning_rate: 0.001
  max_gradient_norm: 0.0
  discount: 0.99
  normalise_rewards: true
  epsilon_start: 0.3
  epsilon_end: 0.0
  epsilon_dialogues: 3500
  update_every: 2
  behaviour: sample
  test_action: greedy
  mask_softmax: true
  entropy_weight: 0.001
  critic_weight: 0.25
  reduction: mean
  name: tracer
  gae_lambda: 0.0
  replay: 1000
  minibatch: 64
  warm_up: 192
  warm_up_unit: dialogues
  importance_weights: true
  clip: product
  ratio_min: 0.0
  ratio_max: 1.0
  trust_region: true
  trust_bound: 0.01
  average_rate: 0.02
demos:
  name: none
