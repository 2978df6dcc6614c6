# @package _global_
# ConvLab-3's PPO. It starts from a supervised model: add demos=multiwoz demos.use=pretrain.
train:
  dialogues: 10000
  test_every: 1000

algo:
  share_weights: false
  hidden: [100, 100]
  critic_hidden: [50, 50]
  optimiser: rmsprop
  learning_rate: 0.0001
  critic_learning_rate: 0.00005
  rate_halving: null
  max_gradient_norm: 10.0
  update_every: 100
  epochs: 5
  minibatch_turns: 32
  clip_range: 0.2
  discount: 0.99
  gae_lambda: 0.95
  critic_lambda: 1.0
  normalise_rewards: false
  normalise_advantages: true
  entropy_weight: 0.0
  barrier_weight: null
  act_cost: 0.0
