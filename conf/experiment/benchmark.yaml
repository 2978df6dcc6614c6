# @package _global_
seeds: 5

experiment:
  title: "The 18 tasks of the PyDial benchmark"
  sweeps:
    - >-
      algo=handcrafted,tracer,enacer,acer,dqn,gpsarsa,slotq
      domain=CamRestaurants,SFRestaurants,Laptops11
      sim=env1,env2,env3,env4,env5,env6
