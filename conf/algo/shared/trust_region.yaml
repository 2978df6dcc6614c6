# Keys of every agent with a trust region.
trust_region: true # project the policy gradient g, given the gradient k of KL(average || policy)
# xi: the bound on k.g, before Adam rescales it. The other losses go round it.
trust_bound: ${by_sim:{paper:0.01,multiwoz:1.0}}
average_rate: 0.02 # alpha: the share of the new weights in the average policy

limits:
  trust_region: bool
  trust_bound: float [0, inf); if trust_region is true
  average_rate: float (0, 1]; if trust_region is true
