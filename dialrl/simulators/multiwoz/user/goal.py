"""What a user wants."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int

from dialrl.simulators.arrays import Flag, Index, first_true
from dialrl.simulators.multiwoz.acts import BOOK_SET, Set, SlotValues, at, pack, value_of
from dialrl.simulators.multiwoz.ontology import MOST_DOMAINS, Domain, Slot
from dialrl.simulators.multiwoz.values import EMPTY

NO_DOMAIN = Domain.GENERAL  # of the parts past a goal's last, which want nothing


class Part(NamedTuple):
    """One domain's part of a goal."""

    domain: Index
    values: SlotValues  # info and book
    wanted: Set
    order: Int[Array, "listed"]  # of wanted and of book; other slots and repeats mean nothing
    first_slot: Index  # where an earlier choice that matches no row differs from info, or NONE
    first_value: Index

    @property
    def info(self) -> Set:
        return pack(self.values != EMPTY) & ~BOOK_SET

    @property
    def book(self) -> Set:
        return pack(self.values != EMPTY) & BOOK_SET

    @property
    def has_first(self) -> Flag:
        return self.first_slot != Slot.NONE

    def own(self, slot: Index, on_first: Flag) -> Index:
        """The value that the user holds to now, or EMPTY."""
        is_first = on_first & (slot == self.first_slot)
        return jnp.where(is_first, self.first_value, value_of(self.values, slot))


class Goal(NamedTuple):
    """Its parts in order, along a leading axis."""

    parts: Part

    def place(self, domain: Any) -> Index:
        """Of a domain that is in the goal."""
        return jnp.minimum(first_true(self.parts.domain == domain), MOST_DOMAINS - 1)

    def has(self, domain: Any) -> Flag:
        return (self.parts.domain == domain).any() & (domain != NO_DOMAIN)

    def part(self, place: Any) -> Part:
        return jax.tree.map(lambda field: at(field, place), self.parts)

    def with_value(self, domain: Domain, slot: Slot, value: Any, condition: Flag) -> "Goal":
        parts = self.parts
        cell = (parts.domain == domain)[:, None] & (np.arange(parts.values.shape[1]) == slot)
        return Goal(parts._replace(values=jnp.where(cell & condition, value, parts.values)))

    def value(self, domain: Domain, slot: Slot) -> Index:
        """EMPTY if the goal lacks the domain or the slot."""
        return jnp.where(self.parts.domain == domain, self.parts.values[:, slot], EMPTY).sum()
