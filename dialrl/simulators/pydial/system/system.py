"""PyDial's side of a dialogue: the focus tracker, the masks and the summary actions."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import jax
import numpy as np

from dialrl.backend.draws import Key
from dialrl.backend.native import one_by_one
from dialrl.core import Observation, Spec, System
from dialrl.domains.domain import Domain
from dialrl.simulators.arrays import Flag, Index, table
from dialrl.simulators.pydial.acts import SystemAct
from dialrl.simulators.pydial.system.handcrafted import handcrafted_intent
from dialrl.simulators.pydial.system.master_acts import allowed, intent_of, master_act
from dialrl.simulators.pydial.system.summary_actions import SLOT_ACTIONS, action_names
from dialrl.simulators.pydial.system.tracker import Tracker, TrackerRules
from dialrl.simulators.pydial.system.views import VIEWS, layouts

SUCCESS_REWARD = 20.0


class PyDialSystem(TrackerRules, System):
    masks: Flag

    @classmethod
    def of(cls, domain: Domain, masks: bool, max_turns: int) -> Self:
        tables = cls.tables(domain)
        rules = TrackerRules(**tables)
        slot_actions = np.arange(rules.actions.inform).reshape(-1, len(SLOT_ACTIONS))
        spec = Spec(
            action_names=action_names(domain.search_slots),
            views=layouts(rules, domain),
            max_steps=max_turns,
            success_reward=SUCCESS_REWARD,
            slot_actions=tuple(map(tuple, slot_actions.tolist())),
        )
        return cls(spec=spec, **tables, masks=table(masks, bool))

    def batched(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return one_by_one(function)

    @partial(jax.jit, static_argnames="views")
    def observe(self, tracker: Tracker, views: tuple[str, ...]) -> Observation:
        seen = {name: VIEWS[name](self, tracker) for name in views}
        return Observation(seen, allowed(tracker, self.masks))

    @jax.jit
    def resolve(self, tracker: Tracker, action: Index, key: Key) -> SystemAct:
        return master_act(self, tracker, intent_of(tracker, action), key)

    @jax.jit
    def handcrafted(self, tracker: Tracker, key: Key) -> SystemAct:
        return master_act(self, tracker, handcrafted_intent(self, tracker), key)
