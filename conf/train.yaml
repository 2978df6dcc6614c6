defaults:
  - _self_
  - sim: pydial
  - algo: tracer
  - demos: none
  - setting: null

noise: ??? # error rate, 0 to 1; the simulator brings the default
domain: ??? # a built-in name, a data set's name or a path; the simulator brings the default
seed: 0 # the first seed
seeds: 1 # how many consecutive seeds
out: null # the run's folder, or the parent of a sweep's; by default a new one under outputs/
resume: null # a run or sweep to go on with
init: null # a run or checkpoint to start from: its weights, task and agent's settings
logs: null # a store of `dialrl serve`: go on from init= by its rated dialogues alone
cores: null # how many cores a run's seeds share; by default all
tensorboard: false # also write event files (needs the tensorboard extra)

train:
  dialogues: ??? # training dialogues; the simulator brings the default
  test_every: ??? # training dialogues between tests; the simulator brings the default
  test_dialogues: ??? # dialogues in each test; the simulator brings the default
  noise_range: null # [lowest,highest]: draw each training dialogue's error rate; tests use noise
  save_every: 5.0 # the fewest seconds between saves of the state that resume= needs
  limits:
    dialogues: int [0, 1000000000]
    test_every: int [1, inf)
    test_dialogues: int [1, 10000000]
    noise_range: floats [0, 1] or null; if logs is null and algo.name is not handcrafted and algo.name is not random
    save_every: float [0, inf)

offline: # how logs= is learned from, in place of the agent's own keys
  unrated: cut # an unrated dialogue's outcome is unknown; or `failed`
  epochs: 10 # passes over the turns, for the critic and again for the agent
  learning_rate: 0.001 # Adam's
  discount: 0.97 # gamma
  trace_decay: 0.8 # the lambda of Retrace
  caution: 0.005 # the weight of the penalty on actions that the logs do not bear out
  limits:
    unrated: one of cut, failed; if logs is not null
    epochs: int [1, 10000]; if logs is not null
    learning_rate: float (0, inf); if logs is not null
    discount: float (0, 1]; if logs is not null
    trace_decay: float [0, 1]; if logs is not null
    caution: float [0, inf); if logs is not null

limits:
  noise: float [0, 1]
  domain: text
  seed: int [0, inf)
  seeds: int [1, 1000]
  out: path or null
  resume: path or null
  init: path or null
  logs: path or null
  cores: int [1, 4096] or null
  tensorboard: bool
