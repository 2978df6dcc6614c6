defaults: [policy, _self_]

explain: false # show what was understood, the belief and the chosen action
save: null # a .jsonl file that each dialogue is added to, for demos=file

limits:
  explain: bool
  save: path or null
