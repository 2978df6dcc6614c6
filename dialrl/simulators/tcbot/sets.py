"""Sets of slots as the bits of one word, and the user's agenda."""

from typing import NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Int, UInt32

from dialrl.backend.draws import Draws
from dialrl.simulators.tcbot.acts import ABSENT, NO_SLOT, Slot, Values
from dialrl.simulators.tcbot.files import SLOTS

SlotSet = UInt32[Array, ""]

_EACH = np.uint32(1) << np.arange(NO_SLOT, dtype=np.uint32)
_UP_TO_EACH = 2 * _EACH - 1
EMPTY = np.uint32(0)


def only(slot: Slot) -> SlotSet:
    return (np.uint32(1) << jnp.asarray(slot, jnp.uint32)) & _UP_TO_EACH[-1]


def has(slots: SlotSet, slot: Slot) -> Bool[Array, ""]:
    return (slots & only(slot)) != EMPTY


def members(slots: SlotSet) -> Bool[Array, "slots"]:
    return (slots & _EACH) != EMPTY


def slot_set(chosen: Bool[ArrayLike, "slots"]) -> SlotSet:
    return jnp.sum(jnp.where(chosen, _EACH, EMPTY), dtype=jnp.uint32)


def slot_names(slots: SlotSet) -> list[str]:
    """On the host."""
    return [slot for index, slot in enumerate(SLOTS) if int(slots) >> index & 1]


def filled(values: Values) -> SlotSet:
    return slot_set(values != ABSENT)


def put(values: Values | int, slots: SlotSet, new: Values | Int[Array, ""] | int) -> Values:
    """`values`, but for these slots, which take theirs from `new`."""
    return jnp.where(members(slots), new, values)


def overwrite(values: Values, new: Values) -> Values:
    return jnp.where(new != ABSENT, new, values)


class Agenda(NamedTuple):
    """A bag of slots. One that a goal both constrains and requests is in it twice."""

    slots: SlotSet
    twice: SlotSet

    @classmethod
    def of(cls, first: SlotSet, second: SlotSet | np.uint32 = EMPTY) -> Self:
        return cls(first | second, first & second)

    def without(self, gone: SlotSet) -> "Agenda":
        """One copy fewer of each."""
        return Agenda(self.slots & ~(gone & ~self.twice), self.twice & ~gone)

    def draw(self, draws: Draws) -> Int[Array, ""]:
        """A slot, with every copy equally likely; NO_SLOT from an empty bag."""

        def copies(among: ArrayLike) -> Int[Array, "..."]:
            count = lax.population_count
            return (count(self.slots & among) + count(self.twice & among)).astype(jnp.int32)

        return jnp.sum(copies(_UP_TO_EACH) <= draws.below(copies(~EMPTY)), dtype=jnp.int32)
