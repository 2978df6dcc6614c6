# Episodic natural actor-critic with experience replay. See docs/algorithms/enacer.md.
defaults:
  - shared/neural@_here_
  - shared/softmax@_here_
  - shared/dialogue_replay@_here_
  - shared/importance@_here_
  - _self_

name: enacer
ridge: 0.0001 # added to the Gram matrix's diagonal, as a share of its mean
target: return # or only the `last_reward`, as in PyDial
row_entropy: 0.0 # the weight of the entropy's gradient in each row; PyDial's is 1
entropy_weight: 0.0 # adds this much of -log pi to each turn's reward
step_rule: adam # or `divergence`: a true natural-gradient step of a fixed size
step_divergence: 0.001 # that size, as a mean KL divergence

limits:
  minibatch: int [2, replay]
  ridge: float [0.000001, inf)
  target: one of return, last_reward
  row_entropy: float [0, inf)
  entropy_weight: float [0, inf)
  step_rule: one of adam, divergence
  step_divergence: float (0, inf)
