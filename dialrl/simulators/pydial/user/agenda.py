"""What the user has yet to say."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Int

from dialrl.simulators.arrays import Flag, Index, one_of, put
from dialrl.simulators.pydial.acts import (
    DONTCARE,
    EMPTY,
    SLOT_BITS,
    VALUE_BITS,
    Act,
    Kind,
    slot_of,
    value_of,
)

_ITEM_BITS = SLOT_BITS + VALUE_BITS


class Agenda(NamedTuple):
    """A stack of one-item acts, bottom first, on a `bye()` that is not stored.

    A deleted entry leaves a hole, which is 0.
    """

    entries: Int[Array, "depth"]

    @classmethod
    def blank(cls, depth: int) -> "Agenda":
        return cls(jnp.zeros(depth, jnp.int32))

    @staticmethod
    def entry(kind: int, items: Int[Array, "*n"]) -> Int[Array, "*n"]:
        return (kind << _ITEM_BITS) + items

    @property
    def kinds(self) -> Int[Array, "depth"]:
        return self.entries >> _ITEM_BITS

    @property
    def items(self) -> Int[Array, "depth"]:
        return self.entries & ((1 << _ITEM_BITS) - 1)

    @property
    def has_pending(self) -> Flag:
        return self.entries.any()

    def _highest(self, among: Bool[Array, "depth"]) -> Index:
        return jnp.max(jnp.where(among, np.arange(len(among)), EMPTY))

    def _height(self) -> Index:
        return self._highest(self.entries != 0) + 1

    def top(self) -> tuple[Index, Index]:
        """The kind and the item of the next act."""
        place = self._height() - 1
        kind = jnp.where(place < 0, Kind.BYE, self.kinds[place])
        return kind, jnp.where(place < 0, EMPTY, self.items[place])

    def pop(self) -> "Agenda":
        return Agenda(put(self.entries, self._height() - 1, 0))

    def push(self, kind: int, item: Index) -> "Agenda":
        return Agenda(put(self.entries, self._height(), self.entry(kind, item)))

    def push_each(self, kind: int, items: Int[Array, "n"], kept: Bool[Array, "n"]) -> "Agenda":
        places = jnp.where(kept, self._height() + jnp.cumsum(kept) - 1, EMPTY)
        lands = places == np.arange(len(self.entries))[:, None]
        return Agenda(self.entries + jnp.where(lands, self.entry(kind, items), 0).sum(axis=1))

    def clear(self) -> "Agenda":
        return Agenda.blank(len(self.entries))

    def _statements(self) -> Bool[Array, "depth"]:
        return one_of(self.kinds, Kind.INFORM, Kind.CONFIRM)

    @property
    def has_statement(self) -> Flag:
        """Whether an inform or a confirm waits."""
        return self._statements().any()

    def inform_about(self, slot: Index) -> Index:
        """The item of the highest inform about a slot, or `EMPTY`."""
        place = self._highest((self.kinds == Kind.INFORM) & (slot_of(self.items) == slot))
        return jnp.where(place < 0, EMPTY, self.items[place])

    def without_statements(self, slots: Int[ArrayLike, "n"]) -> "Agenda":
        """Without the informs and confirms about these slots."""
        about = (slot_of(self.items)[:, None] == slots).any(axis=1)
        return Agenda(jnp.where(self._statements() & about, 0, self.entries))

    def informs_to_confirms(self) -> "Agenda":
        changes = (self.kinds == Kind.INFORM) & (value_of(self.items) != DONTCARE)
        return Agenda(jnp.where(changes, self.entry(Kind.CONFIRM, self.items), self.entries))

    def absorb_into(self, act: Act) -> tuple["Agenda", Act]:
        """Move the top entry's item into `act`."""
        return self.pop(), act.plus(self.top()[1])
