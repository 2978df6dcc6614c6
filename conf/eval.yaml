defaults:
  - policy
  - _self_

dialogues: 2000 # test dialogues for each seed
seeds: 1 # how many times to test a single policy, on consecutive seeds
show: 0 # dialogues to print, with their goals
out: null # a folder for config.yaml, metrics.csv and summary.json

limits:
  dialogues: int [1, 10000000]
  seeds: int [1, 1000]
  show: int [0, 1000]
  out: path or null
