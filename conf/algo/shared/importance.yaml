# Keys of every agent that weights replayed returns by pi / mu.
importance_weights: true # false takes every ratio as 1
clip: product # clip each finished product of ratios, each `step` before multiplying, or `none`
ratio_min: 0.0 # the paper's 0.8 keeps pushing down actions that the policy has already given up
ratio_max: 1.0

limits:
  importance_weights: bool
  clip: one of product, step, none
  ratio_min: float [0, 1]
  ratio_max: float [1, inf)
