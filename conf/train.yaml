defaults:
  - _self_
  - _hydra
  - sim: pydial
  - algo: tracer
  - optional pairs: ${algo}_${sim} # settings that one algorithm has on one simulator
  - demos: none

noise: ??? # error rate, 0 to 1; the default is the simulator's
domain: ??? # a built-in name, a data set's name or a path; the default is the simulator's
seed: 0 # the first seed
seeds: 1 # how many consecutive seeds
out: null # the run's folder, or the parent of a sweep's; by default a new one under outputs/
resume: null # a run or sweep to go on with
init: null # a run or checkpoint whose weights to start from
cores: null # how many cores a run's seeds share; by default all
tensorboard: false # also write event files (needs the tensorboard extra)

train:
  dialogues: ??? # training dialogues; the default is the simulator's
  test_every: ??? # training dialogues between tests; the default is the simulator's
  test_dialogues: ??? # dialogues in each test; the default is the simulator's
  noise_range: null # [lowest,highest]: draw each training dialogue's error rate; tests use noise
  save_every: 5.0 # the fewest seconds between saves of the state that resume= needs
  limits:
    dialogues: int [0, 1000000000]
    test_every: int [1, inf)
    test_dialogues: int [1, 10000000]
    noise_range: floats [0, 1] or null
    save_every: float [0, inf)

limits:
  noise: float [0, 1]
  domain: text
  seed: int [0, inf)
  seeds: int [1, 1000]
  out: path or null
  resume: path or null
  init: path or null
  cores: int [1, 4096] or null
  tensorboard: bool
