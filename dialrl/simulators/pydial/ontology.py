"""A domain's slots and values, numbered.

The search slots come first, in alphabetical order, then `name`, then any other informable slots,
then those that can only be asked about. A search slot's codes are dontcare, its values, and then
any spare codes, which stand for conditions such as `price<300`.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from jaxtyping import Array, Float, Int

from dialrl.backend.draws import Draws
from dialrl.core import PyTreeNode, static
from dialrl.domains.domain import NAME, Domain
from dialrl.domains.goals import CONDITIONS
from dialrl.simulators.arrays import table
from dialrl.simulators.pydial.acts import BARE, EMPTY

# A table's arrays are padded to these sizes, so that one compiled program serves it as it grows
# and shrinks. They lie far from round numbers, which is where tables tend to be.
_ROW_BUCKETS = (448, 1792, 7168, 28672, 57344)
_VALUE_BUCKETS = (70, 350, 1400)
_WORD = (1 << 64) - 1


class Room(NamedTuple):
    """The sizes of a domain's arrays."""

    rows: int
    values: int  # of the widest search slot
    names: int  # the values of `name`, or of a wider slot that is informable but not searched
    spares: int  # codes of each search slot that can stand for conditions

    @classmethod
    def of(cls, domain: Domain, live: bool = False) -> "Room":
        counts = [len(domain.informable[slot]) for slot in informable_names(domain)]
        search = len(domain.search_slots)
        values, names = max(counts[:search]), max(counts[search:])
        if domain.goals != "wishes":
            return cls(domain.rows, values, names, CONDITIONS * live)
        rows = _bucket(max(domain.rows, names), _ROW_BUCKETS)
        return cls(rows, _bucket(values, _VALUE_BUCKETS), rows, CONDITIONS)

    @property
    def first_spare(self) -> int:
        return self.values + 1


def _bucket(size: int, buckets: tuple[int, ...]) -> int:
    return next((bucket for bucket in buckets if bucket >= size), size)


def slot_names(domain: Domain) -> tuple[str, ...]:
    ordered = (*domain.search_slots, NAME, *domain.informable, *domain.requestable)
    return tuple(dict.fromkeys(ordered))


def informable_names(domain: Domain) -> tuple[str, ...]:
    return slot_names(domain)[: len(domain.informable)]


def system_act_width(search_slots: int) -> int:
    """The most items in a system act: a no-match gives every search slot, other acts at most 6."""
    return max(8, search_slots + 1)


class Ontology(PyTreeNode):
    """What the rules need to know of a domain's slots."""

    search_slots: int = static()
    # The number of values of each informable slot. Only the views that name values read it, so
    # programs for other views get it empty and do not compile again when it changes.
    sizes: tuple[int, ...] = static()
    belief_order: tuple[int, ...] = static()  # informable slots, as the belief vector has them
    file_order: tuple[int, ...] = static()  # all slots, as the rules file has them
    near: int = static()  # the search slot with a rule of its own, or EMPTY
    has_wishes: bool = static()  # a table, whose users state conditions and ask about names
    value_counts: Int[Array, "slots"]  # 0 for a slot that is not informable
    thresholds: Float[Array, "search"]  # a value is accepted when its belief is above this
    request_order: Int[Array, "slots"]  # the order in which slots are asked and answered
    tie_rank: Int[Array, "search"]  # the order of equally believed slots

    @classmethod
    def of(cls, domain: Domain, room: Room) -> "Ontology":
        names = slot_names(domain)
        number = {name: slot for slot, name in enumerate(names)}
        belief_order = [number[name] for name in python2_order(domain.informable)]
        counts = [len(domain.informable.get(name, ())) for name in names]
        search = len(domain.search_slots)
        has_near = domain.goals == "pydial" and "near" in domain.search_slots
        # PyDial never accepts the value of a slot that has only one, which would lose a wish.
        choices = np.maximum(counts[:search], 2 if room.spares else 0)
        return cls(
            search_slots=search,
            sizes=tuple(counts[: len(belief_order)]),
            belief_order=tuple(belief_order),
            file_order=tuple(number[name] for name in domain.requestable),
            near=number["near"] if has_near else EMPTY,
            has_wishes=domain.goals == "wishes",
            value_counts=table(counts),
            thresholds=table(1 / (choices - 0.1), np.float32),
            request_order=table([number[name] for name in python2_order(domain.requestable)]),
            tie_rank=table([belief_order.index(slot) for slot in range(search)]),
        )

    @property
    def name(self) -> int:
        return self.search_slots

    @property
    def informable_slots(self) -> int:
        return len(self.belief_order)

    @property
    def slots(self) -> int:
        return len(self.file_order)

    def random_values(self, slots: Int[Array, "*items"], draws: Draws) -> Int[Array, "*items"]:
        """For each slot one of its values or dontcare; no value if it is not informable."""
        counts = self.value_counts[slots]
        return draws.below(counts + 1) + BARE * (counts == 0)


def python2_order(keys: Iterable[str]) -> list[str]:
    """The order in which Python 2 walks a dictionary that was given these keys one by one.

    PyDial lays out its belief vector, and breaks its ties, in this order.
    """
    cells: list[str | None] = [None] * 8
    for used, key in enumerate(dict.fromkeys(keys), start=1):
        _insert(cells, key)
        if used * 3 >= len(cells) * 2:
            kept = [key for key in cells if key is not None]
            cells = [None] * (1 << (used * (2 if used > 50_000 else 4)).bit_length())
            for old in kept:
                _insert(cells, old)
    return [key for key in cells if key is not None]


def _insert(cells: list[str | None], key: str) -> None:
    place = perturbation = _hash(key)
    while cells[place % len(cells)] is not None:
        place = (5 * place + perturbation + 1) & _WORD
        perturbation >>= 5
    cells[place % len(cells)] = key


def _hash(text: str) -> int:
    value = ord(text[0]) << 7 if text else 0
    for character in text:
        value = (1_000_003 * value & _WORD) ^ ord(character)
    return value ^ len(text)
