# @package _global_
defaults:
  - override /sim: tcbot

domain: TCBotMovies
seeds: 3

experiment:
  title: "The hybrid paper, Figure 4: no noise"
  sweeps:
    - algo=hybrid,dqn,ddqn,drqn
