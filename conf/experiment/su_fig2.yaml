# @package _global_
domain: CamRestaurants
seeds: 5

experiment:
  title: "Su et al. (2017), Figure 2: learning from scratch"
  sweeps:
    - algo=a2c,a2c_er,tracer,ddqn,gpsarsa,enacer
