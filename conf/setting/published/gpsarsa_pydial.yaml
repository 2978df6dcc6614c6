# @package algo
discount: 0.99
test_scale: 0.0 # tests are greedy, as those of the other agents are
sigma: 2.5 # not stated
