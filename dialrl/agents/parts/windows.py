"""Runs of consecutive turns drawn from a replay, each within one dialogue."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from dialrl.agents.parts.replay import TurnReplay
from dialrl.backend.draws import Draws, Key
from dialrl.core import Views


class Span(NamedTuple):
    """Where windows lie, counted in turns ever added to the replay."""

    start: Int[Array, "batch"]  # the window's first turn
    length: Int[Array, "batch"]
    earlier: Int[Array, "batch"]  # how many turns of its dialogue precede it


class Windows(NamedTuple):
    """Time is the first axis. Padding follows the turns that were `played`, and is finite."""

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


def read(replay: TurnReplay, span: Span, steps: int) -> Windows:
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


def mean_where(chosen: Bool[Array, "*turns"], values: Float[Array, "*turns"]) -> Float[Array, ""]:
    return jnp.where(chosen, values, 0).sum() / jnp.maximum(chosen.sum(), 1)
