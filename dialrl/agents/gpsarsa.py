"""GP-SARSA (Gašić and Young, 2014) with PyDial's kernel: linear in the belief, a delta in actions.

That Gaussian process is exactly one Bayesian linear regression for each action, so it needs no
dictionary. Each covariance is kept as a square root, which stays accurate in single precision.
"""

from functools import partial
from typing import TypedDict

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int

from dialrl.agents.parts.exploration import greedy
from dialrl.backend.draws import Draws, Key
from dialrl.core import Agent, Dialogues, Observation, Statistics, static


class Posterior(TypedDict):
    """The regressions. `order` puts first the `met` features that have ever been non-zero.

    The rest, which are most of a sorted belief, still have their prior and need no arithmetic.
    """

    mean: Float[Array, "actions features"]
    root: Float[Array, "actions features features"]  # the covariance is root^T root
    order: Int[Array, "features"]
    met: Int[Array, ""]


def prior(actions: int, features: int) -> Posterior:
    return Posterior(
        mean=jnp.zeros((actions, features)),
        root=jnp.tile(jnp.eye(features), (actions, 1, 1)),
        order=jnp.arange(features),
        met=jnp.int32(0),
    )


# A GPU would multiply in TF32, whose errors add up in a root that is updated on every turn.
_full_precision = jax.default_matmul_precision("highest")


@_full_precision
def predict(
    posterior: Posterior, belief: Float[Array, "features"]
) -> tuple[Float[Array, "actions"], Float[Array, "actions"]]:
    """The mean and variance of Q for each action."""
    features = belief[posterior["order"]]

    def variance(width: int) -> Float[Array, "actions"]:
        learned = posterior["root"][:, :width, :width] @ features[:width]
        return (learned**2).sum(1) + (features[width:] ** 2).sum()

    widths = _widths(len(features))
    branches = [partial(variance, width) for width in widths]
    narrowest = (posterior["met"] > np.array(widths)).sum()
    return posterior["mean"] @ features, jax.lax.switch(narrowest, branches)


def meet(posterior: Posterior, beliefs: Float[Array, "turns features"]) -> Posterior:
    """Move new non-zero features forward. Among those not yet met, the order changes nothing."""
    order = posterior["order"]
    met = (jnp.arange(len(order)) < posterior["met"]) | (beliefs != 0).any(0)[order]
    return posterior | {"order": order[jnp.argsort(~met, stable=True)], "met": met.sum()}


@_full_precision
def observe(
    posterior: Posterior,
    belief: Float[Array, "features"],
    action: Int[Array, ""],
    target: Float[Array, ""],
    noise: Float[ArrayLike, ""],
) -> tuple[Posterior, Float[Array, ""]]:
    """Potter's square-root update for a belief already met, and the error of the prediction."""
    features = belief[posterior["order"]]
    mean, root = posterior["mean"][action], posterior["root"][action]
    whitened = root @ features
    spread = whitened @ whitened + noise**2
    gain = whitened @ root / spread
    error = target - mean @ features
    root -= jnp.outer(whitened / (1 + noise / jnp.sqrt(spread)), gain)
    put = partial(jax.lax.dynamic_update_index_in_dim, index=action, axis=0)
    changed = posterior | {
        "mean": put(posterior["mean"], mean + gain * error),
        "root": put(posterior["root"], root),
    }
    return changed, error


def _widths(features: int) -> list[int]:
    return [width for width in (80, 112, 160, 224, 320, 448) if width < features] + [features]


class GPSarsa(Agent, kw_only=True):
    """Its learner and its weights are both the posterior. conf/algo/gpsarsa.yaml has its keys."""

    sigma: float
    discount: float
    target: str = static()
    explore_scale: float
    test_scale: float

    @property
    def views(self) -> tuple[str, ...]:
        return ("sorted_belief",)

    def init(self, key: Key) -> Posterior:
        return prior(self.spec.actions, *self.spec.view("sorted_belief").shape)

    def weights(self, learner: Posterior) -> Posterior:
        return learner

    def with_weights(self, learner: Posterior, weights: Posterior) -> Posterior:
        return weights

    def act(
        self, weights: Posterior, memory: None, observation: Observation, key: Key
    ) -> tuple[Int[Array, ""], None]:
        return self._draw(weights, observation, self.test_scale, key), None

    def action_values(
        self, weights: Posterior, memory: None, observation: Observation
    ) -> dict[str, Float[Array, "actions"]]:
        mean, variance = predict(weights, observation.views["sorted_belief"])
        return {"Q": mean, "deviation": jnp.sqrt(variance)}

    def explore(
        self,
        learner: Posterior,
        memory: None,
        observation: Observation,
        dialogues_seen: Int[Array, ""],
        key: Key,
    ) -> tuple[Int[Array, ""], None, None]:
        return self._draw(learner, observation, self.explore_scale, key), None, None

    def learn(
        self, learner: Posterior, fresh: Dialogues, dialogues_seen: Int[Array, ""], key: Key
    ) -> tuple[Posterior, Statistics]:
        real = fresh.mask.ravel()
        beliefs = jnp.where(real[:, None], jax.lax.collapse(fresh.views["sorted_belief"], 0, 2), 0)
        actions, targets = fresh.action.ravel(), self.targets(fresh).ravel()
        (rows,) = jnp.nonzero(real, size=real.size)

        def take_turn(index: Array, carry: tuple[Posterior, Array]) -> tuple[Posterior, Array]:
            row = rows[index]
            posterior, error = observe(
                carry[0], beliefs[row], actions[row], targets[row], self.sigma
            )
            return posterior, carry[1] + error**2

        posterior, squares = jax.lax.fori_loop(
            0, real.sum(), take_turn, (meet(learner, beliefs), jnp.zeros(()))
        )
        return posterior, {"squared_error": squares / real.sum()}

    @_full_precision
    def targets(self, dialogues: Dialogues) -> Float[Array, "dialogues steps"]:
        """Discounted returns on the simulator's own scale, which `sigma` is set for."""
        steps = np.arange(dialogues.reward.shape[1])
        reward = dialogues.reward
        if self.target == "dialogue":  # PyDial pays the whole return on the last turn
            last = steps == dialogues.mask.sum(1, keepdims=True) - 1
            reward = jnp.where(last, reward.sum(1, keepdims=True), 0)
        delay = steps[:, None] - steps
        return reward @ jnp.where(delay >= 0, self.discount ** np.abs(delay), 0)

    def _draw(
        self, posterior: Posterior, observation: Observation, scale: float, key: Key
    ) -> Int[Array, ""]:
        """The best legal action under one draw of each Q, its deviation times `scale`."""
        mean, variance = predict(posterior, observation.views["sorted_belief"])
        return greedy(
            mean + scale * jnp.sqrt(variance) * Draws(key).normal(mean.shape), observation.legal
        )
