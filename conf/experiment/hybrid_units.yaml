# @package _global_
defaults: [_hybrid, _self_]

experiment:
  title: "The size of the hybrid model's hidden state"
  sweeps:
    - noise=0,0.2 algo.units=64,32,16
    - noise=0,0.2 algo=dqn
