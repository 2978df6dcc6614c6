# @package algo
defaults: [_su_replay, _self_]

behaviour: greedy
test_action: greedy
ratio_min: 0.8
ratio_max: 1.0
step_rule: adam
entropy_weight: 0.0
ridge: 0.3 # not stated
