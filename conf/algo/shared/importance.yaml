# Keys of every agent that weights replayed returns by pi / mu.
importance_weights: true # false takes every ratio as 1
clip: product # clip each finished product of ratios, each `step` before multiplying, or `none`
ratio_min: 0.0 # the clip's floor; the paper's 0.8 keeps pushing down actions already given up
ratio_max: 1.0 # the clip's ceiling

limits:
  importance_weights: bool
  clip: one of product, step, none; if importance_weights is true
  ratio_min: float [0, 1]; if importance_weights is true and clip is not none
  ratio_max: float [1, inf); if importance_weights is true and clip is not none
