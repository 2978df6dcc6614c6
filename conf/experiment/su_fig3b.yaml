# @package _global_
defaults:
  - override /demos: dstc2

domain: CamRestaurants
seeds: 5

experiment:
  title: "Su et al. (2017), Figure 3(b): with and without demonstrations"
  sweeps:
    - algo=tracer,enacer demos=none
    - algo=tracer,enacer demos=dstc2
