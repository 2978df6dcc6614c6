# Keys of every agent that replays whole dialogues.
replay: 1000 # dialogues kept
minibatch: 64 # dialogues in each update
warm_up: 192 # collected before the first update
warm_up_unit: dialogues # or `turns`, as in PyDial

limits:
  replay: int [1, 100000]
  minibatch: int [1, replay]
  update_every: int [1, replay]
  warm_up: int [0, 1000000000]
  warm_up_unit: one of dialogues, turns
