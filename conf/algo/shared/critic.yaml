# Keys of every agent that trains a critic beside its policy.
entropy_weight: ${by_sim:{paper:0.01,tcbot:0.003,multiwoz:0.0}} # of the policy's entropy, as a bonus
critic_weight: ${by_sim:{paper:0.25,tcbot:1.0,multiwoz:0.5}} # of the squared error
reduction: mean # losses over dialogues and the divergence over turns; or `sum` both

limits:
  entropy_weight: float [0, inf)
  critic_weight: float [0, inf)
  reduction: one of mean, sum
