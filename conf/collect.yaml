defaults: [policy, _self_]

dialogues: 720 # how many to record; the seeds of a run take equal shares
out: outputs/dialogues.jsonl # the file to write, which must not exist

limits:
  dialogues: int [1, 100000]
  out: path
