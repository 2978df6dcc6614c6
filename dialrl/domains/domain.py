"""A database of things, and what may be said about them."""

import hashlib
import json
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from jaxtyping import Int

NAME = "name"
DONTCARE = "dontcare"
NOT_AVAILABLE = "not available"


class Ranges(NamedTuple):
    """How the values of a search slot divide a column of numbers."""

    column: str  # the slot that holds the exact numbers
    edges: tuple[float, ...]  # where each value after the first begins


@dataclass(frozen=True, eq=False)
class Domain:
    """Slots and values are lower case. Cells keep their own spelling, for showing to people."""

    name: str
    entity: str  # what a row is, such as "restaurant"
    requestable: tuple[str, ...]  # in file order; holds every informable slot
    informable: dict[str, tuple[str, ...]]  # values in file order, without dontcare; holds `name`
    search_slots: tuple[str, ...]  # in alphabetical order
    cells: dict[str, tuple[str, ...]]  # a column for each requestable slot
    goals: Literal["pydial", "rows"] = "pydial"  # how users' constraints are drawn
    labels: dict[str, str] = field(default_factory=dict)  # what people call a slot, if it differs
    ranges: dict[str, Ranges] = field(default_factory=dict)
    synonyms: dict[str, dict[str, str]] = field(default_factory=dict)  # slot, then phrase, to value

    @property
    def rows(self) -> int:
        return len(self.cells[NAME])

    def codes(self, slot: str) -> Int[np.ndarray, "rows"]:
        """Each row's index into an informable slot's values; -1 where its cell is none of them."""
        index = {value: code for code, value in enumerate(self.informable[slot])}
        return np.array([index.get(cell.lower(), -1) for cell in self.cells[slot]], np.int32)

    def label(self, slot: str) -> str:
        return self.labels.get(slot, slot.replace("_", " "))

    def to_plain(self) -> dict[str, Any]:
        """Only dicts, lists, strings and numbers."""
        return json.loads(json.dumps(self._fields()))

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        return cls(
            name=plain["name"],
            entity=plain["entity"],
            requestable=tuple(plain["requestable"]),
            informable={slot: tuple(plain["informable"][slot]) for slot in plain["slot_order"]},
            search_slots=tuple(plain["search_slots"]),
            cells={slot: tuple(plain["cells"][slot]) for slot in plain["requestable"]},
            goals=plain["goals"],
            labels=dict(plain["labels"]),
            ranges={
                slot: Ranges(column, tuple(edges))
                for slot, (column, edges) in plain["ranges"].items()
            },
            synonyms=dict(plain["synonyms"]),
        )

    def _fields(self) -> dict[str, Any]:
        # Stores may sort a dict's keys, and the order of slots fixes the layout of the belief.
        named = {each.name: getattr(self, each.name) for each in fields(self)}
        return {**named, "slot_order": list(self.informable)}

    @cached_property
    def digest(self) -> str:
        """A hash of all that a dialogue depends on, which leaves out how chat words things."""
        wording = dict.fromkeys(("name", "entity", "labels", "synonyms"))
        content = json.dumps(self._fields() | wording, sort_keys=True)
        return hashlib.sha256(content.encode()).hexdigest()[:16]

    def __hash__(self) -> int:
        return hash(self.digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Domain) and self.digest == other.digest
