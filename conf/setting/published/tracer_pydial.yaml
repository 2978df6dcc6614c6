# @package algo
defaults: [a2c_er_pydial, _self_]

trust_bound: 0.01
average_rate: 0.02
