"""PPO (Schulman et al., 2017) as a dialrl agent."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

from dialrl.agents.losses import chosen, entropy
from dialrl.core import Agent, static


class Learner(NamedTuple):
    weights: dict
    optimiser: optax.OptState


def new_mlp(key, sizes):
    keys, scales = jax.random.split(key, 3), (1.0, 1.0, 0.01)
    return {
        f"layer{n}": {
            "kernel": jax.random.normal(keys[n], sizes[n : n + 2]) * scales[n] / sizes[n] ** 0.5,
            "bias": jnp.zeros(sizes[n + 1]),
        }
        for n in range(3)
    }


def mlp(weights, x):
    for n in range(3):
        x = x @ weights[f"layer{n}"]["kernel"] + weights[f"layer{n}"]["bias"]
        x = jnp.tanh(x) if n < 2 else x
    return x


class PPO(Agent):
    """The fields are the preset's keys. Changing one that is not `static` compiles nothing."""

    hidden: int = static()
    epochs: int = static()
    learning_rate: float
    discount: float
    gae_lambda: float
    clip: float
    entropy_weight: float
    extra_loss: Any = None  # dialrl sets it to replay demonstrations

    def init(self, key):
        actor, critic = jax.random.split(key)
        sizes = (*self.spec.view("belief").shape, self.hidden, self.hidden)
        weights = {
            "actor": new_mlp(actor, (*sizes, self.spec.actions)),
            "critic": new_mlp(critic, (*sizes, 1)),
        }
        return self.with_weights(None, weights)

    def weights(self, learner):
        return learner.weights

    def with_weights(self, learner, weights):
        return Learner(weights, optax.adam(self.learning_rate).init(weights))

    def logits(self, weights, views):
        return mlp(weights["actor"], views["belief"])

    def policy_weights(self, weights):
        return {"actor": weights["actor"]}

    def act(self, weights, memory, observation, key):
        log_pi = self.log_policy(self.logits(weights, observation.views), observation.legal)
        return log_pi.argmax(), memory

    def explore(self, learner, memory, observation, dialogues_seen, key):
        log_pi = self.log_policy(self.logits(learner.weights, observation.views), observation.legal)
        action = jax.random.categorical(key, log_pi)
        return action, memory, log_pi[action]  # `learn` gets the last as `fresh.extras`

    def values(self, weights, dialogues):
        """Zero after a dialogue's end, so nothing is bootstrapped from there."""
        return mlp(weights["critic"], dialogues.views["belief"])[..., 0] * dialogues.mask

    def advantages(self, values, dialogues):
        """Generalised advantage estimation, backwards over the steps."""
        following = jnp.pad(values[:, 1:], ((0, 0), (0, 1)))
        errors = dialogues.reward / self.spec.success_reward + self.discount * following - values

        def add(later, error):
            advantage = error + self.discount * self.gae_lambda * later
            return advantage, advantage

        return jax.lax.scan(add, jnp.zeros(len(errors)), errors.T, reverse=True)[1].T

    def learn(self, learner, fresh, dialogues_seen, key):
        values = self.values(learner.weights, fresh)
        advantage = self.advantages(values, fresh)

        def loss(weights):
            log_pi = self.log_policy(self.logits(weights, fresh.views), fresh.legal)
            ratio = jnp.exp(chosen(log_pi, fresh.action) - fresh.extras)
            clipped = jnp.clip(ratio, 1 - self.clip, 1 + self.clip)
            gain = jnp.minimum(ratio * advantage, clipped * advantage)
            error = self.values(weights, fresh) - (values + advantage)
            per_turn = 0.5 * error**2 - gain - self.entropy_weight * entropy(log_pi)
            return per_turn.mean(where=fresh.mask)

        def step(learner, key):
            value, gradient = jax.value_and_grad(loss)(learner.weights)
            statistics = {"loss": value}
            if self.extra_loss is not None:
                more, noted = self.extra_loss.gradient(self, learner.weights, key)
                gradient, statistics = optax.tree.add(gradient, more), statistics | noted
            change, optimiser = optax.adam(self.learning_rate).update(gradient, learner.optimiser)
            return Learner(optax.apply_updates(learner.weights, change), optimiser), statistics

        learner, statistics = jax.lax.scan(step, learner, jax.random.split(key, self.epochs))
        return learner, jax.tree.map(jnp.mean, statistics)
