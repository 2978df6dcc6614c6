# @package algo
# What Su et al. (2017) state for all their networks. The simulator's defaults are already theirs.
hidden: [130, 50]
learning_rate: 0.001
discount: 0.99
normalise_rewards: true
epsilon_start: 0.3
epsilon_end: 0.0
epsilon_dialogues: 3500
update_every: 2
