"""Acts, lists of them and sets of small numbers, each packed into words."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Int, Shaped

from dialrl.simulators.arrays import Flag, Index
from dialrl.simulators.multiwoz.ontology import BELIEF_SLOTS, BOOK_SLOTS, Slot
from dialrl.simulators.multiwoz.values import EMPTY, NONE

T = TypeVar("T")
Set = Int[Array, ""]  # of slots or of domains, a bit for each
SlotValues = Int[Array, "belief_slots"]  # EMPTY where a slot has none

WORD = 32
HEADS = 1 << 12  # there are so many ways to combine a domain, an intent and a slot
_VALUE_BITS = 19


def set_of(*members: Any) -> Any:
    return sum(1 << member for member in members)


BOOK_SET = set_of(*BOOK_SLOTS)


def has(members: Any, member: Any) -> Any:
    return (members >> member) & 1 == 1


def only_if(condition: Any, member: Any) -> Set:
    """The set of one member, or the empty one."""
    return jnp.where(condition, 1 << member, 0)


def lowest(word: Any) -> Index:
    """The lowest member of a set, or `WORD` if it is empty."""
    return lax.population_count((word & -word) - 1)


def pack(flags: Bool[Array | np.ndarray, "... n"]) -> Any:
    """The set of up to `WORD` flags."""
    return (flags.astype(np.int32) << np.arange(flags.shape[-1], dtype=np.int32)).sum(
        -1, dtype=np.int32
    )


def words_for(flags: int) -> int:
    return -(-flags // WORD)


def pack_words(flags: Bool[Array | np.ndarray, "... n"], xp: Any = jnp) -> Int[Array, "... words"]:
    padded = xp.pad(flags, [(0, 0)] * (flags.ndim - 1) + [(0, -flags.shape[-1] % WORD)])
    return pack(padded.reshape(*flags.shape[:-1], -1, WORD))


def unpack_words(*blocks: tuple[Int[Array | np.ndarray, "words"], int]) -> Bool[Array, "flags"]:
    """The flags of each block of words, so many from each, end to end.

    Each word is masked across all the flags, since XLA vectorises no loop that changes a shape.
    """
    places, start = np.arange(sum(count for _, count in blocks)), 0
    found: Any = 0
    for words, count in blocks:
        for index in range(len(words)):
            bits = places - start - WORD * index
            is_here = (bits >= 0) & (bits < WORD) & (places < start + count)
            found |= words[index] & (is_here << bits % WORD).astype(np.int32)
        start += count
    return found != 0


def with_bit(words: Int[Array, "words"], place: Index) -> Int[Array, "words"]:
    """Unchanged if `place` is negative."""
    return words | only_if(np.arange(len(words)) == place >> 5, place & (WORD - 1))


def first_bit(words: Int[Array, "words"]) -> Index:
    """The place of the lowest bit that is set, or one past the last word."""
    places = WORD * np.arange(len(words)) + lowest(words)
    return jnp.min(jnp.where(words != 0, places, WORD * len(words)))


def for_each_member(members: Set, body: Callable[[T, Index], T], carry: T) -> T:
    def visit(both: tuple[Set, T]) -> tuple[Set, T]:
        left, carry = both
        return left & (left - 1), body(carry, lowest(left))

    return lax.while_loop(lambda both: both[0] != 0, visit, (members, carry))[1]


def when(condition: Flag, change: Callable[[T], T], before: T) -> T:
    """`change` costs nothing unless the condition holds."""
    return lax.cond(condition, change, lambda same: same, before)


def at(array: Shaped[Array, "..."], *index: Any) -> Any:
    """`array[index]` for indices that are never negative, which is far less to compile."""
    rest = array.shape[len(index) :]
    start = [*map(_int32, index), *[np.int32(0)] * len(rest)]
    sizes = (1,) * len(index) + rest
    return lax.dynamic_slice(array, start, sizes, allow_negative_indices=False).reshape(rest)


def set_at(array: Shaped[Array, "..."], *index: Any, to: Any) -> Any:
    """`array` with `array[index]` replaced."""
    new = jnp.asarray(to, array.dtype)
    start = [*map(_int32, index), *[np.int32(0)] * new.ndim]
    new = new.reshape((1,) * len(index) + new.shape)
    return lax.dynamic_update_slice(array, new, start, allow_negative_indices=False)


def _int32(index: Any) -> Any:
    return np.int32(index) if isinstance(index, int) else index


def value_of(values: SlotValues, slot: Index) -> Index:
    return jnp.where(slot < BELIEF_SLOTS, at(values, slot), EMPTY)


class Act(NamedTuple):
    """One act, or with arrays for fields, each of a list."""

    domain: Any
    intent: Any
    slot: Any = Slot.NONE
    value: Any = NONE

    @classmethod
    def unpack(cls, word: Any) -> "Act":
        head = word >> _VALUE_BITS
        return cls(head >> 9, (head >> 5) & 15, head & 31, word & ((1 << _VALUE_BITS) - 1))

    @property
    def group(self) -> Any:
        """A number for its domain and intent."""
        return self.domain << 4 | self.intent

    @property
    def head(self) -> Any:
        """A number for all but its value."""
        return self.group << 5 | self.slot

    @property
    def word(self) -> Any:
        return self.head << _VALUE_BITS | self.value


class Acts(NamedTuple):
    """A list. The words past its end are 0, which no act is."""

    words: Int[Array, "room"]
    size: Index

    @classmethod
    def blank(cls, room: int) -> "Acts":
        return cls(jnp.zeros(room, jnp.int32), jnp.int32(0))

    @classmethod
    def of(cls, acts: list[Act], room: int) -> "Acts":
        """On the host."""
        words = np.zeros(room, np.int32)
        words[: len(acts)] = [act.word for act in acts]
        return cls(words, np.int32(len(acts)))  # type: ignore[arg-type]

    def listed(self) -> list[Act]:
        """On the host."""
        return [Act.unpack(int(word)) for word in self.words[: int(self.size)]]

    @property
    def each(self) -> Act:
        return Act.unpack(self.words)

    @property
    def heads(self) -> Int[Array, "room"]:
        return self.words >> _VALUE_BITS

    def act(self, place: Index) -> Act:
        return Act.unpack(at(self.words, place))

    def append(self, act: Act, condition: Any = True) -> "Acts":
        words = set_at(self.words, self.size, to=jnp.where(condition, act.word, 0))
        return Acts(words, self.size + condition)

    def for_each(self, body: Callable[[T, Act, Index], T], carry: T) -> T:
        return lax.fori_loop(
            0, self.size, lambda place, carry: body(carry, self.act(place), place), carry
        )
