# @package _global_
defaults: [_hybrid, _self_]

experiment:
  title: "The hybrid model's burn-in"
  sweeps:
    - algo.burn_in=null # all the earlier turns
    - algo.burn_in=2 algo.stored_states=false,true
