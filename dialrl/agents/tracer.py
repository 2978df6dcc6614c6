"""TRACER: the trust-region actor-critic with experience replay of Su et al. (2017).

The numbers of the equations are the paper's.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float

from dialrl.agents import losses
from dialrl.agents.actor_critic import ActorCritic
from dialrl.agents.distributions import Distribution, distribution
from dialrl.agents.losses import PerTurn, Scores
from dialrl.agents.parts.networks import Network
from dialrl.agents.parts.packing import Batch, Turns
from dialrl.agents.parts.sparse import Outputs, Terms
from dialrl.agents.returns import discounted_sum, lambda_return, td_errors
from dialrl.agents.softmax_agent import Model
from dialrl.core import Observation, Statistics, static

_TEMPERATURE = 0.02  # of `offline_q`, in successes


class Objectives(NamedTuple):
    """What an actor-critic wants of each turn."""

    gain: PerTurn  # its gradient is the policy gradient
    critic_loss: PerTurn
    statistics: dict[str, Array]


class TRACER(ActorCritic, kw_only=True):
    """A policy and a critic V on the same hidden layers. conf/algo/tracer.yaml has its keys."""

    reduction: str = static()
    gae_lambda: float = 0.0
    critic_lambda: float | None = None

    trust_region: bool = static()
    trust_bound: float
    average_rate: float

    def objectives(
        self, policy: Distribution, critic: Float[Array, "turns _"], turns: Turns
    ) -> Objectives:
        timeline, reward, value = turns.timeline, self.scaled(turns.reward), critic[:, 0]
        rho, statistics = self.importance(policy, turns)
        td_error = td_errors(reward, value, timeline, self.discount)
        advantage = discounted_sum(td_error, timeline, self.discount * self.gae_lambda, rho.onward)
        gain = rho.step * advantage * policy.log_prob(turns.action)  # equation 5
        if self.critic_lambda is None:
            returns = discounted_sum(reward, timeline, self.discount, rho.onward)  # equation 4
            return Objectives(gain, rho.prefix * (returns - value) ** 2, statistics)  # equation 3
        decay = self.discount * self.critic_lambda
        returns = lambda_return(value, td_error, timeline, decay, rho.onward)
        return Objectives(gain, rho.step * (returns - value) ** 2, statistics)

    def terms(self, now: Outputs, average: Outputs | None, turns: Turns) -> tuple[Terms, Terms]:
        """Each turn's terms whose gradients are needed apart, and its statistics."""
        policy = distribution(self, now["policy"], turns.legal)
        gain, critic_loss, statistics = self.objectives(policy, now["critic"], turns)
        loss, more = self.other_losses(policy, critic_loss)
        statistics = statistics | more
        if average is None:
            return {"loss": loss - gain}, statistics
        divergence = distribution(self, average["policy"], turns.legal).divergence(policy)
        terms = {"loss": loss, "gain": gain, "divergence": divergence}
        return terms, statistics | {"divergence": divergence}

    def gradient(self, model: Model, batch: Batch) -> tuple[Network, Statistics]:
        """Only the policy gradient passes through the trust region."""
        gradients, statistics = self.summed_gradients(model, batch)
        turns = batch.lengths.sum()
        per_dialogue, per_turn = (1 / batch.size, 1 / turns) if self.reduction == "mean" else (1, 1)
        loss = optax.tree.scale(per_dialogue, gradients["loss"])
        if not self.trust_region:
            return loss, statistics
        g = optax.tree.scale(per_dialogue, gradients["gain"])
        k = optax.tree.scale(per_turn, gradients["divergence"])
        z, active = losses.trust_region_step(g, k, self.trust_bound)  # equation 6
        statistics["trust_region_active"] = active.astype(jnp.float32)
        return optax.tree.sub(loss, z), statistics

    def step(self, model: Model, gradient: Network) -> Model:
        """After the optimiser's step, the average policy moves towards the new weights."""
        model = super().step(model, gradient)
        if model.average is None:
            return model
        average = optax.incremental_update(model.weights, model.average, self.average_rate)
        return model._replace(average=average)

    def new_model(self, weights: Network) -> Model:
        average = jax.tree.map(jnp.copy, weights) if self.trust_region else None
        return super().new_model(weights)._replace(average=average)

    def offline_q(self, weights: Network, observation: Observation) -> tuple[Scores, Array]:
        """A policy with an entropy bonus implies Q = V + temperature * log pi."""
        now, legal = self.outputs(weights, observation.views), observation.legal
        log_pi = losses.log_policy(now["policy"], legal)
        critic = now["critic"]  # V, or in a subclass Q
        value = (jax.lax.stop_gradient(jnp.exp(log_pi)) * critic).sum(-1, keepdims=True)
        scale = 1 if self.normalise_rewards else self.spec.success_reward
        return value / scale + _TEMPERATURE * jnp.where(legal, log_pi, 0), legal
