# GP-SARSA with PyDial's kernel. See docs/reference/algorithms/gpsarsa.md.
name: gpsarsa
sigma: 5.0 # the deviation of a return's noise, on the simulator's own reward scale
discount: 1.0 # gamma
target: dialogue # every turn learns its dialogue's whole return, as in PyDial; or the return `to_go`
explore_scale: 3.0 # in training, Q is drawn with this many times its posterior deviation
test_scale: 1.0 # the same in tests; 0 acts on the mean
update_every: 1 # dialogues between updates

limits:
  sigma: float (0, inf)
  discount: float (0, 1]
  target: one of dialogue, to_go
  explore_scale: float [0, inf)
  test_scale: float [0, inf); when acting
  update_every: int [1, 1000]
