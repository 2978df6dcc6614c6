"""Between words and integer acts. It runs on the host, at the edges only."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from functools import lru_cache
from itertools import compress

import numpy as np
from jaxtyping import Array, Int

from dialrl import acts
from dialrl.acts import Condition, Item, Value, format_act, format_item, word
from dialrl.domains import domain as words
from dialrl.domains.domain import NAME, Domain
from dialrl.domains.goals import conditions_of
from dialrl.errors import UserError
from dialrl.simulators.arrays import Index, table
from dialrl.simulators.pydial import database as row_sets
from dialrl.simulators.pydial.acts import (
    BARE,
    DONTCARE,
    EMPTY,
    FILTER,
    GIVEN,
    NO_SLOT,
    NONE,
    NOT_AVAILABLE,
    TYPE,
    USER_ITEMS,
    USER_KINDS,
    VALUE_BITS,
    Act,
    Kind,
    NBest,
    SystemAct,
)
from dialrl.simulators.pydial.ontology import Room, slot_names, system_act_width
from dialrl.simulators.pydial.system.evidence import Method
from dialrl.simulators.pydial.system.summary_actions import described_actions
from dialrl.simulators.pydial.system.tracker import Tracker
from dialrl.simulators.pydial.user.errors import HYPOTHESES
from dialrl.simulators.pydial.user.goal import Goal, Question

Hypothesis = tuple[str, Sequence[Item], float]
Spares = Mapping[tuple[str, Condition], int]  # a search slot and a condition, to a spare's number

_SAYABLE = ("request", "confirm", "select", "reqmore", "bye")  # beside inform
_SHOWN_BELIEF = 0.005
_SPECIAL_VALUES = {
    BARE: None,
    DONTCARE: words.DONTCARE,
    NONE: "none",
    NOT_AVAILABLE: words.NOT_AVAILABLE,
}


class UnknownWord(UserError):
    """A kind of act, a slot or a value that the domain does not have."""


class Codec:
    """One domain's words and codes. Its spare codes stand for the simulated users' conditions."""

    def __init__(self, domain: Domain) -> None:
        self.domain = domain
        self.slots = slot_names(domain)
        room = Room.of(domain)
        self.first_spare, self._rows = room.first_spare, room.rows
        self._slot_numbers = {None: NO_SLOT, "type": TYPE} | {
            s: n for n, s in enumerate(self.slots)
        }
        self._values = {
            slot: {value: code for code, value in enumerate((words.DONTCARE, *values))}
            for slot, values in domain.informable.items()
        }
        self._row_names = domain.codes(NAME) + 1
        self._range_slots = {ranges.column: slot for slot, ranges in domain.ranges.items()}
        self._has_filter = False
        self._bind(
            {
                (slot, condition): spare
                for slot, conditions in conditions_of(domain).items()
                for spare, condition in enumerate(conditions)
            }
        )

    def with_spares(self, spares: Spares) -> "Codec":
        """A copy in which each search slot's spare codes stand for these conditions instead.

        A condition on any other slot is taken to be in the system's row filter.
        """
        other = copy(self)
        other._bind(spares)
        other._has_filter = True
        return other

    def _bind(self, spares: Spares) -> None:
        self._spares = {wish: self.first_spare + spare for wish, spare in spares.items()}
        self._conditions = {(slot, code): wish for (slot, wish), code in self._spares.items()}

    def knows(self, slot: str | None, value: Value | None) -> bool:
        try:
            self.item(slot, value)
        except UnknownWord:
            return False
        return True

    def item(self, slot: str | None, value: Value | None) -> int:
        if (slot, value) == (None, self.domain.entity):
            return (TYPE << VALUE_BITS) + GIVEN
        if isinstance(value, Condition):
            return self._wish(slot or "", value)
        if slot not in self._slot_numbers:
            raise UnknownWord(f"{self.domain.name} has no slot {slot!r}.")
        listed = self._values.get(slot or "")
        if value is None:
            code = BARE
        elif listed is None:
            code = DONTCARE if slot is None and value == words.DONTCARE else GIVEN
        elif value in listed:
            code = listed[value]
        elif value == words.NOT_AVAILABLE:
            code = NOT_AVAILABLE
        else:
            raise UnknownWord(f"{self.domain.name} has no {slot} {value!r}.")
        return (self._slot_numbers[slot] << VALUE_BITS) + code

    def _wish(self, slot: str, condition: Condition) -> int:
        searched = self._range_slots.get(slot, slot)
        if code := self._spares.get((searched, condition)):
            return (self._slot_numbers[searched] << VALUE_BITS) + code
        if self._has_filter and slot not in self.domain.search_slots:
            return (FILTER << VALUE_BITS) + GIVEN
        raise UnknownWord(f"No simulated user states the condition {format_item(slot, condition)}.")

    def value(self, slot: int, code: int) -> Value | None:
        """What a code of the slot with this number stands for."""
        name = self.slots[slot]
        if code in _SPECIAL_VALUES:
            return _SPECIAL_VALUES[code]
        if slot < len(self.domain.search_slots) and code >= self.first_spare:
            return self._conditions.get((name, code))
        return self.domain.informable[name][code - 1]

    def pair(self, item: int, row: int = EMPTY) -> Item:
        number, code = divmod(int(item), 1 << VALUE_BITS)
        if number == TYPE:  # it goes without a slot where `type` is one of the domain's own
            return None if "type" in self.slots else "type", self.domain.entity
        if number == NO_SLOT:
            return None, words.DONTCARE
        slot = self.slots[number]
        if code == GIVEN:
            return slot, "?" if row == EMPTY else self.domain.cells[slot][row]
        value = self.value(number, code)
        if isinstance(value, Condition) and slot in self.domain.ranges:
            return self.domain.ranges[slot].column, value  # it bounds the exact numbers
        return slot, value

    def user_act(self, kind: str, pairs: Sequence[Item], width: int = USER_ITEMS) -> Act:
        return Act(_kind(kind, USER_KINDS), _padded([self.item(*pair) for pair in pairs], width))

    def nbest(
        self, hypotheses: Sequence[Hypothesis], length: int = HYPOTHESES, width: int = USER_ITEMS
    ) -> NBest:
        """Padded to `length` and `width`, or as much longer as the hypotheses need."""
        width = max([width, *(len(pairs) for _, pairs, _ in hypotheses)])
        acts = [self.user_act(kind, pairs, width) for kind, pairs, _ in hypotheses]
        acts += [self.user_act("null", (), width)] * (padding := length - len(acts))
        confidence = table([p for *_, p in hypotheses] + [0] * padding, np.float32)
        return NBest(Act(*map(table, zip(*acts, strict=True))), confidence)

    def system_act(
        self, kind: str, pairs: Sequence[Item], excluded: Iterable[str] = (), action: int = 0
    ) -> SystemAct:
        """name=none must come first. Items beyond the most that the system can say are cut."""
        name = self._slot_numbers[NAME] << VALUE_BITS
        says_none = bool(pairs) and tuple(pairs[0]) == (NAME, "none")
        items = [name + NONE] * says_none + [self.item(*pair) for pair in pairs[says_none:]]
        width = system_act_width(len(self.domain.search_slots))
        listed = np.isin(self._row_names, [self.item(NAME, other) - name for other in excluded])
        rows = np.flatnonzero(np.isin(self._row_names + name, items))
        row = rows[0] if len(rows) and not says_none else EMPTY
        kind_number = _kind(kind, tuple(Kind))
        return SystemAct(
            kind_number,
            _padded(items[:width], width),
            row_sets.pack_rows(listed, -(-self._rows // row_sets.WORD)),
            table(row),
            table(action),
        )

    def checked_system_act(self, act: acts.Act, tracker: Tracker) -> SystemAct:
        """An act that a policy wrote, as the summary action that is nearest to it."""
        kind, excluded = act.kind.lower(), [word(name) for name in act.excluded]
        pairs = [(s and word(s), word(v) if isinstance(v, str) else v) for s, v in act.slots]
        pairs.sort(key=lambda pair: pair != (NAME, "none"))
        action = self._nearest_action(kind, pairs, excluded, tracker)
        actions = list(described_actions(self.domain.search_slots))
        if action not in actions:
            raise UnknownWord(
                f"The system cannot say {format_act(act)}. It can say request(SLOT),"
                " confirm(SLOT=VALUE) and select(SLOT=A, SLOT=B) of a search slot,"
                " inform(name=NAME, SLOT=VALUE, ...), inform(name=none, ...), reqmore() and bye()."
            )
        return self.system_act(kind, pairs, excluded, actions.index(action))

    def _nearest_action(
        self, kind: str, pairs: list[Item], excluded: list[str], tracker: Tracker
    ) -> str | None:
        values = [value for _, value in pairs if value is not None]
        slots = [
            self._range_slots.get(s or "", s) if isinstance(v, Condition) else s for s, v in pairs
        ]
        if kind != "inform":
            form = {"request": (1, 0), "confirm": (1, 1), "select": (2, 2)}.get(kind, (0, 0))
            fits = form == (len(pairs), len(values)) and words.NOT_AVAILABLE not in values
            is_sayable = fits and not excluded and kind in _SAYABLE
            return "_".join([kind, *map(str, {*slots})]) if is_sayable else None
        names = [value for slot, value in pairs if slot == NAME]
        says_none = names[:1] == ["none"]
        if (
            not len(values) == len(pairs) <= system_act_width(len(self.domain.search_slots))
            or not {*slots} <= {*self.slots}
            or not 1 <= len(names) <= 1 + says_none
            or words.DONTCARE in names
            or words.NOT_AVAILABLE in names
            or (excluded and not says_none)
        ):
            return None
        if excluded or tracker.wants_alternatives:
            return "inform_alternatives"
        known = tracker.now.name, tracker.history.last_offered
        is_known = self._values[NAME].get(str(names[-1])) in known
        return "inform_byname" if is_known and tracker.now.mode == Method.BY_NAME else "inform"

    def read_user(self, act: Act) -> tuple[str, list[Item]]:
        return _kind_name(act.kind), [
            self.pair(item) for item in np.asarray(act.items) if item != EMPTY
        ]

    def read_nbest(self, nbest: NBest) -> list[tuple[str, list[Item], float]]:
        listed = zip(*map(np.asarray, (*nbest.acts, nbest.confidence)), strict=True)
        return [(*self.read_user(Act(kind, items)), float(p)) for kind, items, p in listed if p > 0]

    def read_system(self, act: SystemAct) -> tuple[str, list[Item], list[str]]:
        pairs = [self.pair(item, int(act.row)) for item in np.asarray(act.items) if item != EMPTY]
        names = self._row_names[row_sets.unpack(act.listed)]
        excluded = dict.fromkeys(self.domain.informable[NAME][name - 1] for name in names)
        return _kind_name(act.kind), pairs, list(excluded)

    def write_goal(self, goal: Goal, question: Question | None = None) -> str:
        parts = []
        if question is not None and question.asked.any():
            name = self.value(self.slots.index(NAME), int(question.name))
            parts.append(
                f"asks for the {', '.join(compress(self.slots, question.asked))} of {name}"
            )
        if question is None or not question.is_all:
            codes = enumerate(np.asarray(goal.values)[:-1].tolist())
            held = [self.pair((at << VALUE_BITS) + code) for at, code in codes if code != EMPTY]
            parts.append(", ".join(format_item(*pair) for pair in held))
            parts.append(f"wants {', '.join(compress(self.slots, goal.requests.wanted))}")
        return "; ".join(parts)

    def write_belief(self, tracker: Tracker) -> list[str]:
        lines = []
        masses = [*tracker.search.mass, *tracker.others.mass]
        for slot, mass in enumerate(map(np.asarray, masses)):
            held = np.flatnonzero(mass >= _SHOWN_BELIEF)
            likeliest = held[np.argsort(-mass[held], kind="stable")[:3]].tolist()
            pairs = {code: self.pair((slot << VALUE_BITS) + code) for code in likeliest}
            lines += [" | ".join(f"{format_item(*pairs[c])} {mass[c]:.2f}" for c in pairs)]
        if asked := ", ".join(compress(self.slots, tracker.asked)):
            lines.append(f"requested: {asked}")
        if tracker.has_offered:
            name = self.value(self.slots.index(NAME), int(tracker.history.last_offered))
            lines.append(f"last offered: {name}")
        return [*filter(None, lines), f"matches: {len(row_sets.unpack(tracker.now.rows))}"]


@lru_cache(64)
def _kind(name: str, kinds: tuple[Kind, ...]) -> Index:
    known = {kind.name.lower(): kind for kind in kinds}
    if name not in known:
        raise UnknownWord(f"There is no act {name!r}. The acts are {', '.join(known)}.")
    return table(known[name])


def _kind_name(kind: Index) -> str:
    return Kind(int(kind)).name.lower()


def _padded(items: list[int], width: int) -> Int[Array, "width"]:
    return table(items + [EMPTY] * (width - len(items)))
