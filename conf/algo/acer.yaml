# Actor-critic with Retrace, truncated ratios and a trust region. See docs/reference/algorithms/acer.md.
defaults:
  - shared/neural@_here_
  - shared/softmax@_here_
  - shared/critic@_here_
  - shared/dialogue_replay@_here_
  - shared/trust_region@_here_
  - _self_

name: acer
hidden: ${by_sim:{paper:[130,50],benchmark:[300,100]}}
replay: ${by_sim:{paper:1000,benchmark:6000}}
entropy_weight: 0.002
critic_weight: 0.5
reduction: sum
trust_bound: 1.0 # delta
average_rate: 0.05 # 1 - beta
truncation: 5.0 # c: beyond this ratio, the critic stands in for the sampled return
trace_decay: 1.0 # Retrace's lambda

limits:
  truncation: float (0, inf)
  trace_decay: float [0, 1]
