"""The goal filter's belief as views, which add to `slots`, `dialogue` and `actions`.

As there, entries name no slot and no value, and stored weights depend on their order and scale.
"""

from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from dialrl.backend.native import native_sum
from dialrl.core import View
from dialrl.simulators.pydial import database as row_sets
from dialrl.simulators.pydial.acts import DONTCARE, USER_KINDS, is_real
from dialrl.simulators.pydial.system.slot_features import next_offer, stacked, view_of
from dialrl.simulators.pydial.system.summary_actions import SLOT_ACTIONS
from dialrl.simulators.pydial.system.tracker import Tracker, TrackerRules

# A wish is *unheard* if it is real and the focus tracker has not accepted it.
SLOT_FEATURES = {
    "unheard": 3,  # its chance; the root of that; that beside the greatest of any slot
    "wish": 4,  # a real one; none; the focus tracker's leader; another than the real one accepted
    "against": 3,  # the next offer; that beside the greatest of any slot; the last offer
}
DIALOGUE_FEATURES = {
    "next_offer": 1,  # the chance that the row which inform would offer meets the whole goal
    "other_offers": 2,  # the same, slot by slot, for the last offer and the next alternative
    "doubts": 4,  # no wish is unheard; how many are; the greatest unheard; the greatest against
    "lost": 1,
    "user_act": len(USER_KINDS),
}
ACTION_FEATURES = {"unheard": 1, "unsuitable": 1}


def slots(rules: TrackerRules, tracker: Tracker) -> Float[Array, "slots features"]:
    """A row for each search slot."""
    now, unheard, codes = tracker.now, _unheard(tracker), _codes(tracker)
    leader = _chance_of(tracker, codes == now.leaders.values[0][:, None])
    leader *= now.leaders.beliefs[0] > 0
    against_next, against_last, _ = _against_offers(rules, tracker)
    features = {
        "unheard": [unheard, jnp.sqrt(unheard), _beside_greatest(unheard)],
        "wish": [
            _chance_of(tracker, (codes != DONTCARE) & (codes != codes[-1])),
            _chance_of(tracker, codes == codes[-1]),
            leader,
            is_real(now.accepted) * (1 - leader),
        ],
        "against": [against_next, _beside_greatest(against_next), against_last],
    }
    return stacked(features, SLOT_FEATURES)


def dialogue(rules: TrackerRules, tracker: Tracker) -> Float[Array, "features"]:
    """What concerns the whole goal."""
    assert tracker.goal is not None
    unheard, (against_next, *against_others) = _unheard(tracker), _against_offers(rules, tracker)
    others = zip(_offers(rules, tracker)[1:], against_others, strict=True)
    features = {
        "next_offer": [_next_offer_suits(rules, tracker)],
        "other_offers": [exists * jnp.prod(1 - against) for (_, exists), against in others],
        "doubts": [
            jnp.prod(1 - unheard),
            jnp.minimum(unheard.sum() / 3, 1),
            unheard.max(),
            against_next.max(),
        ],
        "lost": [1 - 1 / (1 + tracker.goal.lost)],
        "user_act": [*tracker.goal.kinds],
    }
    return stacked(features, DIALOGUE_FEATURES)


def each_action(rules: TrackerRules, tracker: Tracker) -> Float[Array, "actions 2"]:
    """The chance that a question is about an unheard wish, and that inform finds no fit row."""
    actions = rules.actions
    unheard = jnp.repeat(_unheard(tracker), len(SLOT_ACTIONS))
    is_inform = np.arange(actions.count) == actions.inform
    features = {
        "unheard": [jnp.pad(unheard, (0, actions.count - actions.inform))],
        "unsuitable": [is_inform * (1 - _next_offer_suits(rules, tracker))],
    }
    return stacked(features, ACTION_FEATURES)


VIEWS: dict[str, Callable[[TrackerRules, Tracker], Float[Array, "..."]]] = {
    "goal_slots": slots,
    "goal_dialogue": dialogue,
    "goal_actions": each_action,
}


def layouts(rules: TrackerRules) -> tuple[View, ...]:
    views = (
        view_of("goal_slots", (rules.ontology.search_slots,), SLOT_FEATURES),
        view_of("goal_dialogue", (), DIALOGUE_FEATURES),
        view_of("goal_actions", (rules.actions.count,), ACTION_FEATURES),
    )
    return tuple(view._replace(on_request=True) for view in views)


def _codes(tracker: Tracker) -> np.ndarray:
    assert tracker.goal is not None
    return np.arange(tracker.goal.first.shape[1])


def _chance_of(tracker: Tracker, wishes: Bool[Array, "#search wishes"]) -> Float[Array, "search"]:
    assert tracker.goal is not None
    return jnp.minimum(native_sum(tracker.goal.wishes * wishes), 1)


def _unheard(tracker: Tracker) -> Float[Array, "search"]:
    codes = _codes(tracker)
    is_accepted = codes == tracker.now.accepted[:, None]
    return _chance_of(tracker, (codes != DONTCARE) & (codes != codes[-1]) & ~is_accepted)


def _offers(rules: TrackerRules, tracker: Tracker) -> list[tuple[Array, Array]]:
    """The row of the next offer, the last one and the next alternative; whether it exists."""
    now, history = tracker.now, tracker.history
    unoffered = now.rows & ~history.offered_rows
    return [
        (next_offer(tracker), now.rows.any()),
        (rules.database.first_rows[history.last_offered], tracker.has_offered),
        (row_sets.first(unoffered), unoffered.any()),
    ]


def _against_offers(rules: TrackerRules, tracker: Tracker) -> list[Float[Array, "search"]]:
    return [
        exists * _chance_of(tracker, ~rules.database.wishes_met(row))
        for row, exists in _offers(rules, tracker)
    ]


def _next_offer_suits(rules: TrackerRules, tracker: Tracker) -> Float[Array, ""]:
    assert rules.goal_filter is not None
    assert tracker.goal is not None
    met = rules.database.wishes_met(next_offer(tracker))
    return tracker.now.rows.any() * rules.goal_filter.chance(tracker.goal, met)


def _beside_greatest(chances: Float[Array, "search"]) -> Float[Array, "search"]:
    return chances / (chances.max() + 0.05)
