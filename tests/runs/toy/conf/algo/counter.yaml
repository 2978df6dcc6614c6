_target_: toy_world.Counter
update_every: 5
learning_rate: 0.01
