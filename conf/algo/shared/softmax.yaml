# Keys of every agent with a softmax policy.
behaviour: sample # when not exploring, training draws from the policy; the paper's is `greedy`
test_action: greedy # in tests and in use, take the likeliest action; or `sample`
mask_softmax: true # false leaves forbidden actions in the losses' softmax, as PyDial does

limits:
  behaviour: one of greedy, sample
  test_action: one of greedy, sample; when acting
  mask_softmax: bool; if sim.simulator is not tcbot
