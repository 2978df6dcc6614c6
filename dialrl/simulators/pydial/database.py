"""Database look-ups on sets of rows, held one bit a row."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float, Int, UInt32

from dialrl.backend.draws import Draws
from dialrl.domains.domain import Domain
from dialrl.domains.goals import conditions_of
from dialrl.simulators.arrays import Flag, Index, add_at, table
from dialrl.simulators.pydial.acts import DONTCARE, EMPTY, GIVEN, NOT_AVAILABLE
from dialrl.simulators.pydial.ontology import Room, informable_names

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


def unpack(rows: UInt32[ArrayLike, "words"]) -> Int[np.ndarray, "members"]:
    """On the host: the rows of a set."""
    return np.flatnonzero(np.asarray(rows)[:, None] & _BITS)


def pack(members: Bool[Array, "words 32"]) -> Rows:
    return (members * _BITS).sum(axis=-1, dtype=np.uint32)


def pack_rows(members: Bool[np.ndarray, "*sets rows"], words: int) -> UInt32[Array, "*sets words"]:
    """On the host: a flag for each row, as a set."""
    packed = np.packbits(members, axis=-1, bitorder="little")
    padded = np.zeros((*packed.shape[:-1], 4 * words), np.uint8)
    padded[..., : packed.shape[-1]] = packed
    return table(padded.view("<u4"), np.uint32)


class Spares(struct.PyTreeNode):
    """The conditions that the search slots' spare codes stand for."""

    rows: UInt32[Array, "search spares words"]
    shown_as: Int[Array, "search spares"]  # a value of those rows, for views that name values


