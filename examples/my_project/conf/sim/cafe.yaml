_target_: my_simulators.Cafe
patience: 12 # the customer leaves after so many turns

limits:
  patience: int [4, 100]
