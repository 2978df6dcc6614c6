# Proximal policy optimisation. See docs/reference/algorithms/ppo.md.
defaults:
  - shared/neural@_here_
  - shared/softmax@_here_
  - shared/steadying@_here_
  - shared/sets@_here_
  - shared/rule_start@_here_
  - _self_

name: ppo
hidden: ${by_sim:{paper:[130,50],tcbot:[128],multiwoz:[64,64]}}
learning_rate: ${by_sim:{paper:0.003,tcbot:0.002}}
discount: ${by_sim:{paper:0.99,tcbot:1.0,multiwoz:0.995}}
epsilon_start: 0.0
update_every: ${by_sim:{paper:20,tcbot:16,multiwoz:200}}
rate_halving: ${by_sim:{paper:1000.0,tcbot:10000.0,multiwoz:60000.0}}
barrier_weight: ${by_sim:{paper:null,multiwoz:0.001}}
act_cost: ${by_sim:{paper:0.0,multiwoz:0.12}}
act_cost_dialogues: ${by_sim:{paper:1,multiwoz:160000}}
epochs: ${by_sim:{paper:6,tcbot:2,multiwoz:2}} # passes over the turns of each update
minibatch_turns: ${by_sim:{paper:128,multiwoz:256}} # in each step of the optimiser
clip_range: 0.2 # nothing is gained by moving a ratio further than this from 1
gae_lambda: ${by_sim:{paper:0.5,tcbot:0.8,multiwoz:0.0}} # 0 takes the TD error as the advantage, 1 the return
critic_lambda: ${by_sim:{paper:0.8,tcbot:1.0,multiwoz:0.5}} # likewise for the critic's target
normalise_advantages: false # to a mean of 0 and a deviation of 1 in each update
entropy_weight: ${by_sim:{paper:0.002,tcbot:0.003,multiwoz:0.0002}} # of the policy's entropy, as a bonus
critic_weight: 1.0 # of the squared error
optimiser: adam # or `rmsprop`
critic_hidden: null # the layers of a network for the critic alone; null shares the policy's
critic_learning_rate: 0.001 # Adam's, for that network

limits:
  epochs: int [1, 1000]
  minibatch_turns: int [1, 65536]
  clip_range: float (0, inf)
  gae_lambda: float [0, 1]
  critic_lambda: float [0, 1]
  normalise_advantages: bool
  entropy_weight: float [0, inf)
  critic_weight: float [0, inf)
  optimiser: one of adam, rmsprop
  critic_hidden: ints [1, 4096] or null
  critic_learning_rate: float (0, inf); if critic_hidden is not null
