# @package _global_
defaults:
  - _su
  - override /algo: a2c_er
  - override /demos: dstc2

experiment:
  title: "Su et al. (2017), Figure 3(a)"
  sweeps:
    - demos=none
    - demos.use=pretrain train.dialogues=0 # the supervised model alone
    - demos.use=pretrain,replay,both
