# @package algo
defaults: [_su, _self_]

replay: 1000
minibatch: 64
warm_up: 192
