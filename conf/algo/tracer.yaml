# Trust-region actor-critic with experience replay. See docs/reference/algorithms/tracer.md.
defaults:
  - a2c_er
  - shared/trust_region@_here_
  - _self_

name: tracer
# The benchmark has no TRACER, so it has the paper's values too.
hidden: ${by_sim:{paper:[130,50],tcbot:[128],multiwoz:[32,32]}}
epsilon_start: ${by_sim:{paper:0.3,tcbot:0.0,multiwoz:0.0}}
