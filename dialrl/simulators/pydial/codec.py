"""Between words and integer acts. It runs on the host, at the edges only."""

from collections.abc import Iterable, Sequence

import numpy as np
from jaxtyping import Array, Int

from dialrl.domains import domain as words
from dialrl.domains.domain import NAME, Domain
from dialrl.errors import UserError
from dialrl.simulators.arrays import Index, table
from dialrl.simulators.pydial import database as row_sets
from dialrl.simulators.pydial.acts import (
    BARE,
    DONTCARE,
    EMPTY,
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
    slot_of,
    value_of,
)
from dialrl.simulators.pydial.ontology import slot_names, system_act_width
from dialrl.simulators.pydial.user.errors import HYPOTHESES
from dialrl.simulators.pydial.user.goal import Goal

Pair = tuple[str | None, str | None]  # a slot and a value; either may be missing
Hypothesis = tuple[str, Sequence[Pair], float]


class UnknownWord(UserError):
    """A kind of act, a slot or a value that the domain does not have."""


def write_act(kind: str, pairs: Iterable[Pair], excluded: Iterable[str] = ()) -> str:
    """In PyDial's notation, such as `inform(food=thai)`."""
    items = [slot or "" if value is None else f"{slot or ''}={value}" for slot, value in pairs]
    return f"{kind}({', '.join([*items, *(f'name!={name}' for name in excluded)])})"


class Codec:
    def __init__(self, domain: Domain) -> None:
        self.domain = domain
        self.slots = slot_names(domain)
        self._slot_numbers = {None: NO_SLOT, "type": TYPE} | {
            s: n for n, s in enumerate(self.slots)
        }
        self._values = {
            slot: {value: code for code, value in enumerate((words.DONTCARE, *values))}
            for slot, values in domain.informable.items()
        }
        self._row_names = domain.codes(NAME) + 1

    def knows(self, slot: str | None, value: str | None) -> bool:
        try:
            self.item(slot, value)
        except UnknownWord:
            return False
        return True

    def item(self, slot: str | None, value: str | None) -> int:
        if (slot, value) == (None, self.domain.entity):
            return (TYPE << VALUE_BITS) + GIVEN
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

    def pair(self, item: int, row: int = EMPTY) -> Pair:
        number, code = int(slot_of(table(item))), int(value_of(table(item)))
        if number == TYPE:  # it goes without a slot where `type` is one of the domain's own
            return None if "type" in self.slots else "type", self.domain.entity
        if number == NO_SLOT:
            return None, words.DONTCARE
        slot = self.slots[number]
        if code == GIVEN:
            return slot, "?" if row == EMPTY else self.domain.cells[slot][row]
        special = {
            BARE: None,
            DONTCARE: words.DONTCARE,
            NONE: "none",
            NOT_AVAILABLE: words.NOT_AVAILABLE,
        }
        return slot, special[code] if code in special else self.domain.informable[slot][code - 1]

    def user_act(self, kind: str, pairs: Sequence[Pair], width: int = USER_ITEMS) -> Act:
        return Act(_kind(kind, USER_KINDS), _padded([self.item(*pair) for pair in pairs], width))

    def nbest(
        self, hypotheses: Sequence[Hypothesis], length: int = HYPOTHESES, width: int = USER_ITEMS
    ) -> NBest:
        """Padded to `length` and `width`, or as much longer as the hypotheses need."""
        width = max([width, *(len(pairs) for _, pairs, _ in hypotheses)])
        padded = [*hypotheses, *[("null", (), 0.0)] * (length - len(hypotheses))]
        acts = [self.user_act(kind, pairs, width) for kind, pairs, _ in padded]
        confidence = table([confidence for *_, confidence in padded], np.float32)
        return NBest(Act(*map(table, zip(*acts, strict=True))), confidence)

    def system_act(
        self, kind: str, pairs: Sequence[Pair], excluded: Iterable[str] = (), action: int = 0
    ) -> SystemAct:
        """name=none must come first. Items beyond the most that the system can say are cut."""
        name = self._slot_numbers[NAME] << VALUE_BITS
        says_none = bool(pairs) and tuple(pairs[0]) == (NAME, "none")
        items = [name + NONE] * says_none + [self.item(*pair) for pair in pairs[says_none:]]
        width = system_act_width(len(self.domain.search_slots))
        listed = np.isin(self._row_names, [self.item(NAME, other) - name for other in excluded])
        listed = np.pad(listed, (0, -len(listed) % row_sets.WORD)).reshape(-1, row_sets.WORD)
        rows = np.flatnonzero(np.isin(self._row_names + name, items))
        row = rows[0] if len(rows) and not says_none else EMPTY
        kind_number = _kind(kind, tuple(Kind))
        return SystemAct(
            kind_number,
            _padded(items[:width], width),
            row_sets.pack(table(listed, bool)),
            table(row),
            table(action),
        )

    def read_user(self, act: Act) -> tuple[str, list[Pair]]:
        return _kind_name(act.kind), [
            self.pair(item) for item in np.asarray(act.items) if item != EMPTY
        ]

    def read_nbest(self, nbest: NBest) -> list[tuple[str, list[Pair], float]]:
        listed = zip(*map(np.asarray, (*nbest.acts, nbest.confidence)), strict=True)
        return [(*self.read_user(Act(kind, items)), float(p)) for kind, items, p in listed if p > 0]

    def read_system(self, act: SystemAct) -> tuple[str, list[Pair], list[str]]:
        pairs = [self.pair(item, int(act.row)) for item in np.asarray(act.items) if item != EMPTY]
        names = self._row_names[row_sets.unpack(np.asarray(act.listed))]
        excluded = dict.fromkeys(self.domain.informable[NAME][name - 1] for name in names)
        return _kind_name(act.kind), pairs, list(excluded)

    def write_goal(self, goal: Goal) -> str:
        search = np.asarray(goal.values)[:-1]
        held = [
            self.pair((slot << VALUE_BITS) + value)
            for slot, value in enumerate(search)
            if value != EMPTY
        ]
        wanted = [
            slot
            for slot, is_wanted in zip(self.slots, goal.requests.wanted, strict=True)
            if is_wanted
        ]
        return f"{', '.join(f'{slot}={value}' for slot, value in held)}; wants {', '.join(wanted)}"


def _kind(name: str, kinds: tuple[Kind, ...]) -> Index:
    known = {kind.name.lower(): kind for kind in kinds}
    if name not in known:
        raise UnknownWord(f"There is no act {name!r}. The acts are {', '.join(known)}.")
    return table(known[name])


def _kind_name(kind: Index) -> str:
    return Kind(int(kind)).name.lower()


def _padded(items: list[int], width: int) -> Int[Array, "width"]:
    return table(items + [EMPTY] * (width - len(items)))
