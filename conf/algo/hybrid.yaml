# DRQN whose tracker also learns to predict the user. See docs/reference/algorithms/hybrid.md.
defaults:
  - drqn
  - _self_

name: hybrid
supervised_rate: 0.0001 # Adam's, for the tracker in a supervised step
head_rate: 0.01 # and for the supervised heads; slow heads make the hidden state saturate
predict: next_turn # the user's act, informs and requests; or current_slots, the slots filled so far
predict_from_action: false # the heads also see which action was taken

limits:
  supervised_rate: float [0, inf)
  head_rate: float [0, inf)
  predict: one of next_turn, current_slots
  predict_from_action: bool
