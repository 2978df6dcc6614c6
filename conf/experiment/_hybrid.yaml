# @package _global_
# What the figures of the hybrid paper share.
defaults:
  - override /sim: tcbot
  - override /algo: hybrid
  - override /setting: defaults

domain: TCBotMovies
seeds: 5
train:
  test_dialogues: 500
