defaults:
  - _self_
  - sim: pydial
  - algo: null

checkpoint: null # a run (the last weights of each seed) or one checkpoint file
noise: ??? # error rate, 0 to 1; the default is that of a sim= named here, then the checkpoint's
domain: ??? # a name or a path; the default is the checkpoint's, then the simulator's
seed: 0 # seeds the dialogues; a run's later seeds take the next numbers

limits:
  checkpoint: path or null
  noise: float [0, 1]
  domain: text or null
  seed: int [0, inf)
