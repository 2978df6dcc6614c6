# @package _global_
# PPO uses a dialogue for one update only, so it plays many more than the agents with a replay.
train:
  dialogues: 240000
  test_every: 10000
