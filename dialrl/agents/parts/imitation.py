"""Learning a softmax policy from demonstrations: before RL, and during it (Su et al., 2017)."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PyTree

from dialrl.agents.distributions import Action, distribution
from dialrl.agents.parts.packing import CHUNK_TURNS, locate
from dialrl.backend.draws import Draws, Key, fold
from dialrl.backend.programs import cached_jit
from dialrl.core import Agent, Dialogues, PyTreeNode, Statistics, Views, static

Fitting = tuple[PyTree, optax.OptState]  # weights, and their optimiser's state


class Labelled(NamedTuple):
    """Turns of demonstrations, laid end to end."""

    views: Views
    legal: Bool[Array, "turns actions"]
    action: Action


class Pool(NamedTuple):
    """Some dialogues of a corpus. The first `size` are real, and spare ones have no turns."""

    corpus: Labelled
    starts: Int[Array, "dialogues"]
    lengths: Int[Array, "dialogues"]
    size: Int[Array, ""]

    @classmethod
    def of(cls, dialogues: Dialogues) -> Self:
        count, steps = dialogues.mask.shape
        padded = Labelled(dialogues.views, dialogues.legal, dialogues.action)
        corpus = jax.tree.map(lambda field: jax.lax.collapse(field, 0, 2), padded)
        return cls(corpus, steps * jnp.arange(count), dialogues.mask.sum(1), jnp.int32(count))

    def draw(self, key: Key, count: int) -> "Pool":
        picks = Draws(key).below(jnp.full(count, self.size))
        return Pool(self.corpus, self.starts[picks], self.lengths[picks], jnp.int32(count))

    def mean(self, function: Callable[[Labelled, Float[Array, "turns"]], PyTree]) -> PyTree:
        """The mean over every turn, given `function`, the weighted sum over some of them."""
        turns = self.lengths.sum()

        @jax.jit  # `eval_shape` and the loop then share one trace
        def of_chunk(number: Array) -> PyTree:
            position = number * CHUNK_TURNS + jnp.arange(CHUNK_TURNS)
            dialogue, step = locate(self.lengths, jnp.minimum(position, turns - 1))
            chunk = jax.tree.map(lambda field: field[self.starts[dialogue] + step], self.corpus)
            return function(chunk, (position < turns) / turns)

        return jax.lax.fori_loop(
            0,
            -(-turns // CHUNK_TURNS),
            lambda number, total: optax.tree.add(total, of_chunk(number)),
            optax.tree.zeros_like(of_chunk.eval_shape(turns)),
        )


def fit(
    agent: Agent,
    weights: PyTree,
    turns: Labelled,
    shares: Float[Array, "turns"],
    smoothing: float = 0.0,
) -> Statistics:
    """The cross-entropy and the accuracy, which for sets is an F1, as weighted sums."""
    policy = distribution(agent, agent.logits(weights, turns.views), turns.legal)
    surprise, right = policy.imitation_loss(turns.action, smoothing), policy.agreement(turns.action)
    return {"loss": (shares * surprise).sum(), "accuracy": (shares * right).sum()}


def score(agent: Agent, weights: PyTree, pool: Pool) -> Statistics:
    """The mean cross-entropy and the accuracy, over every turn of the pool."""
    return pool.mean(lambda *chunk: fit(agent, weights, *chunk))


class SupervisedLoss(PyTreeNode):
    """The last two terms of Su et al.'s equation 8, on a fresh draw from a fixed pool."""

    pool: Pool
    weight: float
    l2_weight: float
    minibatch: int = static()
    smoothing: float = 0.0  # the share of each label that is spread over the legal actions

    def gradient(self, agent: Agent, weights: PyTree, key: Key) -> tuple[PyTree, Statistics]:
        def of_chunk(weights: PyTree, turns: Labelled, shares: Float[Array, "turns"]) -> Array:
            return fit(agent, weights, turns, shares, self.smoothing)["loss"]

        drawn = self.pool.draw(key, self.minibatch)
        loss, gradient = drawn.mean(partial(jax.value_and_grad(of_chunk), weights))
        gradient = optax.tree.scale(self.weight, gradient)
        for name, layer in agent.policy_weights(weights).items():
            gradient[name] = optax.tree.add_scale(gradient[name], 2 * self.l2_weight, layer)
        return gradient, {"demonstration_loss": loss}

    def descend(
        self,
        agent: Agent,
        optimiser: optax.GradientTransformation,
        start: Fitting,
        first: Int[ArrayLike, ""],
        steps: Int[ArrayLike, ""],
        key: Key,
    ) -> Fitting:
        """So many steps on this loss alone, numbered from `first` for their draws."""

        def step(number: Array, fitting: Fitting) -> Fitting:
            gradient, _ = self.gradient(agent, fitting[0], fold(key, number))
            change, state = optimiser.update(gradient, fitting[1])
            return optax.apply_updates(fitting[0], change), state

        return jax.lax.fori_loop(first, first + steps, step, start)


class Schedule(NamedTuple):
    """An epoch draws as many dialogues as the pool holds, or more to reach `fewest_steps`."""

    learning_rate: float
    epochs: int
    fewest_steps: int


class Choice(NamedTuple):
    """The best weights so far, by their loss on the validation part."""

    weights: PyTree
    loss: Float[Array, ""]
    epoch: Int[Array, ""]


@cached_jit
def pretrain(
    agent: Agent,
    weights: PyTree,
    loss: SupervisedLoss,
    validation: Pool,
    schedule: Schedule,
    key: Key,
) -> Choice:
    """The weights after the epoch that fits the validation part best."""
    adam = optax.adam(schedule.learning_rate)
    steps = jnp.maximum(-(-loss.pool.size // loss.minibatch), schedule.fewest_steps)

    def epoch(number: Array, carry: tuple[Fitting, Choice]) -> tuple[Fitting, Choice]:
        fitting = loss.descend(agent, adam, carry[0], number * steps, steps, key)
        latest = Choice(fitting[0], score(agent, fitting[0], validation)["loss"], number + 1)
        return fitting, optax.tree.where(latest.loss < carry[1].loss, latest, carry[1])

    untried = Choice(weights, jnp.float32(jnp.inf), jnp.int32(0))
    return jax.lax.fori_loop(0, schedule.epochs, epoch, ((weights, adam.init(weights)), untried))[1]
