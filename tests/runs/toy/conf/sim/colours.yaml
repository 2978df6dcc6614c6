_target_: toy_world.Colours
