# Keys of every agent that can choose a set of actions on one turn.
share_weights: ${by_sim:{paper:false,multiwoz:true}} # one network for all of a simulator's domains
act_cost: ${by_sim:{paper:0.0,multiwoz:0.35}} # what each action of a set costs, in training only
act_cost_dialogues: 1 # over which that cost rises from 0

limits:
  share_weights: bool; formerly false
  act_cost: float [0, inf); formerly 0.0
  act_cost_dialogues: int [1, 1000000000]; if act_cost is not 0
