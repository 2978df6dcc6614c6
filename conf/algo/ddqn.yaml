# Double DQN. See docs/reference/algorithms/dqn.md.
defaults:
  - dqn
  - _self_

name: ddqn
double: true

# On TC-Bot it is the memoryless baseline, tuned as the hybrid model was; dqn keeps the recipe.
# Everywhere else these are dqn's values.
hidden: ${by_sim:{paper:[130,50],benchmark:[300,100],tcbot:[235]}} # as many weights as hybrid
duelling: ${by_sim:{paper:false,tcbot:true}}
optimiser: adam
learning_rate: ${by_sim:{paper:0.001,benchmark:0.0005,tcbot:0.0003}}
weight_decay: 0.0
discount: ${by_sim:{paper:0.99,tcbot:0.92}}
normalise_rewards: true
epsilon_start: ${by_sim:{paper:0.3,tcbot:0.4}}
epsilon_end: ${by_sim:{paper:0.0,tcbot:0.02}}
epsilon_dialogues: ${by_sim:{paper:3500,benchmark:4000,tcbot:1500}}
update_every: ${by_sim:{paper:2,tcbot:10}}
updates: ${by_sim:{paper:1,tcbot:40}}
update_unit: minibatch
minibatch: ${by_sim:{paper:64,tcbot:32}}
target_rate: ${by_sim:{paper:0.02,tcbot:0.7}}
replay: ${by_sim:{paper:1000,benchmark:6000,tcbot:150000}}
rule_dialogues: ${by_sim:{paper:0,tcbot:300}}
flush: false
