"""A2C, A2C with experience replay, and TRACER (Su et al., 2017): one learner with switches."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float

from dialrl.agents import losses
from dialrl.agents.networks import Network, dense, features
from dialrl.agents.packing import Batch, Turns
from dialrl.agents.returns import discounted_sum
from dialrl.agents.softmax_agent import Model, SoftmaxAgent
from dialrl.core import Statistics, static

Outputs = tuple[Float[Array, "turns actions"], Float[Array, "turns values"]]  # logits, critic


class Objectives(NamedTuple):
    """Each for every turn of a chunk."""

    gain: Float[Array, "turns"]  # its gradient is the policy gradient
    critic_loss: Float[Array, "turns"]
    statistics: dict[str, Array]


class SharedActorCritic(SoftmaxAgent, kw_only=True):
    """A policy and a critic on the same hidden layers, with or without a trust region."""

    entropy_weight: float
    critic_weight: float
    reduction: str = static()

    trust_region: bool = static(default=False)
    trust_bound: float = 0.0
    average_rate: float = 1.0

    def objectives(
        self, log_pi: Float[Array, "turns actions"], critic: Float[Array, "turns _"], turns: Turns
    ) -> Objectives:
        raise NotImplementedError

    def new_model(self, weights: Network) -> Model:
        average = jax.tree.map(jnp.copy, weights) if self.trust_region else None
        return super().new_model(weights)._replace(average=average)

    def step(self, model: Model, gradient: Network) -> Model:
        model = super().step(model, gradient)
        if model.average is None:
            return model
        average = optax.incremental_update(model.weights, model.average, self.average_rate)
        return model._replace(average=average)

    def gradient(self, model: Model, batch: Batch) -> tuple[Network, Statistics]:
        """Only the policy gradient passes through the trust region."""
        gradients, sums = batch.sum(lambda turns: self._chunk_gradients(model, turns))
        turns = batch.lengths.sum()
        statistics = {name: total / turns for name, total in sums.items()}
        per_dialogue, per_turn = (1 / batch.size, 1 / turns) if self.reduction == "mean" else (1, 1)
        loss = optax.tree.scale(per_dialogue, gradients["loss"])
        if not self.trust_region:
            return loss, statistics
        ascent, active = losses.project(
            optax.tree.scale(per_dialogue, gradients["gain"]),
            optax.tree.scale(per_turn, gradients["divergence"]),
            self.trust_bound,
        )
        statistics["trust_region_active"] = active.astype(jnp.float32)
        return optax.tree.sub(loss, ascent), statistics

    def _chunk_gradients(self, model: Model, turns: Turns) -> tuple[dict[str, Network], Statistics]:
        """The gradient of each term that is needed apart, all from one forward pass."""

        def forward(weights: Network) -> Outputs:
            shared = features(weights, turns.views["belief"])
            return dense(weights["policy"], shared), dense(weights["critic"], shared)

        outputs, backward = jax.vjp(forward, model.weights)
        terms = jax.jacrev(self._terms, has_aux=True)
        errors, statistics = terms(outputs, model.average, turns)
        return {name: backward(error)[0] for name, error in errors.items()}, statistics

    def _terms(
        self, outputs: Outputs, average: Network | None, turns: Turns
    ) -> tuple[Statistics, Statistics]:
        """The terms to differentiate, and statistics, each summed over a chunk's turns."""
        logits, critic = outputs
        log_pi = self.log_policy(logits, turns.legal)
        gain, critic_loss, statistics = self.objectives(log_pi, critic, turns)
        entropy = losses.entropy(log_pi)
        loss = self.critic_weight * critic_loss - self.entropy_weight * entropy
        statistics = statistics | {"critic_loss": critic_loss, "entropy": entropy}
        if average is None:
            terms = {"loss": loss - gain}
        else:
            log_average = self.log_policy(self.logits(average, turns.views), turns.legal)
            statistics["divergence"] = losses.divergence(log_average, log_pi)
            terms = {"loss": loss, "gain": gain, "divergence": statistics["divergence"]}
        return jax.tree.map(turns.timeline.total, (terms, statistics))


class ActorCritic(SharedActorCritic, kw_only=True):
    """The critic is V, fitted to off-policy Monte-Carlo returns."""

    gae_lambda: float

    def heads(self) -> dict[str, int]:
        return {"policy": self.spec.actions, "critic": 1}

    def objectives(
        self, log_pi: Float[Array, "turns actions"], critic: Float[Array, "turns 1"], turns: Turns
    ) -> Objectives:
        """Equations 3 to 5 of Su et al."""
        timeline, reward, value = turns.timeline, self.scaled(turns.reward), critic[:, 0]
        weights, statistics = self.weigh(log_pi, turns)
        returns = discounted_sum(reward, timeline, self.discount, weights.onward)
        td_error = jax.lax.stop_gradient(reward + self.discount * timeline.following(value) - value)
        decay = self.discount * self.gae_lambda
        advantage = discounted_sum(td_error, timeline, decay, weights.onward)
        return Objectives(
            gain=weights.step * advantage * losses.chosen(log_pi, turns.action),
            critic_loss=weights.prefix * (returns - value) ** 2,
            statistics=statistics,
        )
