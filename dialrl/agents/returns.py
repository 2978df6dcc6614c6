"""Importance weights and off-policy returns, over dialogues laid end to end.

Each is a weighted sum over the rest of a dialogue, so none needs a loop over turns.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from dialrl.agents.parts.packing import Timeline

PerTurn = Float[Array, "turns"]
Rate = Float[ArrayLike, ""]


class ImportanceWeights(NamedTuple):
    """Products of rho = pi / mu, named as in Su et al. (2017)."""

    step: PerTurn  # rho_t
    prefix: PerTurn  # W_t: rho_0 to rho_t
    onward: Float[Array, "turns horizon"]  # U_{t,t+k}: rho_{t+1} to rho_{t+k}


def importance_weights(
    log_ratio: PerTurn, timeline: Timeline, clip: str, lowest: Rate, highest: Rate
) -> ImportanceWeights:
    """Clip each finished `product`, or each `step` before multiplying, or `none`."""
    if clip == "step":
        log_ratio = jnp.clip(log_ratio, jnp.log(lowest), jnp.log(highest))
    logs = (log_ratio, timeline.behind(log_ratio).sum(1), _onward_sums(log_ratio, timeline))
    weights = [jnp.exp(log) for log in logs]
    if clip == "product":
        weights = [jnp.clip(weight, lowest, highest) for weight in weights]
    return ImportanceWeights(*weights)


def discounted_sum(
    values: PerTurn, timeline: Timeline, discount: Rate, onward: Float[ArrayLike, "..."] = 1.0
) -> PerTurn:
    """Of rewards, equation 4's off-policy return; of TD errors, a generalised advantage."""
    decay = jnp.asarray(discount) ** np.arange(timeline.horizon)
    return (timeline.ahead(values) * onward * decay).sum(1)


def td_errors(reward: PerTurn, value: PerTurn, timeline: Timeline, discount: Rate) -> PerTurn:
    """They carry no gradient."""
    return jax.lax.stop_gradient(reward + discount * timeline.following(value) - value)


def lambda_return(
    value: PerTurn,
    td_error: PerTurn,
    timeline: Timeline,
    decay: Rate,
    onward: Float[ArrayLike, "..."] = 1.0,
) -> PerTurn:
    """A critic's target; with clipped weights, V-trace's (Espeholt et al., 2018).

    `decay` is the discount times lambda.
    """
    return jax.lax.stop_gradient(value) + discounted_sum(td_error, timeline, decay, onward)


def retrace(
    *,
    q: PerTurn,
    value: PerTurn,
    reward: PerTurn,
    log_ratio: PerTurn,
    timeline: Timeline,
    discount: Rate,
    trace_decay: Rate,
) -> PerTurn:
    """The Retrace target of the action taken, whose value is `q` (Munos et al., 2016)."""
    error = reward + discount * timeline.following(value) - q
    traces = jnp.exp(_onward_sums(jnp.minimum(log_ratio, 0), timeline))
    return q + discounted_sum(error, timeline, discount * trace_decay, traces)


def _onward_sums(values: PerTurn, timeline: Timeline) -> Float[Array, "turns horizon"]:
    """Entry (t, k) sums the values at t + 1 to t + k."""
    included = np.triu(np.ones((timeline.horizon, timeline.horizon), np.float32))
    included[0] = 0
    return jnp.matmul(timeline.ahead(values), included, precision="highest")
