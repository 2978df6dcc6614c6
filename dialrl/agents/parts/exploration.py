"""Choosing among legal actions."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int


def annealed(
    start: float, end: float, dialogues: int, dialogues_seen: Int[ArrayLike, ""]
) -> Float[Array, ""]:
    """A straight line from `start` to `end` over so many dialogues, and `end` from then on."""
    left = jnp.maximum(1 - jnp.asarray(dialogues_seen) / dialogues, 0)
    return end + (start - end) * left


def greedy(
    scores: Float[Array, "*batch actions"], legal: Bool[Array, "*batch actions"]
) -> Int[Array, "*batch"]:
    """The first of the best legal actions. Unlike `argmax`, these two reductions vectorise."""
    scores, actions = jnp.where(legal, scores, -jnp.inf), jnp.arange(scores.shape[-1])
    return jnp.where(scores < scores.max(-1, keepdims=True), len(actions), actions).min(-1)


def with_exploration(
    preferred: Float[Array, "*batch actions"],
    legal: Bool[Array, "*batch actions"],
    epsilon: Float[ArrayLike, ""],
) -> Float[Array, "*batch actions"]:
    """A distribution that gives a share `epsilon` to all legal actions alike."""
    return (1 - epsilon) * preferred + epsilon * legal / legal.sum(-1, keepdims=True)


def epsilon_greedy(
    scores: Float[Array, "actions"], legal: Bool[Array, "actions"], epsilon: Float[ArrayLike, ""]
) -> Float[Array, "actions"]:
    """The probability of each action, to be drawn with `Draws.weighted`."""
    return with_exploration(jax.nn.one_hot(greedy(scores, legal), legal.size), legal, epsilon)
