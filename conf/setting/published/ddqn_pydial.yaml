# @package algo
defaults: [_su_replay, _self_]

target_rate: 0.1 # not stated
