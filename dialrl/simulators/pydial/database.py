"""Database look-ups on sets of rows, held one bit a row."""

import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import lax
from jaxtyping import Array, Bool, Int, UInt32

from dialrl.backend.draws import Draws
from dialrl.domains.domain import NAME, Domain
from dialrl.simulators.arrays import Flag, Index, table
from dialrl.simulators.pydial.acts import DONTCARE, EMPTY, GIVEN, NOT_AVAILABLE
from dialrl.simulators.pydial.ontology import slot_names

Rows = UInt32[Array, "words"]
Constraints = Int[Array, "search"]  # a value for each search slot, or EMPTY

WORD = 32
_BITS = np.uint32(1) << np.arange(WORD, dtype=np.uint32)


def count(rows: UInt32[Array, "*sets words"]) -> Int[Array, "*sets"]:
    return lax.population_count(rows).astype(jnp.int32).sum(axis=-1)


def first(rows: Rows) -> Index:
    """The lowest row of a set that is not empty."""
    lowest_bit = lax.population_count(~rows & (rows - 1)).astype(jnp.int32)
    starts = WORD * np.arange(len(rows))
    return jnp.min(jnp.where(rows != 0, starts + lowest_bit, WORD * len(rows) - 1))


def draw(rows: Rows, draws: Draws) -> Index:
    word = draws.weighted(lax.population_count(rows))
    return WORD * word + draws.weighted(rows[word] & _BITS != 0)


def unpack(rows: UInt32[np.ndarray, "words"]) -> Int[np.ndarray, "members"]:
    """On the host: the rows of a set."""
    return np.flatnonzero(np.asarray(rows)[:, None] & _BITS)


def pack(members: Bool[Array, "words 32"]) -> Rows:
    return (members * _BITS).sum(axis=-1, dtype=np.uint32)


def _common(sets: UInt32[Array, "sets words"]) -> Rows:
    return lax.reduce_and(sets, axes=(0,))


class Database(struct.PyTreeNode):
    cells: Int[Array, "rows slots"]
    names: Int[Array, "words 32"]  # each row's name, shaped like a set of rows
    first_rows: Int[Array, "names"]  # EMPTY for a name that no row has
    # All rows under dontcare; the last value stands for `not available`.
    rows_with: UInt32[Array, "search values words"]

    @classmethod
    def of(cls, domain: Domain) -> "Database":
        search, words = len(domain.search_slots), -(-domain.rows // WORD)
        cells = np.full((domain.rows, len(domain.requestable)), GIVEN, np.int32)
        for slot, name in enumerate(slot_names(domain)[: len(domain.informable)]):
            codes = domain.codes(name)
            cells[:, slot] = np.where(codes < 0, NOT_AVAILABLE, codes + 1)

        rows = np.arange(domain.rows)
        values = max(len(domain.informable[name]) for name in domain.search_slots) + 2
        rows_with = np.zeros((search, values, words), np.uint32)
        for slot in range(search):
            for value in (DONTCARE, np.minimum(cells[:, slot], values - 1)):
                places = value * words + rows // WORD
                np.bitwise_or.at(rows_with[slot].ravel(), places, _BITS[rows % WORD])

        names = np.full(words * WORD, NOT_AVAILABLE, np.int32)
        names[rows] = cells[:, search]
        first_rows = np.full(len(domain.informable[NAME]) + 1, EMPTY, np.int32)
        first_rows[names[rows][::-1]] = rows[::-1]
        return cls(
            table(cells),
            table(names.reshape(words, WORD)),
            table(first_rows),
            table(rows_with, np.uint32),
        )

    @property
    def no_rows(self) -> Rows:
        return jnp.zeros(len(self.names), jnp.uint32)

    def matching(self, constraints: Constraints) -> Rows:
        search, values, _ = self.rows_with.shape
        columns = jnp.clip(constraints, DONTCARE, values - 1)
        return _common(self.rows_with[np.arange(search), columns])

    def named(self, name: Index) -> Rows:
        return pack(self.names == name)

    def name_of(self, row: Index) -> Index:
        return self.names.ravel()[row]

    def discriminable(self, rows: Rows, constraints: Constraints) -> Flag:
        """Whether the rows differ in a search slot that is not at dontcare."""
        one_row = self.cells[first(rows), : len(constraints)]
        alike = self.matching(jnp.where(constraints == DONTCARE, DONTCARE, one_row))
        return (rows & ~alike).any()
