# Keys of every actor-critic that can keep exploring, and slow down as it learns.
# Of the cross-entropy from a random policy, which keeps each probability away from 0 and 1.
barrier_weight: ${by_sim:{paper:null,multiwoz:0.0004}}
# After n dialogues, the learning rate is divided by 1 + n / this. null keeps it as it is.
rate_halving: ${by_sim:{paper:null,multiwoz:5000.0}}

limits:
  barrier_weight: float [0, inf) or null; formerly null
  rate_halving: float (0, inf) or null; formerly null
