# Double DQN. See docs/reference/algorithms/dqn.md.
defaults:
  - dqn
  - _self_

name: ddqn
double: true
