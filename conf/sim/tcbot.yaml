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
  simulator: tcbot # its entry in simulators/registry.py
  family: tcbot # picks each algorithm's defaults
  kb: null # another knowledge base: a path, or a file name in the domain's folder
  goals: null # another goal file, likewise
  slot_error_mode: 0 # 0 swaps the value, 2 and 3 delete the slot, 1 swaps a third and deletes the rest
  intent_noise: 0.0 # the chance that the act of a reply is drawn at random
  max_turns: 40 # utterances of both sides; a success pays twice this, and a failure costs this
  limits:
    simulator: one of tcbot
    family: one of tcbot
    kb: path or null
    goals: path or null
    slot_error_mode: int [0, 3]
    intent_noise: float [0, 1]
    max_turns: int [2, 200]
