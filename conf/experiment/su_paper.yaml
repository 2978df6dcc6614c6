# @package _global_
defaults:
  - su_fig2
  - override /setting: published
