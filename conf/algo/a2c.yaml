# Advantage actor-critic on the dialogues just played. See docs/reference/algorithms/tracer.md.
defaults:
  - shared/neural@_here_
  - shared/softmax@_here_
  - shared/critic@_here_
  - shared/steadying@_here_
  - shared/sets@_here_
  - shared/rule_start@_here_
  - _self_

name: a2c
hidden: ${by_sim:{paper:[130,50],benchmark:[200,75],tcbot:[128],multiwoz:[32,32]}}
learning_rate: ${by_sim:{paper:0.001,tcbot:0.002,multiwoz:0.003}}
discount: ${by_sim:{paper:0.99,tcbot:1.0,multiwoz:0.95}}
update_every: ${by_sim:{paper:2,tcbot:8,multiwoz:4}}
epsilon_start: 0.0 # no ratio corrects for random actions here, so it explores by its softmax
# 0 takes the TD error as the advantage, 1 the return.
gae_lambda: ${by_sim:{paper:0.0,tcbot:0.8,multiwoz:0.8}}
# Likewise for the critic's target. null takes the paper's, the return itself.
critic_lambda: ${by_sim:{paper:null,multiwoz:0.5}}

limits:
  critic_lambda: float [0, 1] or null; formerly null
  gae_lambda: float [0, 1]
