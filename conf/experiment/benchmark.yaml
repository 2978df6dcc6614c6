# @package _global_
seeds: 3

experiment:
  title: "The 18 tasks of the PyDial benchmark"
  sweeps:
    - >-
      algo=handcrafted,gpsarsa,dqn,a2c_er,enacer,acer,slotq
      domain=CamRestaurants,SFRestaurants,Laptops11
      sim=env1,env2,env3,env4,env5,env6
