# A uniform choice among the actions that the mask allows.
name: random
