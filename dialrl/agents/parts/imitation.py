"""Learning a softmax policy from demonstrations: before RL, and during it (Su et al., 2017)."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from flax import struct
from jaxtyping import Array, Bool, Float, Int, PyTree

from dialrl.agents import losses
from dialrl.agents.parts.exploration import greedy
from dialrl.agents.parts.networks import Network
from dialrl.agents.softmax_agent import SoftmaxAgent
from dialrl.backend.draws import Draws, Key, fold
from dialrl.backend.programs import cached_jit
from dialrl.core import Statistics, static

_CHUNK = 128  # turns in one matrix product


class Labelled(NamedTuple):
    """Turns of demonstrations, laid end to end."""

    belief: Float[Array, "turns features"]
    legal: Bool[Array, "turns actions"]
    action: Int[Array, "turns"]


class Pool(NamedTuple):
    """Some dialogues of a corpus. The first `size` are real, and spare ones have no turns."""

    corpus: Labelled
    starts: Int[Array, "dialogues"]
    lengths: Int[Array, "dialogues"]
    size: Int[Array, ""]

    def draw(self, key: Key, count: int) -> "Pool":
        picks = Draws(key).below(jnp.full(count, self.size))
        return Pool(self.corpus, self.starts[picks], self.lengths[picks], jnp.int32(count))

    def mean(self, function: Callable[[Labelled, Float[Array, "turns"]], PyTree]) -> PyTree:
        """The mean over every turn, given `function`, the weighted sum over some of them."""
        ends = jnp.cumsum(self.lengths)

        @jax.jit  # traced once, for both the shapes and the loop
        def of_chunk(number: Array) -> PyTree:
            position = number * _CHUNK + jnp.arange(_CHUNK)
            shares = (position < ends[-1]) / ends[-1]
            position = jnp.minimum(position, ends[-1] - 1)
            dialogue = jnp.searchsorted(ends, position, side="right")
            rows = (self.starts + self.lengths - ends)[dialogue] + position
            return function(jax.tree.map(lambda field: field[rows], self.corpus), shares)

        return jax.lax.fori_loop(
            0,
            -(-ends[-1] // _CHUNK),
            lambda number, total: optax.tree.add(total, of_chunk(number)),
            optax.tree.zeros_like(of_chunk.eval_shape(ends[-1])),
        )


def fit(
    agent: SoftmaxAgent, weights: Network, turns: Labelled, shares: Float[Array, "turns"]
) -> Statistics:
    """The cross-entropy and the accuracy, as weighted sums."""
    logits = agent.logits(weights, {"belief": turns.belief})
    surprise = -losses.chosen(agent.log_policy(logits, turns.legal), turns.action)
    right = greedy(logits, turns.legal) == turns.action
    return {"loss": (shares * surprise).sum(), "accuracy": (shares * right).sum()}


def score(agent: SoftmaxAgent, weights: Network, pool: Pool) -> Statistics:
    """The mean cross-entropy and the accuracy, over every turn of the pool."""
    return pool.mean(lambda *chunk: fit(agent, weights, *chunk))


class SupervisedLoss(struct.PyTreeNode):
    """The last two terms of Su et al.'s equation 8, on a fresh draw from a fixed pool."""

    pool: Pool
    weight: float
    l2_weight: float
    minibatch: int = static()

    def gradient(
        self, agent: SoftmaxAgent, weights: Network, key: Key
    ) -> tuple[Network, Statistics]:
        of_chunk = jax.value_and_grad(lambda at, *chunk: fit(agent, at, *chunk)["loss"])
        drawn = self.pool.draw(key, self.minibatch)
        loss, gradient = drawn.mean(lambda *chunk: of_chunk(weights, *chunk))
        gradient = optax.tree.scale(self.weight, gradient)
        for name, layer in agent.policy_weights(weights).items():
            gradient[name] = optax.tree.add_scale(gradient[name], 2 * self.l2_weight, layer)
        return gradient, {"demonstration_loss": loss}


class Schedule(NamedTuple):
    """An epoch draws as many dialogues as the pool holds, or more to reach `fewest_steps`."""

    learning_rate: float
    epochs: int
    fewest_steps: int


class Choice(NamedTuple):
    """The best weights so far, by their loss on the validation part."""

    weights: Network
    loss: Float[Array, ""]
    epoch: Int[Array, ""]


@cached_jit
def pretrain(
    agent: SoftmaxAgent,
    weights: Network,
    loss: SupervisedLoss,
    validation: Pool,
    schedule: Schedule,
    key: Key,
) -> Choice:
    adam = optax.adam(schedule.learning_rate)
    steps = jnp.maximum(-(-loss.pool.size // loss.minibatch), schedule.fewest_steps)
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
    return jax.lax.fori_loop(0, schedule.epochs, epoch, ((weights, adam.init(weights)), untried))[1]
