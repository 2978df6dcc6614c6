# Trust-region actor-critic with experience replay. See docs/reference/algorithms/tracer.md.
defaults:
  - a2c_er
  - shared/trust_region@_here_
  - _self_

name: tracer
# The benchmark has no TRACER, so these are the paper's everywhere.
hidden: [130, 50]
epsilon_start: 0.3
