"""A batch of dialogues as chunks of real turns.

Two thirds of a padded batch is padding. Here whole dialogues are laid end to end in chunks of one
size, and a loop takes as many chunks as the batch needs: no turn is dropped, and shapes are fixed.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PyTree

from dialrl.core import Dialogues, PyTreeNode, Views, static

Carry = TypeVar("Carry")

# Large enough for matrix products to run at full speed, small enough to stay in the cache.
CHUNK_TURNS = 128


def locate(
    lengths: Int[Array, "dialogues"], positions: Int[Array, "turns"]
) -> tuple[Int[Array, "turns"], Int[Array, "turns"]]:
    """The dialogue and the step at each position, with dialogues of these lengths end to end.

    A position past the end belongs to the last dialogue.
    """
    begins = jnp.cumsum(lengths) - lengths
    method = "compare_all" if len(lengths) <= CHUNK_TURNS else "scan"
    dialogue = jnp.searchsorted(begins, positions, side="right", method=method) - 1
    return dialogue, positions - begins[dialogue]


class Timeline(PyTreeNode):
    """Where each turn of a chunk stands in its dialogue."""

    step: Int[Array, "turns"]
    remaining: Int[Array, "turns"]  # counting this turn; 0 in the padding at a chunk's end
    horizon: int = static()  # no dialogue is longer

    @property
    def mask(self) -> Bool[Array, "turns"]:
        return self.remaining > 0

    def total(self, values: Float[Array, "turns"]) -> Float[Array, ""]:
        return jnp.where(self.mask, values, 0.0).sum()

    def following(self, values: Float[Array, "turns"]) -> Float[Array, "turns"]:
        """The value at the next turn, or 0 after the last."""
        return jnp.where(self.remaining > 1, jnp.roll(values, -1), 0)

    def ahead(self, values: Float[Array, "turns"]) -> Float[Array, "turns horizon"]:
        """Row t holds the values at t, t + 1, ... to the end of its dialogue, then zeros."""
        return self._window(values, 1, self.remaining)

    def behind(self, values: Float[Array, "turns"]) -> Float[Array, "turns horizon"]:
        """Row t holds the values at t, t - 1, ... to the start of its dialogue, then zeros."""
        return self._window(values, -1, self.step + 1)

    def _window(self, values: Array, direction: int, length: Int[Array, "turns"]) -> Array:
        offsets = jnp.arange(self.horizon)
        rows = jnp.arange(len(values))[:, None] + direction * offsets
        return jnp.where(offsets < length[:, None], jnp.take(values, rows, mode="clip"), 0)


class Turns(NamedTuple):
    """One chunk. Its padding repeats a real turn, so it is finite, but must be given no weight."""

    views: Views
    legal: Bool[Array, "turns actions"]
    action: Int[Array, "turns"]
    reward: Float[Array, "turns"]
    extras: PyTree
    dialogue: Int[Array, "turns"]  # its position in the batch
    timeline: Timeline


class Batch(NamedTuple):
    """Some dialogues of a store, which is read in place."""

    store: Dialogues
    picks: Int[Array, "dialogues"]

    @property
    def size(self) -> int:
        return len(self.picks)

    @property
    def lengths(self) -> Int[Array, "dialogues"]:
        return self.store.mask[self.picks].sum(1)

    @property
    def horizon(self) -> int:
        return self.store.mask.shape[1]

    @property
    def chunk_turns(self) -> int:
        return min(max(CHUNK_TURNS, self.horizon), self.size * self.horizon)

    def fold(self, function: Callable[[Carry, Turns], Carry], carry: Carry) -> Carry:
        """Pass `carry` through `function` for each chunk."""
        lengths = self.lengths
        ends = jnp.cumsum(lengths)

        def take_chunk(state: tuple[Array, Carry]) -> tuple[Array, Carry]:
            begin, carry = state
            end = jnp.where(ends <= begin + self.chunk_turns, ends, 0).max()
            return end, function(carry, self._chunk(begin, end, lengths))

        start = (jnp.int32(0), carry)
        return jax.lax.while_loop(lambda state: state[0] < ends[-1], take_chunk, start)[1]

    def stack(self, function: Callable[[Turns], PyTree]) -> tuple[Int[Array, ""], PyTree]:
        """How many chunks there are, and `function` of each along a new first axis."""
        function = jax.jit(function)
        most_chunks = -(-self.size // (self.chunk_turns // self.horizon))

        def keep(state: tuple[Array, PyTree], turns: Turns) -> tuple[Array, PyTree]:
            count, kept = state
            put = partial(jax.lax.dynamic_update_index_in_dim, index=count, axis=0)
            return count + 1, jax.tree.map(put, kept, function(turns))

        return self.fold(keep, (jnp.int32(0), self.zeros(function, most_chunks)))

    def zeros(self, function: Callable[[Turns], PyTree], *axes: int) -> PyTree:
        """Zeros in the shapes that `function` gives for a chunk, with `axes` in front."""

        def of_a_chunk(lengths: Array) -> PyTree:
            return function(self._chunk(jnp.int32(0), lengths[0], lengths))

        shapes = jax.eval_shape(of_a_chunk, self.lengths)
        return jax.tree.map(lambda leaf: jnp.zeros(axes + leaf.shape, leaf.dtype), shapes)

    def _chunk(self, begin: Array, end: Array, lengths: Array) -> Turns:
        """Turns `begin` to `end` of the batch laid end to end."""
        position = begin + jnp.arange(self.chunk_turns)
        real = position < end
        dialogue, step = locate(lengths, jnp.where(real, position, begin))
        rows = self.picks[dialogue] * self.horizon + step
        read = jax.tree.map(
            lambda field: jax.lax.collapse(field, 0, 2).at[rows].get(mode="promise_in_bounds"),
            self.store,
        )
        timeline = Timeline(step, jnp.where(real, lengths[dialogue] - step, 0), self.horizon)
        return Turns(
            read.views, read.legal, read.action, read.reward, read.extras, dialogue, timeline
        )
