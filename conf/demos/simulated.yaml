defaults: [_learning, _self_]

name: simulated
dialogues: 720 # played by the simulator's handcrafted policy
noise: null # their error rate; by default that of training
limits:
  dialogues: int [6, 100000]
  noise: float [0, 1] or null
