# @package _global_
defaults:
  - override /sim: tcbot

domain: TCBotMovies
noise: 0.2
seeds: 3

experiment:
  title: "The hybrid paper, Figure 5: 20% slot errors"
  sweeps:
    - algo=hybrid,dqn,ddqn,drqn
