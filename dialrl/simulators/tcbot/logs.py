"""TC-Bot's acts in logs. Its system's values follow from the action, so a log's are not read."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Int

from dialrl.acts import Act, Heard, Record, Turn
from dialrl.core import Observation
from dialrl.demos.rebuild import NO_ACTION, Coded
from dialrl.demos.spelling import Spelling
from dialrl.demos.tally import DROPPED, UNKNOWN_ACTS, Tally
from dialrl.simulators.tcbot import tracker as tracking
from dialrl.simulators.tcbot.acts import (
    ACTION_NAMES,
    SLOT,
    SPECIAL_VALUES,
    Label,
    SystemAct,
    Values,
)
from dialrl.simulators.tcbot.files import SLOTS
from dialrl.simulators.tcbot.sets import SlotSet, slot_names
from dialrl.simulators.tcbot.simulator import State, TCBot, vocabulary_of
from dialrl.simulators.tcbot.tracker import Tracker

_LABELS = {label.name.lower(): label for label in Label}


class Exchange(NamedTuple):
    """It has the fields of a `User` that the tracker reads."""

    label: Int[ArrayLike, ""]
    said: Values
    open: SlotSet
    action: Int[ArrayLike, ""]


def log_turn(simulator: TCBot, state: State, act: SystemAct) -> Turn:
    def plain(label: Any, values: Values, asked: list[str]) -> Act:
        told = vocabulary_of(simulator.domain).decode(values).items()
        return Act(Label(int(label)).name.lower(), (*((slot, None) for slot in asked), *told))

    user = plain(state.user.label, state.user.said, slot_names(state.user.open))
    asked = [SLOTS[int(act.slot)]] if int(act.label) == Label.REQUEST else []
    return Turn((Heard(user),), plain(act.label, act.informs, asked), ACTION_NAMES[int(act.action)])


class TCBotLogCodec:
    def __init__(self, simulator: TCBot, records: list[Record], tally: Tally) -> None:
        domain, self._tally = simulator.domain, tally
        self._vocabulary = vocabulary_of(domain)
        values: dict[str, Any] = {
            slot: [*SPECIAL_VALUES[1:], *domain.dictionary.get(slot, ())] for slot in SLOTS
        }
        for record in (*domain.rows, *(goal.constraints for goal in domain.goals)):
            for slot, text in record.items():
                values[slot].append(text)
        self.spelling = Spelling(SLOTS, values, tally)

    @staticmethod
    def blank(simulator: TCBot) -> Tracker:
        return Tracker.blank()

    @staticmethod
    def replay(
        simulator: TCBot, tracker: Tracker, turn: Any
    ) -> tuple[Tracker, tuple[Observation, Int[Array, ""]]]:
        tracker = tracker.hear_user(turn)
        belief = tracking.see(tracker, simulator.system.kb, simulator.spec.view("belief"))
        observation = Observation({"belief": belief}, jnp.ones(len(ACTION_NAMES), bool))
        act = tracking.fill(jnp.maximum(turn.action, 0), tracker.belief, simulator.system.kb)
        return tracker.hear_system(act), (observation, turn.action)

    def encode(self, record: Record) -> Iterator[Coded]:
        """TC-Bot hears one act a turn, so of an n-best list only the most confident."""
        for turn in record.turns:
            user = max(turn.user, key=lambda heard: heard.p, default=Heard(Act("not_sure"))).act
            if user.kind not in _LABELS:
                self._tally[UNKNOWN_ACTS][user.kind] += 1
            told, asked = {}, 0
            for written, value in user.slots:
                slot = self.spelling.slot(written or "")
                if slot and value is None:
                    asked |= 1 << SLOT[slot]
                elif slot and (known := self.spelling.value(slot, value or "")) is not None:
                    told[slot] = known
            label = np.int32(_LABELS.get(user.kind, Label.NOT_SURE))
            said: Any = (self._vocabulary.encode(told), np.uint32(asked))
            yield Coded(Exchange(label, *said, np.int32(self._action(turn))))  # type: ignore[call-arg]

    def _action(self, turn: Turn) -> int:
        if turn.system is None:
            self._tally[DROPPED]["the log ends before the reply"] += 1
            return NO_ACTION
        found = (self.spelling.slot(slot or "") for slot, _ in turn.system.slots)
        slots = list(filter(None, found))
        named = ["taskcomplete"] if "taskcomplete" in slots else slots[:1]
        name = turn.action or "_".join([turn.system.kind, *named])
        if name not in ACTION_NAMES:
            self._tally[DROPPED][f"no action for {name}"] += 1
            return NO_ACTION
        return ACTION_NAMES.index(name)
