noise: 0.0
domain: movies
seed: 0
seeds: 1
out: dqn_tcbot
resume: null
init: null
cores: null
tensorboard: false
train:
  dialogues: 8000
  test_every: 4000
  test_dialogues: 300
  noise_range: null
  save_every: 5.0
sim:
  name: tcbot
  simulator: tcbot
  family: tcbot
  kb: null
  goals: null
  slot_error_mode: 0
  intent_noise: 0.0
  max_turns: 40
algo:
  hidden:
  - 32
  initialiser: glorot
  head_scale: 0.1
  learning_rate: 0.001
  max_gradient_norm: 0.0
  discount: 0.9
  normalise_rewards: false
  epsilon_start: 0.0
  epsilon_end: 0.0
  epsilon_dialogues: 3500
  update_every: 100
  name: dqn
  double: false
  duelling: false
  loss: squared
  optimiser: rmsprop
  weight_decay: 0.001
  target_rate: 1.0
  replay: 100000
  minibatch: 16
  warm_up: 1
  updates: 1
  update_unit: pass
  prioritised: false
  priority_exponent: 0.6
  correction_start: 0.4
  rule_dialogues: 120
  flush: true
  flush_success: 0.3
demos:
  name: none
