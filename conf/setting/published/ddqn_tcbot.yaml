# @package algo
defaults: [_hybrid, _self_]

minibatch: 24 # turns, as in 8 windows of 3
target_rate: 0.0392 # what 0.001 comes to over the 40 updates of a round
