# @package _global_
defaults: [_hybrid, _self_]

noise: 0.2

experiment:
  title: "The hybrid paper, Figure 6"
  sweeps:
    - algo=hybrid,dqn,ddqn
    - algo=hybrid algo.tracker=current_slots # in place of the hidden state
    - algo=hybrid algo.predict=current_slots # as the supervised target
