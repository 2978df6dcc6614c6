# @package _global_
defaults: [hybrid_fig4, _self_]

noise: 0.2

experiment:
  title: "The hybrid paper, Figure 5"
