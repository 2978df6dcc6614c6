"""Dialogue acts as small integer arrays.

An *item* is a slot and a value packed into one integer. A slot's own values count from 1.
"""

from enum import IntEnum
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int, UInt32

from dialrl.backend.draws import mix
from dialrl.simulators.arrays import Flag, Index, put


class Kind(IntEnum):
    NULL = 0
    HELLO = 1
    THANKYOU = 2
    ACK = 3
    BYE = 4
    INFORM = 5
    REQUEST = 6
    REQALTS = 7
    REQMORE = 8
    CONFIRM = 9
    AFFIRM = 10
    NEGATE = 11
    DENY = 12
    REPEAT = 13
    SELECT = 14  # only the system says it


USER_KINDS = tuple(kind for kind in Kind if kind != Kind.SELECT)
USER_ITEMS = 8  # PyDial's users were never seen to say more than 6 things at once

VALUE_BITS, SLOT_BITS = 18, 9
EMPTY = -1  # no item here; also a value that is not held
DONTCARE = 0
BARE = (1 << VALUE_BITS) - 1  # the slot alone, as in request(area)
NOT_AVAILABLE = BARE - 1
NONE = BARE - 2  # as in inform(name=none)
GIVEN = BARE - 3  # a value that no rule looks at, such as a phone number
TYPE = (1 << SLOT_BITS) - 1  # the pseudo-slot of inform(type=restaurant)
NO_SLOT = TYPE - 1  # as in inform(=dontcare)
FILTER = TYPE - 2  # a wish about a column that is no search slot; the row filter holds it

Items = Int[Array, "*items"]


def item(slot: Int[ArrayLike, "*items"], value: Int[ArrayLike, "*items"]) -> Items:
    return slot * (1 << VALUE_BITS) + value  # type: ignore[operator, return-value]


def slot_of(items: Items) -> Items:
    """The slots, or `EMPTY`."""
    return items >> VALUE_BITS


def value_of(items: Items) -> Items:
    """The values; `BARE` where there is no item."""
    return items & BARE


def is_real(value: Int[Array, "*shape"]) -> Bool[Array, "*shape"]:
    """Held, and not dontcare."""
    return value > DONTCARE


def gather_items(items: Int[Array, "n"], kept: Bool[Array, "n"], width: int) -> Int[Array, "width"]:
    """The first `width` kept items, in order and without gaps."""
    place = jnp.where(kept, jnp.cumsum(kept) - 1, EMPTY)
    return jnp.max(jnp.where(place == np.arange(width)[:, None], items, EMPTY), axis=1)


class Act(NamedTuple):
    """What a user says. Its items come first and `EMPTY` pads them."""

    kind: Index
    items: Int[Array, "width"]

    @classmethod
    def of(cls, kind: Int[ArrayLike, ""], *items: Int[ArrayLike, ""]) -> "Act":
        padded = jnp.full(USER_ITEMS, EMPTY, jnp.int32)
        for place, new in enumerate(items):
            padded = put(padded, place, new)
        return cls(jnp.int32(kind), padded)

    @property
    def size(self) -> Index:
        return jnp.sum(self.items != EMPTY)

    def plus(self, new: Int[ArrayLike, ""]) -> "Act":
        return Act(self.kind, put(self.items, self.size, new))

    def fingerprint(self) -> UInt32[Array, ""]:
        """Equal for acts that differ only in item order; for others, once in 2**32."""
        return mix(self.kind.astype(jnp.uint32) + mix(self.items.astype(jnp.uint32)).sum())


class NBest(NamedTuple):
    """What the system hears. Unused places have confidence 0."""

    acts: Act  # with a leading axis of hypotheses
    confidence: Float[Array, "hypotheses"]


class SystemAct(NamedTuple):
    """What the system says.

    An inform is an *offer* of a name, a *no-match* or a *no-more*. The last two start with
    name=none, and a no-more also lists the rows that it has run out of.
    """

    kind: Index
    items: Int[Array, "width"]
    listed: UInt32[Array, "words"]
    row: Index  # where an offer's values come from
    action: Index

    @property
    def says_none(self) -> Flag:
        return value_of(self.items[0]) == NONE

    @property
    def is_offer(self) -> Flag:
        return (self.kind == Kind.INFORM) & ~self.says_none

    @property
    def is_no_more(self) -> Flag:
        return self.listed.any()

    def value_for(self, slot: Int[ArrayLike, ""]) -> Index:
        """The value that it gives a slot, name=none aside, or `EMPTY`."""
        values = value_of(self.items)
        return jnp.max(jnp.where((slot_of(self.items) == slot) & (values != NONE), values, EMPTY))

    def mentions(self, slots: int) -> Bool[Array, "slots"]:
        """Which of the first `slots` slots have an item."""
        return (slot_of(self.items) == np.arange(slots)[:, None]).any(axis=1)

    def repeats(self, other: "SystemAct") -> Flag:
        mine, theirs = (Act(act.kind, act.items).fingerprint() for act in (self, other))
        return (mine == theirs) & (self.listed == other.listed).all()
