# @package algo
defaults: [_su, _self_]

behaviour: greedy
entropy_weight: 0.3 # not stated
