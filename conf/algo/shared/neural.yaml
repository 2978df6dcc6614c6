# Keys of every feed-forward agent.
hidden: ${by_sim:{paper:[130,50],multiwoz:[32,32]}} # units in each ReLU layer
initialiser: glorot # or PyDial's `small` weights, of deviation 0.01
head_scale: 0.1 # multiplies the initial weights of the output layers
learning_rate: 0.001 # the optimiser's
max_gradient_norm: 0.0 # longer gradients are scaled down to this; 0 sets no limit
discount: 0.99 # gamma
normalise_rewards: true # divide by the reward for success, so that a return is near [-1, 1]
epsilon_start: 0.3 # the share of actions drawn at random, at first
epsilon_end: 0.0 # and in the end
epsilon_dialogues: ${by_sim:{paper:3500,benchmark:4000}} # over which it falls to epsilon_end
update_every: 2 # dialogues between updates

limits:
  hidden: ints [1, 4096]
  initialiser: one of glorot, small; if init is null
  head_scale: float [0, inf); if init is null
  learning_rate: float (0, inf)
  max_gradient_norm: float [0, inf)
  discount: float (0, 1]
  normalise_rewards: bool
  epsilon_start: float [0, 1]
  epsilon_end: float [0, 1]
  epsilon_dialogues: int [1, 1000000000]; if epsilon_start is not epsilon_end
  update_every: int [1, 1000]
