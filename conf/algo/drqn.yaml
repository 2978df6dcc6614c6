# Deep recurrent Q-learning on the latest exchange alone. See docs/reference/algorithms/hybrid.md.
name: drqn
tracker: lstm # or gru; current_slots has no memory, and reads the simulator's filled slots instead
units: 64 # of the hidden state
count_scale: 0.1 # multiplies the database counts in the input, which TC-Bot has
double: true # the online network picks the next action and the target network values it
duelling: true # Q is a value plus centred advantages
loss: squared # of the TD error; or `huber`
learning_rate: 0.002 # Adam's, for Q-learning
rate_end: 0.05 # learning rates fall in a straight line to this share of themselves
rate_dialogues: ${by_sim:{paper:4000,tcbot:12000}} # over so many dialogues
gradient_clip: 10.0 # on each entry of a gradient
discount: ${by_sim:{paper:0.97,tcbot:0.92}} # gamma
normalise_rewards: true # divide rewards by that of a success
hidden_l1: 0.0 # the weight of an L1 penalty on the hidden state
target_rate: 0.03 # tau: the target network's step towards the online one; 1 copies
target_every: 0 # dialogues between those steps; 0 takes one after every update
replay: 150000 # turns kept, as whole dialogues
recency: 2.5 # 1 replays all turns alike; more favours the newest
minibatch: 16 # windows in each update
window: 4 # consecutive turns that a loss covers
burn_in: null # earlier turns read without gradient before a window; null reads them all
stored_states: false # start from the hidden state as it was in play, instead of from zero
update_every: 10 # dialogues in a round
updates: 40 # after each round
rule_dialogues: 300 # of the handcrafted policy, put in the replay first
epsilon_start: 0.4 # the share of actions drawn at random, at first
epsilon_end: 0.02 # and in the end
epsilon_dialogues: 1500 # over which epsilon falls in a straight line

limits:
  tracker: one of lstm, gru, current_slots
  units: int [1, 2048]
  count_scale: float [0, inf); when acting; if sim.simulator is not pydial
  double: bool
  duelling: bool
  loss: one of huber, squared
  learning_rate: float (0, inf)
  rate_end: float [0, 1]
  rate_dialogues: int [1, 1000000000]; if rate_end is not 1
  gradient_clip: float (0, inf)
  discount: float (0, 1]
  normalise_rewards: bool
  hidden_l1: float [0, inf)
  target_rate: float (0, 1]
  target_every: int [0, 1000000000]
  replay: int [2, 2000000]
  recency: float [1, 10]
  minibatch: int [1, 1024]
  window: int [1, 200]
  burn_in: int [0, 200] or null; if tracker is not current_slots
  stored_states: bool; if tracker is not current_slots and burn_in is not null
  update_every: int [1, 1000]
  updates: int [1, 10000]
  rule_dialogues: int [0, 10000]
  epsilon_start: float [0, 1]
  epsilon_end: float [0, 1]
  epsilon_dialogues: int [1, 1000000000]; if epsilon_start is not epsilon_end
