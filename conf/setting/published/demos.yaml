# @package demos
# Equation 8 of Su et al. (2017).
minibatch: 64
weight: 10.0
l2_weight: 0.01
