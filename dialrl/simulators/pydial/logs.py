"""PyDial's acts in logs, and the summary action that a logged act stands for."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int

from dialrl.acts import Act, Condition, Heard, Item, Record, Turn, Value, word
from dialrl.core import Observation
from dialrl.domains.domain import DONTCARE, NAME, NOT_AVAILABLE
from dialrl.simulators.logs import (
    DROPPED,
    INDIFFERENT,
    NO_ACTION,
    RULES,
    UNKNOWN_ACTS,
    Coded,
    LogCodec,
    Spelling,
    Tally,
)
from dialrl.simulators.pydial import acts
from dialrl.simulators.pydial.system.evidence import Method
from dialrl.simulators.pydial.system.master_acts import allowed
from dialrl.simulators.pydial.system.summary_actions import REQUEST
from dialrl.simulators.pydial.system.system import PyDialSystem
from dialrl.simulators.pydial.system.tracker import Tracker
from dialrl.simulators.pydial.user.errors import HYPOTHESES

_USER_KINDS = {kind.name.lower(): kind for kind in acts.USER_KINDS}
_NO_NAME = (NAME, "none")
_CHOICES = 4

# A log does not say which inform action an offer was. The first that the mask allows is taken,
# whether or not masks are on; failing that, the last.
_FOR_A_NEW_NAME = ("inform_alternatives", "inform_byname", "inform", "inform")
_FOR_THE_SAME_NAME = ("inform_byname", "inform", "inform_alternatives", "inform_byname")


class Exchange(NamedTuple):
    """One logged turn as arrays."""

    heard: acts.NBest
    reply: acts.SystemAct
    choices: Int[np.ndarray, "choices"]  # summary actions, in order of preference


def _plain(item: Item) -> Item:
    slot, value = item
    return slot, value if isinstance(value, Condition) else word(value or "") or None


class PyDialLogCodec(LogCodec):
    """Logs may lack actions, and have longer n-best lists than the simulated user's."""

    def __init__(self, simulator: Any, records: list[Record], tally: Tally) -> None:
        super().__init__(simulator, records, tally)
        self._codec, self._domain = simulator.codec, simulator.domain
        self._actions = {name: at for at, name in enumerate(simulator.spec.action_names)}
        listed = self._domain.informable.items()
        values = {slot: (*values, DONTCARE, NOT_AVAILABLE) for slot, values in listed}
        self.spelling = Spelling(self._domain.requestable, values, tally, self._codec.knows)
        lists = [self.spelling.spread(turn.user) for record in records for turn in record.turns]
        widths = (len(heard.act.slots) for user in lists for heard in user)
        self._shape = max([HYPOTHESES, *map(len, lists)]), max([acts.USER_ITEMS, *widths])

    @staticmethod
    def replay(
        system: PyDialSystem, tracker: Tracker, turn: Exchange, views: tuple[str, ...]
    ) -> tuple[Tracker, tuple[Observation, Int[Array, ""]]]:
        choices = jnp.asarray(turn.choices)
        tracker = system.hear(tracker, turn.heard)
        action = choices[allowed(tracker, jnp.bool_(True))[choices].at[-1].set(True).argmax()]
        observation = system.observe(tracker, views)
        # Live systems offer sooner than the mask allows. Were those turns dropped, a policy would
        # have no example of the very states in which it must ask on, and would repeat itself.
        unsaid = tracker.now.accepted == acts.EMPTY
        is_early = (choices[0] != choices[1]) & ~observation.legal[action] & unsaid.any()
        is_early &= tracker.now.mode == Method.BY_CONSTRAINTS
        label = jnp.where(is_early, system.actions.about(unsaid.argmax(), REQUEST), action)
        return system.say(tracker, turn.reply._replace(action=action)), (observation, label)

    def encode(self, record: Record) -> Iterator[Coded]:
        offered: Value | None = None
        for turn in record.turns:
            act = self._reply(turn, offered)
            name = dict(act.slots).get(NAME) if act and act.kind == "inform" else None
            names = self._summary_actions(turn, act, is_same_name=name == offered)
            if act and name and _NO_NAME not in act.slots:
                offered = name
            choices = np.resize([self._actions[each] for each in names] or NO_ACTION, _CHOICES)
            yield Coded(
                Exchange(
                    self._heard(self.spelling.spread(turn.user)),
                    self._said(act),
                    choices.astype(np.int32),
                ),
                is_ambiguous=len(names) > 1,
            )

    def count_ambiguous(self, action: str, is_kept: bool) -> None:
        offer = "an offer" if action.startswith("inform") else "an offer too early for the mask"
        if is_kept:
            self.tally[RULES][f"{offer} is taken as {action}"] += 1
        else:
            self.tally[DROPPED]["the mask forbids every inform action"] += 1

    def _reply(self, turn: Turn, offered: Value | None) -> Act | None:
        """The system's act with the domain's slots, and with what the log leaves unsaid."""
        if turn.system is None:
            if sum(heard.p for heard in turn.user if heard.act.kind == "bye") <= 0.5:
                return None
            self.tally[RULES]["bye answers a goodbye on which the log ends"] += 1
            return Act("bye")
        items = map(_plain, turn.system.slots)
        slots = ((self.spelling.slot(slot or ""), value) for slot, value in items)
        act = turn.system._replace(slots=tuple(item for item in slots if item[0]))
        if act.kind == "inform" and act.slots and offered and NAME not in dict(act.slots):
            self.tally[RULES]["an inform without a name is about the last one offered"] += 1
            return act._replace(slots=((NAME, offered), *act.slots))
        return act

    def _summary_actions(self, turn: Turn, act: Act | None, is_same_name: bool) -> tuple[str, ...]:
        """Those that it may stand for, in order of preference. If none, it counts why."""
        if act is None:
            self.tally[DROPPED]["the log ends before the reply"] += 1
            return ()
        slots = list(dict.fromkeys(slot or "" for slot, _ in act.slots))
        if not turn.action and act.kind == "inform" and NAME in slots:
            if act.excluded:
                return ("inform_alternatives",)
            return _FOR_THE_SAME_NAME if is_same_name else _FOR_A_NEW_NAME
        name = str(turn.action or "_".join([act.kind, *slots]))
        if name in self._actions and (turn.action or act.kind != "inform"):
            return (name,)
        written = turn.action or f"{act.kind}({', '.join(sorted(slots))})"
        self.tally[DROPPED][f"no summary action for {written}"] += 1
        return ()

    def _heard(self, user: tuple[Heard, ...]) -> acts.NBest:
        items = np.full(self._shape, acts.EMPTY, np.int32)
        kinds, confidence = np.zeros(len(items), np.int32), np.zeros(len(items), np.float32)
        for at, (act, p) in enumerate(user or [Heard(Act("null"))]):
            confidence[at] = p
            if act.kind not in _USER_KINDS:
                self.tally[UNKNOWN_ACTS][act.kind] += 1
                continue
            known = [item for item in map(self._user_item, act.slots) if item is not None]
            kinds[at], items[at, : len(known)] = _USER_KINDS[act.kind], known
        return acts.NBest(acts.Act(kinds, items), confidence)  # type: ignore[arg-type]

    def _user_item(self, item: Item) -> int | None:
        slot, value = _plain(item)
        names_entity = not slot or (slot == "type" and slot not in self._domain.requestable)
        if names_entity and value == self._domain.entity:
            return self._codec.item(None, value)
        if not slot and value in INDIFFERENT:
            return self._codec.item(None, DONTCARE)
        if not (slot := self.spelling.slot(slot or "")):
            return None
        if value is not None and (value := self.spelling.value(slot, value)) is None:
            return None
        return self._codec.item(slot, value)

    def _said(self, act: Act | None) -> acts.SystemAct:
        """The tracker reads only a question's first item, and an inform's name and slots."""
        if act is None or act.kind not in ("request", "confirm", "select", "inform"):
            return self._codec.system_act("hello", ())
        pairs: list[Item] = [_NO_NAME] * (_NO_NAME in act.slots)
        for slot, value in sorted(act.slots, key=lambda item: item[0] != NAME):
            if not slot or (slot, value) == _NO_NAME:
                continue
            known = None if value is None else self.spelling.value(slot, value)
            if known is None and slot == NAME:  # the belief shows only that some name was offered
                known = self._domain.informable[NAME][0]
            pairs.append((slot, known))
        is_whole = {
            "inform": NAME in dict(pairs),
            "confirm": bool(pairs) and pairs[0][1] is not None,
        }.get(act.kind, bool(pairs))
        return self._codec.system_act(act.kind if is_whole else "hello", pairs * is_whole)
