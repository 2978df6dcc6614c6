# Keys of every agent that replays whole dialogues.
replay: ${by_sim:{paper:1000,tcbot:128,multiwoz:256}} # dialogues kept
minibatch: ${by_sim:{paper:64,tcbot:32,multiwoz:32}} # dialogues in each update
warm_up: ${by_sim:{paper:192,tcbot:64,multiwoz:32}} # collected before the first update
warm_up_unit: dialogues # or `turns`, as in PyDial

limits:
  replay: int [1, 100000]
  minibatch: int [1, replay]
  update_every: int [1, replay]
  warm_up: int [0, 1000000000]
  warm_up_unit: one of dialogues, turns; if warm_up is not 0
