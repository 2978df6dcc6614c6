# @package _global_
# Each agent has its paper's values, from published/ALGO_SIM.yaml. The task does not change.
experiment:
  setting: as published
