# @package _global_
defaults:
  - override /sim: multiwoz

seeds: 3

experiment:
  title: "MultiWOZ in ConvLab-3's environment"
  sweeps:
    - noise=0 algo=ppo
    - noise=0,0.15,0.3 algo=handcrafted
    - noise=0,0.15,0.3 algo=tracer demos=multiwoz
    - noise=0,0.15,0.3 algo=tracer
