# @package _global_
defaults:
  - override /sim: env3
  - override /algo: slotq

domain: Laptops11
seeds: 5

train:
  dialogues: 200
  test_every: 50

experiment:
  title: "slotq without each of its parts"
  sweeps:
    - algo=slotq
    - algo.goal_filter=false
    - algo.timely_prior=0 algo.checking_prior=0 algo.known_prior=0
    - >-
      algo.information_reward=0 algo.answer_reward=0 algo.timely_reward=0
      algo.untimely_cost=0 algo.repeat_cost=0 algo.unheard_reward=0 algo.unsuitable_cost=0
    - algo.linear_scale=0 algo.deep_scale=1
    - algo.head_decay_start=0 algo.weight_decay_start=0
    - algo.gap=0
    - algo.trace_decay=0
    - algo.average_rate_start=1 algo.average_rate_end=1
