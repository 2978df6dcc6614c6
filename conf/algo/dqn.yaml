# Deep Q-learning. With sim=tcbot it follows TC-Bot's recipe. See docs/reference/algorithms/dqn.md.
defaults:
  - shared/neural@_here_
  - _self_

name: dqn
hidden: ${by_sim:{paper:[130,50],benchmark:[300,100],tcbot:[80]}}
learning_rate: ${by_sim:{paper:0.001,benchmark:0.0005}}
discount: ${by_sim:{paper:0.99,tcbot:0.9}}
normalise_rewards: ${by_sim:{paper:true,tcbot:false}}
epsilon_start: ${by_sim:{paper:0.3,tcbot:0.0}}
update_every: ${by_sim:{paper:2,tcbot:100}} # dialogues in a round

double: false # the online network picks the next action and the target network values it
duelling: false # Q is a value plus centred advantages
loss: ${by_sim:{paper:huber,tcbot:squared}} # of the TD error
optimiser: ${by_sim:{paper:adam,tcbot:rmsprop}} # RMSProp has TC-Bot's constants
weight_decay: ${by_sim:{paper:0.0,tcbot:0.001}} # L2 on the weights, over the minibatch's size
target_rate: ${by_sim:{paper:0.02,tcbot:1.0}} # tau: the target's step after each round; 1 copies
replay: ${by_sim:{paper:1000,benchmark:6000,tcbot:100000}} # turns kept
minibatch: ${by_sim:{paper:64,tcbot:16}} # turns in each update
warm_up: ${by_sim:{paper:192,tcbot:1}} # turns collected before the first update
updates: 1 # after each round, counted in update_unit
update_unit: ${by_sim:{paper:minibatch,tcbot:pass}} # a `pass` is as many turns as the replay holds
prioritised: false # replay turns in proportion to their TD error
priority_exponent: 0.6 # alpha: 0 is uniform
correction_start: 0.4 # beta, which undoes the priorities' bias; reaches 1 at epsilon_dialogues
rule_dialogues: ${by_sim:{paper:0,tcbot:120}} # of the handcrafted policy, put in the replay first
flush: ${by_sim:{paper:false,tcbot:true}} # empty the replay after a round that equals the best
flush_success: 0.3 # but only from this success rate up

limits:
  epsilon_dialogues: int [1, 1000000000]; if epsilon_start is not epsilon_end or prioritised is true
  double: bool
  duelling: bool
  loss: one of huber, squared
  optimiser: one of adam, rmsprop
  weight_decay: float [0, inf)
  target_rate: float (0, 1]
  replay: int [2, 2000000]
  minibatch: int [1, replay]
  warm_up: int [1, 1000000000]
  updates: int [1, 10000]
  update_unit: one of minibatch, pass
  prioritised: bool
  priority_exponent: float [0, 1]; if prioritised is true
  correction_start: float [0, 1]; if prioritised is true and priority_exponent is not 0
  rule_dialogues: int [0, 10000]
  flush: bool
  flush_success: float [0, 1]; if flush is true
