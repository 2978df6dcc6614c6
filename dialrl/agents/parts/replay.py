"""Experience replay: rings of dialogues and of turns, and windows of consecutive turns.

A ring overwrites its oldest entries first. It is large, so add to it outside `lax.cond` and only
read it inside, or XLA copies it.
"""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PyTree

from dialrl.backend.draws import Draws, Key
from dialrl.core import Dialogues, PyTreeNode, Spec, Views


class DialogueReplay(PyTreeNode):
    """A ring of whole dialogues, each with its padding."""

    dialogues: Dialogues
    added: Int[Array, ""]  # dialogues, overwritten ones included
    turns_added: Int[Array, ""]

    @classmethod
    def empty(
        cls, spec: Spec, views: tuple[str, ...], capacity: int, extras: PyTree = None
    ) -> Self:
        """`extras` is an example of what `Agent.explore` gives for one turn."""
        shape = (capacity, spec.max_steps)
        dialogues = Dialogues(
            views={name: jnp.zeros(shape + spec.view(name).shape) for name in views},
            legal=jnp.zeros((*shape, spec.actions), bool),
            action=jnp.zeros(shape + spec.action_shape, bool if spec.action_shape else jnp.int32),
            reward=jnp.zeros(shape),
            mask=jnp.zeros(shape, bool),
            extras=jax.tree.map(lambda leaf: jnp.zeros(shape + leaf.shape, leaf.dtype), extras),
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
    """The rows of a `TurnReplay`."""

    views: Views
    legal: Bool[Array, "capacity actions"]
    action: Int[Array, "capacity"]
    reward: Float[Array, "capacity"]
    last: Bool[Array, "capacity"]


class TurnReplay(PyTreeNode):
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


class Span(NamedTuple):
    """Where windows lie, counted in turns ever added to the replay."""

    start: Int[Array, "batch"]  # the window's first turn
    length: Int[Array, "batch"]
    earlier: Int[Array, "batch"]  # how many turns of its dialogue precede it


class Windows(NamedTuple):
    """Runs of turns, each within one dialogue. Time is the first axis, and padding is finite."""

    views: Views  # one step longer than the rest, for the last turn's successor
    next_legal: Bool[Array, "steps batch actions"]
    action: Int[Array, "steps batch"]
    reward: Float[Array, "steps batch"]
    last: Bool[Array, "steps batch"]
    mask: Bool[Array, "steps batch"]

    @property
    def continued(self) -> Bool[Array, "steps batch"]:
        """The turns that have a successor."""
        return self.mask & ~self.last


def draw_spans(
    replay: TurnReplay, key: Key, count: int, steps: int, horizon: int, recency: float
) -> Span:
    """Windows of `steps` turns, or of a whole dialogue that is shorter, around drawn turns.

    A turn's age, as a share of the oldest's, is a uniform draw to the power of `recency`.
    A dialogue whose opening has been overwritten is never drawn. None is longer than `horizon`.
    """
    draws, reach = Draws(key), jnp.arange(horizon)

    def ends_dialogue(turns: Int[Array, "..."]) -> Bool[Array, "..."]:
        return replay.turns.last[turns % replay.capacity]

    oldest = replay.added - replay.size
    oldest += jnp.where(oldest > 0, jnp.argmax(ends_dialogue(oldest + reach)) + 1, 0)
    age = draws.uniform((count,)) ** recency * (replay.added - oldest)
    turn = jnp.maximum(replay.added - 1 - age.astype(jnp.int32), oldest)
    before = turn[:, None] - 1 - reach
    opening = turn - jnp.argmax(ends_dialogue(before) | (before < oldest), 1)
    stop = turn + jnp.argmax(ends_dialogue(turn[:, None] + reach), 1) + 1

    length = jnp.minimum(steps, stop - opening)
    start = jnp.clip(turn - draws.below(jnp.full(count, steps)), opening, stop - length)
    return Span(start, length, start - opening)


def read_windows(replay: TurnReplay, span: Span, steps: int) -> Windows:
    offset = jnp.arange(steps + 1)[:, None]
    rows = (span.start + offset) % replay.capacity
    turns = jax.tree.map(lambda stored: stored[rows], replay.turns)
    return Windows(
        views=turns.views,
        next_legal=turns.legal[1:],
        action=turns.action[:-1],
        reward=turns.reward[:-1],
        last=turns.last[:-1],
        mask=offset[:-1] < span.length,
    )


def _places(added: Int[Array, ""], real: Bool[Array, "rows"], capacity: int) -> Int[Array, "rows"]:
    """Where each real row goes. If they outnumber the ring's places, the newest stay."""
    rank = jnp.cumsum(real) - 1
    stays = real & (rank >= real.sum() - capacity)
    return jnp.where(stays, (added + rank) % capacity, capacity)


def _write(ring: PyTree, places: Int[Array, "rows"], rows: PyTree) -> PyTree:
    return jax.tree.map(lambda stored, new: stored.at[places].set(new, mode="drop"), ring, rows)
