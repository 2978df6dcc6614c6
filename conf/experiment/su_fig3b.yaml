# @package _global_
defaults:
  - _su
  - override /demos: dstc2

experiment:
  title: "Su et al. (2017), Figure 3(b)"
  sweeps:
    - algo=tracer,enacer demos=none
    - algo=tracer,enacer demos=dstc2
