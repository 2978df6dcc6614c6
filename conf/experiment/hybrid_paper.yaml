# @package _global_
# The hybrid model with the values that its paper states. See docs/reference/algorithms/hybrid.md.
defaults:
  - override /sim: tcbot
  - override /algo: hybrid

domain: TCBotMovies

algo:
  count_scale: 1.0
  learning_rate: 0.0005
  supervised_rate: 0.0001
  head_rate: 0.0001
  rate_end: 1.0
  discount: 0.9
  target_rate: 0.001
  replay: 40000
  recency: 1.0
  minibatch: 8
  window: 3
  epsilon_start: 0.9
  epsilon_end: 0.01
  epsilon_dialogues: 890
