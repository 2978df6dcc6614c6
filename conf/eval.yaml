defaults:
  - policy
  - _self_

policy: null # a Python function to score in place of a checkpoint, as MODULE:FUNCTION
name: null # what results and reports call that function; by default its own name
dialogues: 2000 # test dialogues for each seed
seeds: 1 # how many times to test a single policy, on consecutive seeds
show: 0 # dialogues to print, with their goals
show_failures: 0 # failed dialogues to print, with the belief, mask and values at each turn
cause: null # words from the one cause of failure to show, such as patience
out: null # a folder for the scores, and a record of each dialogue

limits:
  policy: text or null
  name: text or null
  dialogues: int [1, 10000000]
  seeds: int [1, 1000]
  show: int [0, 1000]
  show_failures: int [0, 1000]
  cause: text or null
  out: path or null
