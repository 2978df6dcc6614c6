# @package algo
# Tables 3 and 4 of the hybrid paper, which gives its baseline the same values where it can.
double: true
duelling: true
learning_rate: 0.0005
discount: 0.9
replay: 40000
minibatch: 8
rule_dialogues: 300
epsilon_start: 0.9
epsilon_end: 0.01
epsilon_dialogues: 890 # a decay of 0.001, read as one for each dialogue
