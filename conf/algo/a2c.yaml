# Advantage actor-critic on the dialogues just played. See docs/reference/algorithms/tracer.md.
defaults:
  - shared/neural@_here_
  - shared/softmax@_here_
  - shared/critic@_here_
  - _self_

name: a2c
hidden: ${by_sim:{paper:[130,50],benchmark:[200,75]}}
epsilon_start: 0.0 # no ratio corrects for random actions here, so it explores by its softmax
gae_lambda: 0.0 # 0 takes the one-step TD error as the advantage, 1 the whole return

limits:
  gae_lambda: float [0, 1]
