# @package algo
# On TC-Bot, ddqn is the memoryless baseline tuned as the hybrid model was; dqn keeps the recipe.
hidden: [235] # about as many weights as the hybrid model
duelling: true
optimiser: adam
learning_rate: 0.0003
weight_decay: 0.0
discount: 0.92
normalise_rewards: true
epsilon_start: 0.4
epsilon_end: 0.02
epsilon_dialogues: 1500
update_every: 10
updates: 40
update_unit: minibatch
minibatch: 32
target_rate: 0.7
replay: 150000
rule_dialogues: 300
flush: false
