# @package _global_
defaults:
  - override /algo: a2c_er
  - override /demos: dstc2

domain: CamRestaurants
seeds: 5

experiment:
  title: "Su et al. (2017), Figure 3(a): three uses of demonstrations"
  sweeps:
    - demos=none
    - demos.use=pretrain train.dialogues=0 # the supervised model alone
    - demos.use=pretrain,replay,both
