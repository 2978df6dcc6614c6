"""A database of things, and what may be said about them."""

import hashlib
import json
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from jaxtyping import Int

NAME = "name"
DONTCARE = "dontcare"
NOT_AVAILABLE = "not available"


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

    @property
    def rows(self) -> int:
        return len(self.cells[NAME])

    def codes(self, slot: str) -> Int[np.ndarray, "rows"]:
        """Each row's index into an informable slot's values; -1 where its cell is none of them."""
        index = {value: code for code, value in enumerate(self.informable[slot])}
        return np.array([index.get(cell.lower(), -1) for cell in self.cells[slot]], np.int32)

    @cached_property
    def digest(self) -> str:
        content = json.dumps({**asdict(self), "name": None}, sort_keys=True)
        return hashlib.sha256(content.encode()).hexdigest()[:16]

    def __hash__(self) -> int:
        return hash(self.digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Domain) and self.digest == other.digest
