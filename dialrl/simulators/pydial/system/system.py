"""PyDial's side of a dialogue: the focus tracker, the masks and the summary actions."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, UInt32

from dialrl.backend.draws import Key
from dialrl.backend.native import one_by_one
from dialrl.core import Observation, Spec, System
from dialrl.domains.domain import Domain
from dialrl.simulators.arrays import Flag, Index, first_match, first_true, table
from dialrl.simulators.pydial.acts import EMPTY, SystemAct, is_real
from dialrl.simulators.pydial.database import Rows
from dialrl.simulators.pydial.ontology import Room
from dialrl.simulators.pydial.system.evidence import Method
from dialrl.simulators.pydial.system.master_acts import (
    ENOUGH_ACCEPTED,
    Intent,
    allowed,
    intent_of,
    master_act,
)
from dialrl.simulators.pydial.system.summary_actions import (
    CONFIRM,
    REQUEST,
    SELECT,
    SLOT_ACTIONS,
    described_actions,
)
from dialrl.simulators.pydial.system.tracker import Tracker, TrackerRules
from dialrl.simulators.pydial.system.views import VALUE_VIEWS, VIEWS, layouts

SUCCESS_REWARD = 20.0
SURE, LIKELY, UNLIKELY, CLOSE = 0.8, 0.6, 0.3, 0.2  # the handcrafted policy's thresholds


class PyDialSystem(TrackerRules, System):
    """The tracker's rules, with what a policy sees and says."""

    masks: Flag

    @classmethod
    def of(cls, domain: Domain, masks: bool, max_turns: int, live: bool = False) -> Self:
        tables = cls.tables(domain, Room.of(domain, live))
        rules = TrackerRules(**tables)
        slot_actions = np.arange(rules.actions.inform).reshape(-1, len(SLOT_ACTIONS))
        spec = Spec(
            action_names=tuple(described_actions(domain.search_slots)),
            views=layouts(rules, domain),
            max_steps=max_turns,
            success_reward=SUCCESS_REWARD,
            slot_actions=tuple(map(tuple, slot_actions.tolist())),
        )
        return cls(spec=spec, **tables, masks=table(masks, bool))

    def bound(self, spare_rows: UInt32[Array, "search k words"], row_filter: Rows) -> Self:
        """For one live dialogue: with its conditions as spare codes, and its other wishes."""
        return self.replace(database=self.database.bound(spare_rows, row_filter))

    def for_views(self, views: tuple[str, ...]) -> Self:
        ontology = self.ontology if VALUE_VIEWS & {*views} else self.ontology.replace(sizes=())
        goal_filter = self.goal_filter if self.spec.on_request(views) else None
        return self.replace(spec=self.spec.only(views), ontology=ontology, goal_filter=goal_filter)

    def batched(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return one_by_one(function)

    @partial(jax.jit, static_argnames="views")
    def observe(self, tracker: Tracker, views: tuple[str, ...]) -> Observation:
        found = {name: VIEWS[name](self, tracker) for name in views}
        return Observation(found, allowed(tracker, self.masks))

    @jax.jit
    def resolve(self, tracker: Tracker, action: Index, key: Key) -> SystemAct:
        return master_act(self, tracker, intent_of(tracker, action), key)

    @jax.jit
    def handcrafted(self, tracker: Tracker, key: Key) -> SystemAct:
        return master_act(self, tracker, handcrafted_intent(self, tracker), key)


def handcrafted_intent(rules: TrackerRules, tracker: Tracker) -> Intent:
    """PyDial's handcrafted policy, which ignores the masks. The first rule that applies wins."""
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
