# A2C with experience replay and importance weights. See docs/reference/algorithms/tracer.md.
defaults:
  - a2c
  - shared/dialogue_replay@_here_
  - shared/importance@_here_
  - _self_

name: a2c_er
learning_rate: ${by_sim:{paper:0.001,tcbot:0.002,multiwoz:0.0015}}
epsilon_start: ${by_sim:{paper:0.3,benchmark:0.5,tcbot:0.0,multiwoz:0.0}}
entropy_weight: ${by_sim:{paper:0.001,tcbot:0.003,multiwoz:0.0}}
