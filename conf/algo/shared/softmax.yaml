# Keys of every agent with a softmax policy.
behaviour: greedy # when not exploring, training takes the likeliest action, or a `sample`
test_action: greedy # or `sample`
mask_softmax: true # false leaves forbidden actions in the losses' softmax, as PyDial does

limits:
  behaviour: one of greedy, sample
  test_action: one of greedy, sample
  mask_softmax: bool
