# @package _global_
defaults:
  - _su
  - override /demos: dstc2

train:
  dialogues: 2000

experiment:
  title: "Su et al. (2017), Figure 4"
  sweeps:
    - noise=0,0.15,0.3,0.5 algo=random demos=none
    - noise=0,0.15,0.3,0.5 train.dialogues=0 # the supervised model alone
    - noise=0,0.15,0.3,0.5
