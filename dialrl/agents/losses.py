"""Losses and their parts. None knows a network; each takes one turn or any batch of turns."""

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PyTree

from dialrl.agents.parts.exploration import greedy

Scores = Float[Array, "*turns actions"]
PerTurn = Float[Array, "*turns"]

# Far enough down that its exponential is 0, yet finite, so that 0 log 0 is 0.
_FORBIDDEN = -1e9
_TINY = 1e-37  # near the smallest normal float32


def chosen(scores: Scores, action: Int[Array, "*turns"]) -> PerTurn:
    """The score of the action taken. A masked sum, whose gradient needs no scatter."""
    taken = jnp.expand_dims(action, -1) == jnp.arange(scores.shape[-1])
    return jnp.where(taken, scores, 0).sum(-1)


def log_policy(logits: Scores, legal: Bool[Array, "*turns actions"]) -> Scores:
    """The log of a softmax over the legal actions."""
    return jax.nn.log_softmax(jnp.where(legal, logits, _FORBIDDEN))


def entropy(log_pi: Scores) -> PerTurn:
    return -(jnp.exp(log_pi) * log_pi).sum(-1)


def divergence(log_average: Scores, log_pi: Scores) -> PerTurn:
    """KL(average || pi)."""
    return (jnp.exp(log_average) * (log_average - log_pi)).sum(-1)


def double_q_target(
    next_q: Scores,
    next_q_target: Scores,
    *,
    next_legal: Bool[Array, "*turns actions"],
    reward: PerTurn,
    discount: PerTurn,
) -> PerTurn:
    """`next_q` picks a legal action and `next_q_target` values it (van Hasselt et al., 2016).

    Give the target network's values twice for plain Q-learning. `discount` is 0 on a last turn.
    """
    best = greedy(next_q, next_legal)
    return jax.lax.stop_gradient(reward + discount * chosen(next_q_target, best))


def td_loss(error: PerTurn, kind: str) -> PerTurn:
    """Half the `squared` error, or its `huber` form, which is linear beyond 1."""
    return optax.huber_loss(error) if kind == "huber" else optax.l2_loss(error)


def truncated_policy_objective(
    log_pi: Scores,
    *,
    q: Scores,
    behaviour: Scores,
    action: Int[Array, "*turns"],
    q_retrace: PerTurn,
    truncation: Float[ArrayLike, ""],
) -> PerTurn:
    """Its gradient is ACER's: ratios truncated, and the bias made good by Q (Wang et al., 2017)."""
    pi = jnp.exp(log_pi)
    value = (pi * q).sum(-1)
    ratio = chosen(pi, action) / chosen(behaviour, action)
    sampled = jnp.minimum(truncation, ratio) * (q_retrace - value)
    # pi max(0, 1 - c / rho), without dividing by a probability that may be 0.
    correction = jnp.maximum(0, pi - truncation * behaviour) * (q - value[..., None])
    sampled, correction = jax.lax.stop_gradient((sampled, correction))
    return sampled * chosen(log_pi, action) + (correction * log_pi).sum(-1)


def clipped_objective(
    ratio: PerTurn, advantage: PerTurn, clip_range: Float[ArrayLike, ""]
) -> PerTurn:
    """PPO's: nothing is gained by moving a ratio further than this from 1."""
    return jnp.minimum(
        ratio * advantage, jnp.clip(ratio, 1 - clip_range, 1 + clip_range) * advantage
    )


def trust_region_step(
    ascent: PyTree, divergence_gradient: PyTree, bound: Float[ArrayLike, ""]
) -> tuple[PyTree, Bool[Array, ""]]:
    """The z nearest to g = `ascent` with k.z <= `bound`, and whether it differs from g.

    Equation 6 of Su et al. (2017), where k is `divergence_gradient`.
    """
    # Any multiple of k and the bound gives the same z. This one keeps k.k from underflowing.
    size = optax.tree.norm(divergence_gradient, ord=1)
    factor = 1 / jnp.maximum(size, _TINY)
    k = optax.tree.scale(factor, divergence_gradient)
    excess = optax.tree.vdot(k, ascent) - factor * bound
    active = excess > 0
    scale = jnp.where(active, excess / optax.tree.vdot(k, k), 0)
    return jax.tree.map(lambda g, k: g - scale * k, ascent, k), active


def mean_where(mask: Bool[Array, "*turns"], values: PerTurn) -> Float[Array, ""]:
    return jnp.where(mask, values, 0).sum() / jnp.maximum(mask.sum(), 1)
