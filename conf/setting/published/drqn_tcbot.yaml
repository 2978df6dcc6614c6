# @package algo
defaults: [_hybrid, _self_]

units: 64
window: 3
gradient_clip: 10.0
target_rate: 0.001 # after every update: once an epoch, so small a step would freeze the target

# These turn off what dialrl adds.
count_scale: 1.0
rate_end: 1.0
recency: 1.0
