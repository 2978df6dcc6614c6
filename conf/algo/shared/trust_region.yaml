# Keys of every agent with a trust region.
trust_region: true
trust_bound: 0.01 # xi: the most that a step may raise the divergence from the average policy
average_rate: 0.02 # alpha: the share of the new weights in the average policy

limits:
  trust_region: bool
  trust_bound: float [0, inf)
  average_rate: float (0, 1]
