# @package _global_
# Figure 4, or with noise=0.2 Figure 5.
defaults:
  - hybrid_fig4
  - override /setting: published

experiment:
  title: "The hybrid paper's agents"
