# @package _global_
# The run that `dialrl inspect` draws Figures 7 to 9 and Table 2 from.
defaults: [_hybrid, _self_]

seeds: 1
algo:
  hidden_l1: 0.00003 # the paper gives no weight

experiment:
  title: "The hybrid model with an L1 penalty"
