# Double DQN. See docs/algorithms/dqn.md.
defaults:
  - dqn
  - _self_

name: ddqn
double: true
