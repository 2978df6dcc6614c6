# @package algo
defaults: [_su_replay, _self_]

behaviour: greedy
ratio_min: 0.8
ratio_max: 1.0
entropy_weight: 0.3 # not stated
