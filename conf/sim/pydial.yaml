# @package _global_
# PyDial as Su et al. (2017) used it.
noise: 0.0
domain: restaurants

train:
  dialogues: 4000
  test_every: 200
  test_dialogues: 600

sim:
  name: pydial
  simulator: pydial # its name in dialrl/registry.py
  family: paper # picks each algorithm's defaults
  errors: set1 # the tables of n-best lengths and confidences, used when noise is above 0
  masks: true # forbid actions that make no sense in the current belief
  user: sampled # an unfriendly user volunteers less
  max_turns: 20 # decisions of the system, after which the dialogue ends
  success_reward: 20.0 # what a successful dialogue pays
  turn_penalty: 1.0 # what each decision costs
  patience: [4, 5] # repeated acts after which a user leaves: a number, or a range with both ends
  held_out_goals: 0.0 # the share of different goals that only tests use; with 0, both use all
  limits:
    simulator: one of pydial
    family: one of paper, benchmark
    errors: one of set1, set3; if noise is not 0 or train.noise_range is not null or demos.name is simulated
    masks: bool; when acting
    user: one of sampled, unfriendly
    max_turns: int [2, 200]
    success_reward: float [0.001, 1000000]
    turn_penalty: float [0, 1000000]
    patience: int [1, 200] or range
    held_out_goals: float [0, 1)

  # PyDial's chances that the user does each thing: a number, or a range that each dialogue draws
  # from. With null it is as `user` has it.
  habits:
    inform_combination: null # adds the next planned inform to what they say
    affirm_combination: null # adds it to a yes
    greeting: null # opens with hello
    constraint_relax: null # drops a constraint, rather than changing it, when the goal changes
    tell_about_change: null # says what changed
    add_slot_to_req: null # asks one more question in the same turn
    no_after_reqmore: null # answers no to "anything else?" when content
    yes_after_reqmore: null # answers only yes to it before an offer
    deal_with_pending: null # goes on with planned informs after an offer
    no_slot_with_dontcare: null # says "any" without naming the slot
    add_venue_name_to_request: null # names the offer in a question
    inform_to_confirm: null # turns planned informs into checks after an offer
    comb_affirm_with_agd_item: null # answers "anything else?" with yes and a planned inform
    overrule_correction: null # checks a constraint in place of correcting a mistake
    thank_ack1: null # thanks for an offer
    thank_ack2: null # acknowledges it instead
    confirm_random_constr: null # checks a constraint that an offer left out, for each item in it
    req_alts_after_ven_rec1: null # rejects the first fitting offer
    req_alts_after_ven_rec2: null # changes the goal after it instead
    new_request_resp1: null # when asked about a slot outside the goal, states another constraint
    new_request_resp2: null # says a bare "any" instead
    correcting_act1: null # corrects with negate
    correcting_act2: null # corrects with deny instead
    limits:
      inform_combination: &chance float [0, 1] or range or null
      affirm_combination: *chance
      greeting: *chance
      constraint_relax: *chance
      tell_about_change: *chance
      add_slot_to_req: *chance
      no_after_reqmore: *chance
      yes_after_reqmore: *chance
      deal_with_pending: *chance
      no_slot_with_dontcare: *chance
      add_venue_name_to_request: *chance
      inform_to_confirm: *chance
      comb_affirm_with_agd_item: *chance
      overrule_correction: *chance
      thank_ack1: *chance
      thank_ack2: *chance
      confirm_random_constr: *chance
      req_alts_after_ven_rec1: *chance
      req_alts_after_ven_rec2: *chance
      new_request_resp1: *chance
      new_request_resp2: *chance
      correcting_act1: *chance
      correcting_act2: *chance

  # Rows of the error model. With null a row is as `errors` has it.
  error_tables:
    lengths_right: null # relative chances of 1 to 5 hypotheses, when the first is right
    lengths_wrong: null # the same, when the first is wrong
    positions: null # relative chances that the true act is then second to fifth
    means_right: null # mean scores of five hypotheses and null(), unless the true act is listed lower
    means_wrong: null # the same, when it is
    variances_right: null # the variances of those six scores
    variances_wrong: null # the same, when the true act is listed lower
    confusions: null # relative chances of mistaking the kind of act, the slots, or a value
    limits:
      lengths_right: &row floats [0, 1] or null; if noise is not 0 or train.noise_range is not null or demos.name is simulated
      lengths_wrong: *row
      positions: *row
      means_right: *row
      means_wrong: *row
      variances_right: *row
      variances_wrong: *row
      confusions: *row
