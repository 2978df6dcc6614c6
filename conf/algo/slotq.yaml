# Q-learning with one small network for all slots. See docs/reference/algorithms/slotq.md.
# Values and rewards are in successes: 1 is what a success pays.
name: slotq
goal_filter: true # whether it also reads a Bayesian belief about the user's whole goal
slot_units: 32 # in each of the two layers that read one slot
context_units: 64 # in each of the two layers that read the whole dialogue
deep_scale: 0.35 # multiplies the hidden layers' part of an advantage
linear_scale: 1.5 # multiplies the linear shortcuts from the features to the Q-values
timely_prior: 0.1 # the head start of an inform that PyDial's masks would allow
checking_prior: 0.07 # the handicap of confirm and select
# The handicap of a question, times the belief in its slot's leading value. With the goal filter,
# 2.5 times the chance that the slot has an unheard wish is taken from that belief.
known_prior: 0.07

replay: 40000 # turns
update_every: 5 # dialogues
windows: 16 # runs of consecutive turns in a minibatch
window: 4 # turns in each
learning_rate: 0.00075 # of AdamW
target_rate: 0.03 # how far the target network moves in an update
trace_decay: 0.45 # the lambda of Q(lambda)
gap: 0.3 # the share of its shortfall that a worse action loses again
turn_cost: 0.5 # the share of a turn's cost that training charges; the discount adds the rest

# After n dialogues, a pair is at end + (start - end) * settling / (settling + n).
settling: 140.0
init_dialogues: 2000.0 # with init=, n starts here
updates_start: 6.0 # minibatches for each dialogue played
updates_end: 3.0 # the same, in the end
discount_start: 0.77 # a short horizon while there is little data
discount_end: 0.94 # the discount in the end
weight_decay_start: 0.7 # of the hidden layers
weight_decay_end: 0.08 # the same, in the end
head_decay_start: 12.0 # of the output layers
head_decay_end: 0.03 # the same, in the end
average_rate_start: 0.009 # how far the tested and saved weights move in an update
average_rate_end: 0.001 # the same, in the end

# Hints for training only, which fade to 0 in the same way.
information_reward: 0.12 # for belief gained in the slots' leading values
answer_reward: 0.08 # for answering a question
timely_reward: 0.06 # for an inform that PyDial's masks would allow
untimely_cost: 0.02 # for any other act
repeat_cost: 0.05 # for saying the same thing twice running
unheard_reward: 0.15 # for a question, times the chance that its slot has an unheard wish
unsuitable_cost: 0.12 # for an inform, times the chance that it gives no row that meets the goal

epsilon_start: 0.28 # the chance of a random action
epsilon_end: 0.08 # the same, after epsilon_dialogues
epsilon_dialogues: 30 # between the two, in a straight line

limits:
  goal_filter: bool; formerly false
  slot_units: int [2, 1024]
  context_units: int [2, 1024]
  deep_scale: float [0, inf); when acting
  linear_scale: float [0, inf); when acting
  timely_prior: float [0, inf); when acting
  checking_prior: float [0, inf); when acting
  known_prior: float [0, inf); when acting
  replay: int [2, 2000000]
  update_every: int [1, 1000]
  windows: int [1, 4096]
  window: int [1, 32]
  learning_rate: float (0, inf)
  target_rate: float (0, 1]
  trace_decay: float [0, 1]
  gap: float [0, 1)
  turn_cost: float [0, inf)
  settling: float (0, inf)
  init_dialogues: float [0, inf); if init is not null
  updates_start: float (0, 1000]
  updates_end: float (0, 1000]
  discount_start: float (0, 1]
  discount_end: float (0, 1]
  weight_decay_start: float [0, inf)
  weight_decay_end: float [0, inf)
  head_decay_start: float [0, inf)
  head_decay_end: float [0, inf)
  average_rate_start: float (0, 1]
  average_rate_end: float (0, 1]
  information_reward: float [0, inf)
  answer_reward: float [0, inf)
  timely_reward: float [0, inf)
  untimely_cost: float [0, inf)
  repeat_cost: float [0, inf)
  unheard_reward: float [0, inf); if goal_filter is true
  unsuitable_cost: float [0, inf); if goal_filter is true
  epsilon_start: float [0, 1]
  epsilon_end: float [0, 1]
  epsilon_dialogues: int [1, 1000000000]; if epsilon_start is not epsilon_end
