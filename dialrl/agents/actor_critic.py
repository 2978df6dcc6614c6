"""A2C, A2C with experience replay, and TRACER (Su et al., 2017): one learner with switches."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float

from dialrl.agents import losses
from dialrl.agents.parts.networks import Network, dense, features_after
from dialrl.agents.parts.packing import Batch, Turns
from dialrl.agents.parts.sparse import SparseRows
from dialrl.agents.returns import discounted_sum
from dialrl.agents.softmax_agent import Model, SoftmaxAgent
from dialrl.core import Statistics, static
from dialrl.errors import UserError

Outputs = tuple[Float[Array, "turns actions"], Float[Array, "turns values"]]  # logits, critic


class Objectives(NamedTuple):
    """Each for every turn of a chunk."""

    gain: Float[Array, "turns"]  # its gradient is the policy gradient
    critic_loss: Float[Array, "turns"]
    statistics: dict[str, Array]


def _with_first_kernel(network: Network, kernel: Any) -> Network:
    return network | {"hidden0": network["hidden0"] | {"kernel": kernel}}


class SharedActorCritic(SoftmaxAgent, kw_only=True):
    """A policy and a critic on the same hidden layers, with or without a trust region."""

    entropy_weight: float
    critic_weight: float
    reduction: str = static()

    trust_region: bool = static(default=False)
    trust_bound: float = 0.0
    average_rate: float = 1.0

    def __post_init__(self) -> None:
        if not self.hidden:
            raise UserError("algo.hidden=[] will not do: an actor-critic needs a hidden layer.")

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
        gradients, sums = self._sum_over_turns(model, batch)
        turns = batch.lengths.sum()
        statistics = {name: total / turns for name, total in sums.items()}
        per_dialogue, per_turn = (1 / batch.size, 1 / turns) if self.reduction == "mean" else (1, 1)
        loss = optax.tree.scale(per_dialogue, gradients["loss"])
        if not self.trust_region:
            return loss, statistics
        ascent, active = losses.trust_region_step(
            optax.tree.scale(per_dialogue, gradients["gain"]),
            optax.tree.scale(per_turn, gradients["divergence"]),
            self.trust_bound,
        )
        statistics["trust_region_active"] = active.astype(jnp.float32)
        return optax.tree.sub(loss, ascent), statistics

    def _sum_over_turns(self, model: Model, batch: Batch) -> tuple[dict[str, Network], Statistics]:
        """The gradient of each term that is needed apart, all from one forward pass."""
        kernel = model.weights["hidden0"]["kernel"]
        above = _with_first_kernel(model.weights, None)
        average_kernel = model.average and model.average["hidden0"]["kernel"]

        def forward(weights: Network, product: Array) -> Outputs:
            shared = features_after(weights, product)
            return dense(weights["policy"], shared), dense(weights["critic"], shared)

        @jax.jit  # traced once, for both the shapes and the loop
        def of_chunk(turns: Turns) -> tuple[SparseRows, dict[str, Array], tuple]:
            beliefs = SparseRows.of(turns.views["belief"])
            product, average_product = beliefs.times((kernel, average_kernel))
            outputs, backward = jax.vjp(forward, above, product)
            average_logits = model.average and forward(model.average, average_product)[0]
            terms = jax.jacrev(self._terms, has_aux=True)
            errors, statistics = terms(outputs, average_logits, turns)
            gradients = {}
            for name in errors:
                gradients[name], errors[name] = backward(errors[name])
            return beliefs, errors, (gradients, statistics)

        def add_chunk(totals: tuple, turns: Turns) -> tuple:
            beliefs, errors, rest = of_chunk(turns)
            return beliefs.add_gradients(totals[0], errors), optax.tree.add(totals[1], rest)

        _, errors, rest = batch.zeros(of_chunk)
        nothing = dict.fromkeys(errors, jnp.zeros_like(kernel)), rest
        first, (gradients, sums) = batch.fold(add_chunk, nothing)
        return {name: _with_first_kernel(gradients[name], first[name]) for name in first}, sums

    def _terms(
        self, outputs: Outputs, average_logits: Float[Array, "turns actions"] | None, turns: Turns
    ) -> tuple[Statistics, Statistics]:
        """The terms to differentiate, and statistics, each summed over a chunk's turns."""
        logits, critic = outputs
        log_pi = self.log_policy(logits, turns.legal)
        gain, critic_loss, statistics = self.objectives(log_pi, critic, turns)
        entropy = losses.entropy(log_pi)
        loss = self.critic_weight * critic_loss - self.entropy_weight * entropy
        statistics = statistics | {"critic_loss": critic_loss, "entropy": entropy}
        if average_logits is None:
            terms = {"loss": loss - gain}
        else:
            log_average = self.log_policy(average_logits, turns.legal)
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
