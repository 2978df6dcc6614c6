# @package _global_
# TC-Bot's movie booking, as its README sets it up.
noise: 0.0 # the chance that each slot in a user's reply is hit by an error
domain: movies

train:
  dialogues: 12000
  test_every: 500
  test_dialogues: 2000

sim:
  name: tcbot
  simulator: tcbot # its name in dialrl/registry.py
  family: tcbot # picks each algorithm's defaults
  kb: null # another knowledge base: a path, or a file name in the domain's folder
  goals: null # another goal file, likewise
  slot_error_mode: 0 # 0 swaps the value, 2 and 3 delete the slot, 1 swaps a third and deletes the rest
  swapped_share: null # the share of slot errors that swap the value, in place of the mode's
  intent_noise: 0.0 # the chance that the act of a reply is drawn at random
  max_turns: 40 # utterances of both sides
  success_reward: null # what the last step of a success pays; by default twice max_turns
  failure_penalty: null # what the last step of a failure costs; by default max_turns
  turn_penalty: 1.0 # what each earlier step costs
  held_out_goals: 0.0 # the share of different goals that only tests use; with 0, both use all
  limits:
    simulator: one of tcbot
    family: one of tcbot
    kb: path or null
    goals: path or null
    slot_error_mode: int [0, 3]; if swapped_share is null and noise is not 0 or swapped_share is null and train.noise_range is not null
    swapped_share: float [0, 1] or null; if noise is not 0 or train.noise_range is not null
    intent_noise: float [0, 1]
    max_turns: int [2, 200]
    success_reward: float [0.001, 1000000] or null
    failure_penalty: float [0, 1000000] or null
    turn_penalty: float [0, 1000000]
    held_out_goals: float [0, 1)
