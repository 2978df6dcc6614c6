_target_: my_simulators.Cafe
family: paper # built-in agents take the settings that they have on sim=pydial
patience: 12 # the customer leaves after so many turns

limits:
  patience: int [4, 100]
