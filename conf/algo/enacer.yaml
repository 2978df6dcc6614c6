# Episodic natural actor-critic with experience replay. See docs/reference/algorithms/enacer.md.
defaults:
  - shared/neural@_here_
  - shared/softmax@_here_
  - shared/sets@_here_
  - shared/dialogue_replay@_here_
  - shared/importance@_here_
  - _self_

name: enacer
ratio_min: 0.8
test_action: sample # the policy stays stochastic, and does better so than on its likeliest action
ridge: 0.003 # added to the Gram matrix's diagonal, as a share of its mean
target: return # or only the `last_reward`, as in PyDial
row_entropy: 0.0 # the weight of the entropy's gradient in each row; PyDial's is 1
entropy_weight: 0.008 # adds this much of -log pi to each turn's reward
step_rule: divergence # a true natural-gradient step; or the paper's `adam`
learning_rate: 0.0002 # the first step's size, as a mean KL divergence; or Adam's rate
step_halving: 100.0 # after n updates, a `divergence` step's length is divided by 1 + n / this

refuses:
  tcbot: >-
    random play almost never succeeds there, and its update cannot hold a policy to the rule agent.
    Use algo=tracer, a2c or acer.

limits:
  minibatch: int [2, replay]
  ridge: float [0.000001, inf)
  target: one of return, last_reward
  row_entropy: float [0, inf)
  entropy_weight: float [0, inf)
  step_rule: one of adam, divergence
  step_halving: float (0, inf); if step_rule is divergence
