def step_size(rate):
    return rate
