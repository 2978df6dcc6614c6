"""Learning a softmax policy from demonstrations: before RL, and during it (Su et al., 2017)."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from flax import struct
from jaxtyping import Array, Float, Int

from dialrl.agents import losses
from dialrl.agents.exploration import greedy
from dialrl.agents.networks import Network
from dialrl.agents.packing import Batch, Turns
from dialrl.agents.softmax_agent import SoftmaxAgent
from dialrl.core import Dialogues, Statistics, static
from dialrl.draws import Draws, Key, fold


class Pool(NamedTuple):
    """Demonstrations. Spare rows with no turn played let pools of other sizes share a shape."""

    dialogues: Dialogues
    size: Int[Array, ""]

    def draw(self, key: Key, count: int) -> Batch:
        return Batch(self.dialogues, Draws(key).below(jnp.full(count, self.size)))

    def whole(self) -> Batch:
        return Batch(self.dialogues, jnp.arange(len(self.dialogues.action)))


def fit(agent: SoftmaxAgent, weights: Network, turns: Turns) -> Statistics:
    """The cross-entropy and the number of right choices, summed over a chunk's turns."""
    logits = agent.logits(weights, turns.views)
    surprise = -losses.chosen(agent.log_policy(logits, turns.legal), turns.action)
    right = (greedy(logits, turns.legal) == turns.action).astype(jnp.float32)
    return {"loss": turns.timeline.total(surprise), "accuracy": turns.timeline.total(right)}


@jax.jit
def score(agent: SoftmaxAgent, weights: Network, pool: Pool) -> Statistics:
    """The mean cross-entropy and the accuracy, over every turn of the pool."""
    batch = pool.whole()
    totals = batch.sum(lambda turns: fit(agent, weights, turns))
    return optax.tree.scale(1 / batch.lengths.sum(), totals)


class SupervisedLoss(struct.PyTreeNode):
    """The last two terms of Su et al.'s equation 8, on a fresh draw from a fixed pool."""

    pool: Pool
    weight: float
    l2_weight: float
    minibatch: int = static()

    def gradient(
        self, agent: SoftmaxAgent, weights: Network, key: Key
    ) -> tuple[Network, Statistics]:
        batch = self.pool.draw(key, self.minibatch)
        total, gradient = batch.sum(
            lambda turns: jax.value_and_grad(lambda at: fit(agent, at, turns)["loss"])(weights)
        )
        turns = batch.lengths.sum()
        gradient = optax.tree.scale(self.weight / turns, gradient)
        for layer in agent.policy_weights(weights):
            gradient[layer] = optax.tree.add_scale(
                gradient[layer], 2 * self.l2_weight, weights[layer]
            )
        return gradient, {"demonstration_loss": total / turns}


class Choice(NamedTuple):
    """The best weights so far, by their loss on the validation part."""

    weights: Network
    loss: Float[Array, ""]
    epoch: Int[Array, ""]


@jax.jit
def pretrain(
    agent: SoftmaxAgent,
    weights: Network,
    loss: SupervisedLoss,
    validation: Pool,
    learning_rate: float,
    epochs: int,
    key: Key,
) -> Choice:
    """An epoch draws as many dialogues as the pool holds."""
    adam = optax.adam(learning_rate)
    steps = -(-loss.pool.size // loss.minibatch)
    Fitting = tuple[Network, optax.OptState]

    def step(number: Array, fitting: Fitting) -> Fitting:
        gradient, _ = loss.gradient(agent, fitting[0], fold(key, number))
        change, optimiser = adam.update(gradient, fitting[1])
        return optax.apply_updates(fitting[0], change), optimiser

    def epoch(number: Array, carry: tuple[Fitting, Choice]) -> tuple[Fitting, Choice]:
        fitting = jax.lax.fori_loop(number * steps, (number + 1) * steps, step, carry[0])
        latest = Choice(fitting[0], score(agent, fitting[0], validation)["loss"], number + 1)
        return fitting, optax.tree.where(latest.loss < carry[1].loss, latest, carry[1])

    untried = Choice(weights, jnp.float32(jnp.inf), jnp.int32(0))
    return jax.lax.fori_loop(0, epochs, epoch, ((weights, adam.init(weights)), untried))[1]
