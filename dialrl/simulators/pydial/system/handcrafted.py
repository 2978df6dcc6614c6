"""PyDial's handcrafted policy. It ignores the masks."""

import jax.numpy as jnp

from dialrl.simulators.arrays import first_match, first_true
from dialrl.simulators.pydial.acts import EMPTY, is_real
from dialrl.simulators.pydial.system.evidence import Method
from dialrl.simulators.pydial.system.master_acts import ENOUGH_ACCEPTED, Intent
from dialrl.simulators.pydial.system.summary_actions import CONFIRM, REQUEST, SELECT
from dialrl.simulators.pydial.system.tracker import Tracker, TrackerRules

SURE, LIKELY, UNLIKELY, CLOSE = 0.8, 0.6, 0.3, 0.2


def handcrafted_intent(rules: TrackerRules, tracker: Tracker) -> Intent:
    now, actions, mode = tracker.now, rules.actions, tracker.now.mode
    is_sure_of_name = is_real(now.name) & (now.name_belief >= SURE)
    name = jnp.where(is_sure_of_name, now.name, tracker.history.last_offered)
    can_answer = (name != EMPTY) & (rules.database.first_rows[name] != EMPTY)

    top, second = now.leaders.beliefs
    unsure = (top > UNLIKELY) & (top < SURE)
    slot = first_true(unsure)
    is_torn = (top[slot] <= LIKELY) & (top[slot] - second[slot] < CLOSE)

    knows_all = ~now.discriminable | (tracker.accepted_slots == len(top))
    was_asked = tracker.asked.any() & tracker.history.last_act.is_offer
    action = first_match(
        (
            (mode == Method.BY_CONSTRAINTS) & (tracker.accepted_slots >= ENOUGH_ACCEPTED),
            actions.inform,
        ),
        (mode == Method.BY_ALTERNATIVES, actions.alternatives),
        ((mode == Method.BY_NAME) & can_answer, actions.by_name),
        (mode == Method.FINISHED, actions.bye),
        ((mode != Method.BY_NAME) & tracker.is_polite & tracker.has_offered, actions.reqmore),
        (unsure.any(), actions.about(slot, jnp.where(is_torn, SELECT, CONFIRM))),
        (knows_all & was_asked & can_answer, actions.by_name),
        (knows_all & ~was_asked, actions.inform),
        ((top < SURE).any(), actions.about(first_true(top < SURE), REQUEST)),
        otherwise=actions.reqmore,
    )
    return Intent(jnp.int32(action), name, rules.database.no_rows)
