# @package algo
defaults: [drqn_tcbot, _self_]

supervised_rate: 0.0001
head_rate: 0.0001
