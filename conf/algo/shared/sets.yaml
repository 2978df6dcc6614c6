# Keys of every agent that can choose a set of actions on one turn.
share_weights: ${by_sim:{paper:false,multiwoz:true}} # one network for all of a simulator's domains
act_cost: ${by_sim:{paper:0.0,multiwoz:0.3}} # what each action of a set costs, in training only

limits:
  share_weights: bool; formerly false
  act_cost: float [0, inf); formerly 0.0
