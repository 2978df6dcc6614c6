noise: 0.15
domain: restaurants
seed: 0
seeds: 2
out: /tmp/stored/format1_ddqn
resume: null
init: null
cores: null
tensorboard: false
train:
  dialogues: 4000
  test_every: 2000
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
  name: ddqn
  double: true
  duelling: true
  loss: huber
  optimiser: adam
  weight_decay: 0.0
  target_rate: 0.02
  replay: 1000
  minibatch: 64
  warm_up: 192
  updates: 1
  update_unit: minibatch
  prioritised: false
  priority_exponent: 0.6
  correction_start: 0.4
  rule_dialogues: 0
  flush: false
  flush_success: 0.3
demos:
  name: none
