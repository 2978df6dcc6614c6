"""Experience replay: rings of whole dialogues and of single turns, the oldest overwritten first.

A ring is large. Add to it outside `lax.cond`, and only read it inside, or XLA copies it.
"""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
from flax import struct
from jaxtyping import Array, Bool, Float, Int, PyTree

from dialrl.backend.draws import Draws, Key
from dialrl.core import Dialogues, Spec, Views


class DialogueReplay(struct.PyTreeNode):
    dialogues: Dialogues
    added: Int[Array, ""]  # dialogues, overwritten ones included
    turns_added: Int[Array, ""]

    @classmethod
    def empty(
        cls, spec: Spec, views: tuple[str, ...], capacity: int, extras: PyTree = None
    ) -> Self:
        """`notes` is an example of what the agent notes of one turn."""
        shape = (capacity, spec.max_steps)
        dialogues = Dialogues(
            views={name: jnp.zeros(shape + spec.view(name).shape) for name in views},
            legal=jnp.zeros((*shape, spec.actions), bool),
            action=jnp.zeros(shape, jnp.int32),
            reward=jnp.zeros(shape),
            mask=jnp.zeros(shape, bool),
            extras=jax.tree.map(lambda note: jnp.zeros(shape + note.shape, note.dtype), extras),
        )
        return cls(dialogues, jnp.int32(0), jnp.int32(0))

    @property
    def capacity(self) -> int:
        return len(self.dialogues.action)

    @property
    def size(self) -> Int[Array, ""]:
        return jnp.minimum(self.added, self.capacity)

    def add(self, fresh: Dialogues) -> Self:
        count = len(fresh.action)
        places = _places(self.added, jnp.ones(count, bool), self.capacity)
        return self.replace(
            dialogues=_write(self.dialogues, places, fresh),
            added=self.added + count,
            turns_added=self.turns_added + fresh.mask.sum(),
        )

    def pick(self, key: Key, count: int) -> Int[Array, "count"]:
        """The places of dialogues drawn uniformly, with replacement."""
        return Draws(key).below(jnp.full(count, self.size))


class Transitions(NamedTuple):
    """Turns with their successors. After a `last` turn the successor is arbitrary, but finite."""

    views: Views
    action: Int[Array, "turns"]
    reward: Float[Array, "turns"]
    last: Bool[Array, "turns"]
    next_views: Views
    next_legal: Bool[Array, "turns actions"]


class StoredTurns(NamedTuple):
    views: Views
    legal: Bool[Array, "capacity actions"]
    action: Int[Array, "capacity"]
    reward: Float[Array, "capacity"]
    last: Bool[Array, "capacity"]


class TurnReplay(struct.PyTreeNode):
    """Turns lie in the order played, so a turn's successor is the next row and is stored once."""

    turns: StoredTurns
    added: Int[Array, ""]  # since it was last emptied, overwritten turns included

    @classmethod
    def empty(cls, spec: Spec, views: tuple[str, ...], capacity: int) -> Self:
        turns = StoredTurns(
            views={name: jnp.zeros((capacity, *spec.view(name).shape)) for name in views},
            legal=jnp.zeros((capacity, spec.actions), bool),
            action=jnp.zeros(capacity, jnp.int32),
            reward=jnp.zeros(capacity),
            last=jnp.zeros(capacity, bool),
        )
        return cls(turns, jnp.int32(0))

    @property
    def capacity(self) -> int:
        return len(self.turns.action)

    @property
    def size(self) -> Int[Array, ""]:
        return jnp.minimum(self.added, self.capacity)

    def places(self, fresh: Dialogues) -> Int[Array, "padded_turns"]:
        """The row in which `add` would put each turn; past the end for padding."""
        return _places(self.added, fresh.mask.ravel(), self.capacity)

    def add(self, fresh: Dialogues) -> Self:
        last = jnp.arange(fresh.mask.shape[1]) == fresh.mask.sum(1, keepdims=True) - 1
        padded = StoredTurns(fresh.views, fresh.legal, fresh.action, fresh.reward, last)
        rows = jax.tree.map(lambda field: jax.lax.collapse(field, 0, 2), padded)
        return self.replace(
            turns=_write(self.turns, self.places(fresh), rows),
            added=self.added + fresh.mask.sum(),
        )

    def emptied(self, when: Bool[Array, ""]) -> Self:
        return self.replace(added=jnp.where(when, 0, self.added))

    def pick(self, key: Key, count: int) -> Int[Array, "count"]:
        """Rows drawn uniformly, with replacement."""
        return Draws(key).below(jnp.full(count, self.size))

    def pick_weighted(
        self, key: Key, count: int, weights: Float[Array, "capacity"]
    ) -> tuple[Int[Array, "count"], Float[Array, "count"]]:
        """Rows drawn in proportion to their weights, and the probability of each."""
        reached = jnp.cumsum(jnp.where(jnp.arange(self.capacity) < self.size, weights, 0))
        rows = jnp.searchsorted(reached, Draws(key).uniform((count,)) * reached[-1])
        rows = jnp.minimum(rows, self.size - 1)
        return rows, weights[rows] / reached[-1]

    def transitions(self, rows: Int[Array, "count"]) -> Transitions:
        now = jax.tree.map(lambda stored: stored[rows], self.turns)
        after = jax.tree.map(lambda stored: stored[(rows + 1) % self.capacity], self.turns)
        return Transitions(now.views, now.action, now.reward, now.last, after.views, after.legal)


def _places(added: Int[Array, ""], real: Bool[Array, "rows"], capacity: int) -> Int[Array, "rows"]:
    """Where each real row goes. If they outnumber the ring's places, the newest stay."""
    rank = jnp.cumsum(real) - 1
    stays = real & (rank >= real.sum() - capacity)
    return jnp.where(stays, (added + rank) % capacity, capacity)


def _write(ring: PyTree, places: Int[Array, "rows"], rows: PyTree) -> PyTree:
    return jax.tree.map(lambda stored, new: stored.at[places].set(new, mode="drop"), ring, rows)
