# @package _global_
defaults: [_hybrid, _self_]

experiment:
  title: "The hybrid paper, Figure 4"
  sweeps:
    - algo=hybrid,dqn,ddqn,drqn,handcrafted
