# Keys of every agent that trains a critic beside its policy.
entropy_weight: 0.01 # of the policy's entropy, as a bonus
critic_weight: 0.25 # of the squared error
reduction: mean # losses over dialogues and the divergence over turns; or `sum` both

limits:
  entropy_weight: float [0, inf)
  critic_weight: float [0, inf)
  reduction: one of mean, sum
