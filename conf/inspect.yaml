defaults: [policy, _self_]

dialogues: 300 # test dialogues played with each checkpoint
out: null # the folder to write to; by default under inspect/ in the run's folder

limits:
  dialogues: int [8, 2000]
  out: path or null