class Database(struct.PyTreeNode):
    """A domain's rows. To the rules, a code of a search slot is only a set of rows."""

    cells: Int[Array, "rows slots"]
    names: Int[Array, "words 32"]  # each row's name, shaped like a set of rows
    first_rows: Int[Array, "names"]  # EMPTY for a name that no row has
    # All rows under dontcare; the last value stands for `not available`.
    rows_with: UInt32[Array, "search values words"]
    spares: Spares | None = None
    row_filter: Rows | None = None  # in a live dialogue, the rows that its other wishes leave

    @classmethod
    def of(cls, domain: Domain, room: Room) -> "Database":
        search, words = len(domain.search_slots), -(-room.rows // WORD)
        rows = np.arange(domain.rows)
        cells = np.full((room.rows, len(domain.requestable)), GIVEN, np.int32)
        for slot, name in enumerate(informable_names(domain)):
            codes = domain.codes(name)
            cells[rows, slot] = np.where(codes < 0, NOT_AVAILABLE, codes + 1)

        rows_with = np.zeros((search, room.values + 2, words), np.uint32)
        for slot, name in enumerate(domain.search_slots):
            for value in (DONTCARE, np.minimum(cells[rows, slot], room.values + 1)):
                places = value * words + rows // WORD
                np.bitwise_or.at(rows_with[slot].ravel(), places, _BITS[rows % WORD])
            if domain.goals == "wishes" and domain.column(name).kind == "list":
                members = pack_rows(domain.members(name), words)
                rows_with[slot, 1 : len(members) + 1] |= members

        names = np.full(words * WORD, NOT_AVAILABLE, np.int32)
        names[rows] = cells[rows, search]
        first_rows = np.full(room.names + 1, EMPTY, np.int32)
        first_rows[names[rows][::-1]] = rows[::-1]
        return cls(
            table(cells),
            table(names.reshape(words, WORD)),
            table(first_rows),
            table(rows_with, np.uint32),
            _users_conditions(domain, room, cells, words) if room.spares else None,
        )

    @property
    def no_rows(self) -> Rows:
        return jnp.zeros(len(self.names), jnp.uint32)

    @property
    def first_spare(self) -> int:
        return self.rows_with.shape[1] - 1

    def packed(self, members: Bool[np.ndarray, "rows"]) -> Rows:
        """On the host: a flag for each row of the domain, as a set."""
        return pack_rows(members, len(self.names))

    def bound(self, rows: UInt32[Array, "search k words"], row_filter: Rows) -> "Database":
        """With the first spare codes standing for these sets, and only `row_filter` matching."""
        assert self.spares is not None, "Only a live system has spare codes."
        search, room = self.spares.shown_as.shape
        shown = jnp.asarray(self.cells)[jax.vmap(jax.vmap(first))(rows), np.c_[:search]]
        shown = jnp.where(rows.any(axis=-1) & (shown < self.first_spare), shown, DONTCARE)
        unused = ((0, 0), (0, room - rows.shape[1]))
        spares = Spares(jnp.pad(rows, (*unused, (0, 0))), jnp.pad(shown, unused))
        return self.replace(spares=spares, row_filter=row_filter)

    def having(self, values: Constraints) -> UInt32[Array, "search words"]:
        """The rows that each search slot's value or condition allows."""
        slots = np.arange(len(values))
        rows = self.rows_with[slots, jnp.clip(values, DONTCARE, self.first_spare)]
        if self.spares is not None:
            spare = jnp.maximum(values - self.first_spare, 0) % self.spares.rows.shape[1]
            rows = jnp.where(self.is_spare(values)[:, None], self.spares.rows[slots, spare], rows)
        return rows if self.row_filter is None else rows & self.row_filter

    def is_spare(self, values: Constraints) -> Bool[Array, "search"]:
        return (values >= self.first_spare) & (values < GIVEN)

    def matching(self, constraints: Constraints) -> Rows:
        return lax.reduce_and(self.having(constraints), axes=(0,))

    def meets(self, row: Index, constraints: Constraints) -> Bool[Array, "search"]:
        """Whether a row's real cells meet each constraint."""
        words = self.having(constraints)[:, row // WORD]
        return (words >> (row % WORD).astype(jnp.uint32)) & 1 == 1

    def wishes_met(self, row: Index) -> Bool[Array, "search codes+1"]:
        """Whether a row meets each code of each search slot, and then no constraint at all."""
        words = self.rows_with[:, :-1, row // WORD]
        if self.spares is not None:
            words = jnp.concatenate([words, self.spares.rows[:, :, row // WORD]], axis=1)
        met = (words >> (row % WORD).astype(jnp.uint32)) & 1 == 1
        return jnp.pad(met, ((0, 0), (0, 1)), constant_values=True)

    def on_values(self, mass: Float[Array, "search codes"]) -> Float[Array, "search values"]:
        """Beliefs with that of each condition moved to a value of its rows."""
        if self.spares is None:
            return mass
        listed, spare = mass[:, : self.first_spare], mass[:, self.first_spare :]
        places = jnp.where(
            spare > 0, np.c_[: len(mass)] * self.first_spare + self.spares.shown_as, -1
        )
        return add_at(listed.ravel(), places.ravel(), spare.ravel()).reshape(listed.shape)

    def named(self, name: Index) -> Rows:
        return pack(self.names == name)

    def name_of(self, row: Index) -> Index:
        return self.names.ravel()[row]

    def discriminable(self, rows: Rows, constraints: Constraints) -> Flag:
        """Whether the rows differ in a search slot that has no constraint yet."""
        one_row = self.cells[first(rows), : len(constraints)]
        alike = self.matching(jnp.where(constraints == EMPTY, one_row, DONTCARE))
        return (rows & ~alike).any()


def _users_conditions(
    domain: Domain, room: Room, cells: Int[np.ndarray, "rows slots"], words: int
) -> Spares:
    rows = np.zeros((len(domain.search_slots), room.spares, words), np.uint32)
    shown_as = np.full(rows.shape[:2], DONTCARE, np.int32)
    for slot, name in enumerate(domain.search_slots):
        for spare, members in enumerate(conditions_of(domain)[name].values()):
            rows[slot, spare] = pack_rows(members, words)
            value = cells[members.argmax(), slot]
            shown_as[slot, spare] = DONTCARE if value == NOT_AVAILABLE else value
    return Spares(table(rows, np.uint32), table(shown_as))
