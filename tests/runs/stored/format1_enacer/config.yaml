noise: 0.15
domain: restaurants
seed: 0
seeds: 1
out: /tmp/stored/format1_enacer
resume: null
init: null
cores: null
tensorboard: false
train:
  dialogues: 1000
  test_every: 500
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
  learning_rate: 0.0002
  max_gradient_norm: 0.0
  discount: 0.99
  normalise_rewards: true
  epsilon_start: 0.3
  epsilon_end: 0.0
  epsilon_dialogues: 3500
  update_every: 2
  behaviour: sample
  test_action: sample
  mask_softmax: true
  replay: 1000
  minibatch: 64
  warm_up: 192
  warm_up_unit: dialogues
  importance_weights: true
  clip: product
  ratio_min: 0.8
  ratio_max: 1.0
  name: enacer
  ridge: 0.003
  target: return
  row_entropy: 0.0
  entropy_weight: 0.008
  step_rule: divergence
  step_halving: 100.0
demos:
  name: none
