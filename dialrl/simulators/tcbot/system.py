"""What the system knows, how it fills in its acts, and what an agent sees."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from dialrl.backend.draws import Key
from dialrl.backend.native import one_by_one
from dialrl.core import Observation, System, View
from dialrl.simulators.tcbot.acts import (
    ABSENT,
    ACTION_LABELS,
    ACTION_SLOTS,
    AVAILABLE,
    DONTCARE,
    EMPTY,
    NO_SLOT,
    NOMATCH,
    RULE_AGENT,
    TASKCOMPLETE,
    TICKET,
    Label,
    SlotSet,
    SystemAct,
    Values,
    filled,
    members,
    only,
    overwrite,
    put,
)
from dialrl.simulators.tcbot.files import SLOTS
from dialrl.simulators.tcbot.knowledge import KnowledgeBase


class Utterance(NamedTuple):
    """An act without its values."""

    label: Int[Array, ""]
    informs: SlotSet
    requests: SlotSet


class UserAct(NamedTuple):
    """A turn of the user, as it was heard."""

    label: Int[Array, ""]
    said: Values
    open: SlotSet  # what it asks for


class Tracker(NamedTuple):
    """TC-Bot's state tracker, which believes whatever was said last."""

    belief: Values  # the latest value that either side gave each slot
    user: Utterance
    system: Utterance
    turn: Int[Array, ""]  # utterances so far, of both sides


class TCBotSystem(System):
    """The tracker, the 43 actions and the knowledge base that fills them in."""

    kb: KnowledgeBase

    def blank(self) -> Tracker:
        nothing = Utterance(jnp.int32(-1), jnp.uint32(EMPTY), jnp.uint32(EMPTY))
        return Tracker(jnp.full(len(SLOTS), ABSENT, jnp.int32), nothing, nothing, jnp.int32(0))

    def hear(self, tracker: Tracker, heard: UserAct) -> Tracker:
        belief = overwrite(tracker.belief, heard.said)
        user = Utterance(heard.label, filled(heard.said), heard.open)
        return Tracker(belief, user, tracker.system, tracker.turn + 1)

    def observe(self, tracker: Tracker, views: tuple[str, ...]) -> Observation:
        shown = {name: _view(tracker, self.kb, self.spec.view(name)) for name in views}
        return Observation(shown, jnp.ones(self.spec.actions, bool))

    def resolve(self, tracker: Tracker, action: Int[Array, ""], key: Key) -> SystemAct:
        return _fill(action, tracker.belief, self.kb)

    def handcrafted(self, tracker: Tracker, key: Key) -> SystemAct:
        """TC-Bot's rule agent, which asks six questions, books and leaves, whatever it hears."""
        step = jnp.minimum(tracker.turn // 2, len(RULE_AGENT) - 1)
        return self.resolve(tracker, jnp.asarray(RULE_AGENT)[step], key)

    def say(self, tracker: Tracker, act: SystemAct) -> Tracker:
        requests = jnp.where(act.label == Label.REQUEST, only(act.slot), EMPTY)
        said = Utterance(act.label, filled(act.informs), requests)
        return Tracker(overwrite(tracker.belief, act.informs), tracker.user, said, tracker.turn + 1)

    def batched(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return one_by_one(function)


def _fill(action: Int[Array, ""], belief: Values, kb: KnowledgeBase) -> SystemAct:
    """An action with its values."""
    label, slot = jnp.asarray(ACTION_LABELS)[action], jnp.asarray(ACTION_SLOTS)[action]
    available = kb.any_match(belief)
    about_a_column = (label == Label.INFORM) & (slot != TICKET) & (slot != TASKCOMPLETE)
    value = jax.lax.cond(
        available & about_a_column,
        lambda: kb.commonest(slot, belief),
        lambda: jnp.where(available, AVAILABLE, NOMATCH),
    )
    summary = jnp.where(available & (belief == DONTCARE), ABSENT, belief)
    informed = only(jnp.where(label == Label.INFORM, slot, NO_SLOT))
    informs = put(jnp.where(slot == TASKCOMPLETE, summary, ABSENT), informed, value)
    return SystemAct(jnp.asarray(action, jnp.int32), label, slot, informs)


def views(max_turns: int) -> tuple[View, ...]:
    """`belief` is TC-Bot's own vector. `turn` is the hybrid model's, which holds no history."""
    slots = len(SLOTS)
    exchange = {
        f"{side}_{part}": size
        for side in ("user", "system")
        for part, size in (("act", len(Label)), ("informs", slots), ("requests", slots))
    }
    belief = {
        **exchange,
        "current_slots": slots,
        "turn": 1,
        "turn_one_hot": max_turns + 4,
        "rows_exist": slots,
        "total_exists": 1,
        "row_counts": slots,
        "total_count": 1,
    }
    turn = {**exchange, "turn": 1, "rows_exist": slots, "row_counts": slots}
    return (
        View.of("belief", belief),
        View.of("turn", turn, counts=("rows_exist", "row_counts")),
        View.of("current_slots", dict.fromkeys(SLOTS, 1)),
    )


def _view(tracker: Tracker, kb: KnowledgeBase, view: View) -> Float[Array, "features"]:
    current = tracker.belief != ABSENT
    if view.name == "current_slots":
        return current.astype(jnp.float32)
    counts, total = kb.counts(tracker.belief)
    turns = max(block.stop - block.start for block in view.blocks if block.name.startswith("turn"))
    parts = {
        "current_slots": current,
        "turn": tracker.turn[None] / 10,
        "turn_one_hot": jax.nn.one_hot(tracker.turn, turns),
        "rows_exist": counts > 0,
        "total_exists": total[None] > 0,
        "row_counts": counts / 100,
        "total_count": total[None] / 100,
    }
    for side, utterance in (("user", tracker.user), ("system", tracker.system)):
        parts[f"{side}_act"] = jax.nn.one_hot(utterance.label, len(Label))
        parts[f"{side}_informs"] = members(utterance.informs)
        parts[f"{side}_requests"] = members(utterance.requests)
    return jnp.concatenate([parts[block.name].astype(jnp.float32) for block in view.blocks])
