# @package _global_
defaults: [_su, _self_]

experiment:
  title: "Su et al. (2017), Figure 2"
  sweeps:
    - algo=a2c,a2c_er,tracer,ddqn,gpsarsa,enacer
