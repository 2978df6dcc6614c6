# Q-learning with one small network for all slots. See docs/algorithms/slotq.md.
name: slotq
slot_units: 32
context_units: 64
replay: 40000
windows: 16
window: 4
update_every: 5
settling: 150.0
updates_start: 20.0
updates_end: 2.0
learning_rate_start: 0.001
learning_rate_end: 0.0005
weight_decay_start: 0.7
weight_decay_end: 0.3
discount_start: 0.85
discount_end: 0.92
turn_cost: 0.4
trace_decay: 0.0
gap: 0.3
target_rate: 0.02
average_rate: 0.003
epsilon_start: 1.0
epsilon_end: 0.05
epsilon_dialogues: 30

limits:
  slot_units: int [2, 1024]
  context_units: int [2, 1024]
  replay: int [2, 2000000]
  windows: int [1, 4096]
  window: int [1, 32]
  update_every: int [1, 1000]
  settling: float (0, inf)
  updates_start: float (0, 1000]
  updates_end: float (0, 1000]
  learning_rate_start: float (0, inf)
  learning_rate_end: float (0, inf)
  weight_decay_start: float [0, inf)
  weight_decay_end: float [0, inf)
  discount_start: float (0, 1]
  discount_end: float (0, 1]
  turn_cost: float [0, inf)
  trace_decay: float [0, 1]
  gap: float [0, 1)
  target_rate: float (0, 1]
  average_rate: float (0, 1]
  epsilon_start: float [0, 1]
  epsilon_end: float [0, 1]
  epsilon_dialogues: int [1, 1000000000]
