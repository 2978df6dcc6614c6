# Keys of every softmax agent that can start from the simulator's handcrafted policy.
# On TC-Bot random play almost never succeeds, so a policy needs this start to learn at all.
rule_dialogues: ${by_sim:{paper:0,tcbot:120}} # of the handcrafted policy, to imitate
rule_steps: 500 # Adam's steps of imitation before RL
rule_smoothing: 0.1 # the share of each label that is spread over all legal actions, to explore
rule_weight: 0.2 # of the imitation loss in every update; replayed demonstrations take its place

limits:
  rule_dialogues: int [0, 10000]; formerly 0
  rule_steps: int [0, 1000000]; if rule_dialogues is not 0 and init is null
  rule_smoothing: float [0, 1); if rule_dialogues is not 0
  rule_weight: float [0, inf); if rule_dialogues is not 0 and demos.name is none
    or rule_dialogues is not 0 and demos.use is pretrain
