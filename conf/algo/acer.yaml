# Actor-critic with Retrace, truncated ratios and a trust region. See docs/reference/algorithms/acer.md.
defaults:
  - shared/neural@_here_
  - shared/softmax@_here_
  - shared/critic@_here_
  - shared/dialogue_replay@_here_
  - shared/trust_region@_here_
  - shared/rule_start@_here_
  - _self_

name: acer
hidden: ${by_sim:{paper:[130,50],benchmark:[300,100],tcbot:[128]}}
learning_rate: ${by_sim:{paper:0.001,tcbot:0.002}}
discount: ${by_sim:{paper:0.99,tcbot:1.0}}
epsilon_start: ${by_sim:{paper:0.3,tcbot:0.0}}
update_every: ${by_sim:{paper:2,tcbot:8}}
replay: ${by_sim:{paper:1000,benchmark:6000,tcbot:128}}
entropy_weight: ${by_sim:{paper:0.002,tcbot:0.003}}
critic_weight: ${by_sim:{paper:0.5,tcbot:1.0}}
reduction: ${by_sim:{paper:sum,tcbot:mean}}
trust_bound: ${by_sim:{paper:1.0,tcbot:0.01}} # delta
average_rate: 0.05 # 1 - beta
truncation: 5.0 # c: beyond this ratio, the critic stands in for the sampled return
trace_decay: 1.0 # Retrace's lambda

limits:
  truncation: float (0, inf)
  trace_decay: float [0, 1]
