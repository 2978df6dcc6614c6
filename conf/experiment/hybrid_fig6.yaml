# @package _global_
defaults:
  - override /sim: tcbot

domain: TCBotMovies
noise: 0.2
seeds: 3

experiment:
  title: "The hybrid paper, Figure 6: what the hidden state adds"
  sweeps:
    - algo=hybrid,dqn,ddqn
    - algo=hybrid algo.tracker=current_slots # in place of the hidden state
    - algo=hybrid algo.predict=current_slots # as the supervised target
