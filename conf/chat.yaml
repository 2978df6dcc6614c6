defaults: [policy, _self_]

explain: false # show what was understood, the belief and the chosen action
save: null # a .jsonl file that each dialogue is added to, for demos=file
templates: null # a YAML file of sentences to use in place of the built-in ones

limits:
  explain: bool
  save: path or null
  templates: path or null
