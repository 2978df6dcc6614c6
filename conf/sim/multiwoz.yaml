# @package _global_
# MultiWOZ as ConvLab-3 sets it up for PPO: agenda user, rule tracker and binary state.
noise: 0.0 # the chance that each value a user gives is misheard or missed; ConvLab-3 has 0
domain: MultiWOZ

train:
  dialogues: 10000
  test_every: 1000
  test_dialogues: 2000

sim:
  name: multiwoz
  simulator: multiwoz # its name in dialrl/registry.py
  family: multiwoz # picks each algorithm's defaults
  missed_share: 0.5 # the share of errors that lose the act; the rest swap its value
  max_turns: 20 # of the system; at the last, the user says bye
  success_reward: 80.0 # what the last step of a strict success pays
  failure_penalty: 40.0 # what the last step of any other dialogue costs
  turn_penalty: 1.0 # what each earlier step costs
  limits:
    simulator: one of multiwoz
    family: one of multiwoz
    missed_share: float [0, 1]; if noise is not 0 or train.noise_range is not null
    max_turns: int [1, 100]
    success_reward: float [0.001, 1000000]
    failure_penalty: float [0, 1000000]
    turn_penalty: float [0, 1000000]
