_target_: my_agents.PPO
update_every: 20 # dialogues played between updates
hidden: 64 # units in each of two layers
epochs: 8 # steps of Adam on each batch
learning_rate: 0.002
discount: 0.99
gae_lambda: 0.9
clip: 0.2
entropy_weight: 0.01

limits: # optional: dialrl then refuses a value outside them
  update_every: int [1, 4096]
  learning_rate: float (0, 1]
  clip: float (0, 1)
