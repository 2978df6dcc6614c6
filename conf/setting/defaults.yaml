# @package _global_
# Each agent has the values in conf/algo.
experiment:
  setting: with dialrl's defaults
