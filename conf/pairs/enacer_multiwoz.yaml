# @package algo
# One return must judge some hundreds of choices, so the fit needs a heavy ridge and fresh dialogues.
update_every: 32
replay: 64
minibatch: 64
warm_up: 64
importance_weights: false
epsilon_start: 0.0
entropy_weight: 0.0
ridge: 1.0
learning_rate: 0.01
step_halving: 300.0
act_cost: 0.5
