"""Off-policy learning from logged turns alone. See docs/reference/serve.md.

An agent's own update relies on trying what it comes to prefer, which logs cannot do, and a network
on the whole belief learns a few thousand turns by heart. So a small critic learns how the agent's
Q must change, by conservative Q-learning, and the agent is then fitted to that critic.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float, Int, PyTree

from dialrl.agents import losses
from dialrl.agents.parts import slotq_network
from dialrl.backend.draws import Draws, Key, seed_key
from dialrl.backend.programs import cached_jit
from dialrl.core import Agent, Observation, PyTreeNode, Spec, static

CRITIC_VIEWS = ("slots", "dialogue")

_MINIBATCH, _MINIBATCHES = 64, 16  # a call takes this much, so that no shape depends on the logs
_AVERAGE_RATE = 0.005  # of the weights that give the targets, and that are kept
# Values, gaps and temperatures are in successes.
_TEMPERATURE, _CAUTION_TEMPERATURE = 0.02, 0.05
_GAP, _WIDEST_GAP = 0.5, 0.3  # as in slotq
_RESCALING = 20.0  # so that the critic can discount the agent's Q as fast as its network learns
_VALUE_WEIGHT = 0.01  # beside the agent's policy, which matters more

PerTurn = Float[np.ndarray, "turns"]
Scores = Float[Array, "*turns actions"]
Choices = Bool[Array, "*turns actions"]


class Settings(NamedTuple):
    """conf/train.yaml explains them."""

    epochs: int
    learning_rate: float
    discount: float
    trace_decay: float
    caution: float


class LoggedTurns(NamedTuple):
    """Dialogues laid end to end, in NumPy."""

    observation: Observation
    action: Int[np.ndarray, "turns"]
    probability: PerTurn  # with which the served policy took it
    reward: PerTurn  # in successes
    left: Int[np.ndarray, "turns"]  # turns of its dialogue after this one
    is_cut: Bool[np.ndarray, "turns"]  # a last turn whose outcome is unknown

    def first(self, count: int) -> "LoggedTurns":
        return jax.tree.map(lambda column: column[:count], self)


def fit(
    agent: Agent, weights: PyTree, turns: LoggedTurns, settings: Settings, seed: int
) -> tuple[PyTree, float]:
    """The new weights, and the critic's last loss. Few turns make few steps, and little change."""
    random, views = np.random.default_rng(seed), turns.observation.views
    own = turns.observation._replace(views={name: views[name] for name in agent.views})
    student = _Student(agent.replace(spec=agent.spec.only(agent.views)))
    first_q, choices = _all_q(student, weights, own)

    critic = _Critic(settings.caution, agent.spec.only(CRITIC_VIEWS))
    seen = Observation({"first_q": first_q} | {name: views[name] for name in CRITIC_VIEWS}, choices)
    state, q = _State.of(_new_critic(critic, seed_key(seed))), first_q
    for _ in range(settings.epochs):
        examples = seen, turns.action, _targets(turns, q, choices, settings)
        rows = random.permutation(np.flatnonzero(~turns.is_cut))
        state, loss = _epoch(critic, state, examples, rows, settings.learning_rate)
        q, _ = _all_q(critic, state.average, seen)

    state = _State.of(weights)
    for _ in range(settings.epochs):
        rows = random.permutation(len(q))
        state, _ = _epoch(student, state, (own, q), rows, settings.learning_rate)
    return state.average, loss


def retrace_targets(
    turns: LoggedTurns, q: np.ndarray, pi: np.ndarray, discount: float, trace_decay: float
) -> PerTurn:
    """Munos et al. (2016). A cut turn has none, and lends only its value to the turn before."""
    taken = np.arange(len(q)), turns.action
    value, q_taken, targets = (pi * q).sum(1), q[taken], turns.reward.copy()
    trace = trace_decay * np.minimum(1, pi[taken] / turns.probability) * ~turns.is_cut
    for left in range(1, turns.left.max() + 1):
        after = np.flatnonzero(turns.left == left) + 1
        correction = trace[after] * (targets[after] - q_taken[after])
        targets[after - 1] += discount * (value[after] + correction)
    return targets


def _targets(turns: LoggedTurns, q: np.ndarray, choices: np.ndarray, settings: Settings) -> PerTurn:
    """For a softmax over Q. Advantage learning widens the gaps, which noise would hide."""
    scores = np.where(choices, q, -np.inf)
    pi = np.exp((scores - scores.max(1, keepdims=True)) / _TEMPERATURE)
    pi /= pi.sum(1, keepdims=True)
    shortfall = np.clip((pi * q).sum(1) - q[np.arange(len(q)), turns.action], 0, _WIDEST_GAP)
    return retrace_targets(turns, q, pi, settings.discount, settings.trace_decay) - _GAP * shortfall


def cautious_loss(
    q: Scores, choices: Choices, action: Int[Array, "*turns"], target: Array, caution: float
) -> Float[Array, "*turns"]:
    """The TD error, and a penalty on actions valued above the logged one (Kumar et al., 2020)."""
    taken, is_taken = losses.chosen(q, action), action[..., None] == jnp.arange(q.shape[-1])
    best = jax.nn.logsumexp(q / _CAUTION_TEMPERATURE, -1, where=choices | is_taken)
    return optax.l2_loss(taken, target) + caution * (_CAUTION_TEMPERATURE * best - taken)


class _Critic(PyTreeNode):
    """The agent's first Q, rescaled, plus slotq's network on features that name no value."""

    caution: float
    spec: Spec = static()

    def q(self, weights: PyTree, observation: Observation) -> tuple[Scores, Choices]:
        views, choices = observation
        value = jnp.max(views["first_q"], -1, keepdims=True, where=choices, initial=-jnp.inf)
        of_value, of_gaps = 1 + _RESCALING * weights["scales"]
        change = slotq_network.q_values(weights["network"], self.spec, views, 0.35, 0.75)
        return of_value * value + of_gaps * (views["first_q"] - value) + change, choices

    def loss(
        self, weights: PyTree, observation: Observation, action: Array, target: Array
    ) -> Array:
        return cautious_loss(*self.q(weights, observation), action, target, self.caution)


@cached_jit
def _new_critic(critic: _Critic, key: Key) -> PyTree:
    """It starts by changing nothing."""
    network = slotq_network.new_weights(Draws(key), critic.spec, 32, 64)
    network |= {head: optax.tree.zeros_like(network[head]) for head in slotq_network.HEADS}
    return {"network": network, "scales": jnp.zeros(2)}


class _Student(PyTreeNode):
    """An agent that learns to choose as the critic would, and to value a state as it does."""

    agent: Agent

    def q(self, weights: PyTree, observation: Observation) -> tuple[Scores, Choices]:
        q, choices = self.agent.offline_q(weights, observation)
        return q, jnp.where(choices.any(-1, keepdims=True), choices, observation.legal)

    def loss(self, weights: PyTree, observation: Observation, wanted: Scores) -> Array:
        q, choices = self.q(weights, observation)
        policies = (losses.log_policy(each / _TEMPERATURE, choices) for each in (wanted, q))
        offset = jnp.mean(q - wanted, -1, where=choices)
        return _TEMPERATURE**2 * losses.divergence(*policies) + _VALUE_WEIGHT * offset**2


class _State(NamedTuple):
    weights: PyTree
    optimiser: optax.OptState
    average: PyTree

    @classmethod
    def of(cls, weights: PyTree) -> "_State":
        zeros: Any = jax.tree.map(np.zeros_like, weights)
        return cls(weights, optax.ScaleByAdamState(np.int32(0), zeros, zeros), weights)


def _in_calls(columns: PyTree, rows: np.ndarray, *shape: int) -> Any:
    """These rows of the columns, a call's worth at a time. The last call is filled up."""
    for some in np.resize(rows, (math.ceil(len(rows) / math.prod(shape)), *shape)):
        yield jax.tree.map(partial(np.take, indices=some, axis=0), columns)


def _all_q(model: _Critic | _Student, weights: PyTree, observation: Observation) -> list[Any]:
    rows = np.arange(len(observation.legal))
    parts = (
        _q(model, weights, some) for some in _in_calls(observation, rows, _MINIBATCH * _MINIBATCHES)
    )
    return [np.concatenate(column)[rows] for column in zip(*parts, strict=True)]


@cached_jit
def _q(
    model: _Critic | _Student, weights: PyTree, observation: Observation
) -> tuple[Scores, Choices]:
    return model.q(weights, observation)


def _epoch(
    model: _Critic | _Student, state: _State, examples: tuple, rows: np.ndarray, rate: float
) -> tuple[_State, float]:
    steps, total = math.ceil(len(rows) / _MINIBATCH), 0.0
    for call, batches in enumerate(_in_calls(examples, rows, _MINIBATCHES, _MINIBATCH)):
        count = min(_MINIBATCHES, steps - call * _MINIBATCHES)
        state, loss = _descend(model, state, batches, count, rate)
        total += float(loss)
    return state, total / steps


@cached_jit
def _descend(
    model: Any, state: _State, batches: tuple, count: int, rate: float
) -> tuple[_State, Array]:
    def step(index: Int[Array, ""], carry: tuple[_State, Array]) -> tuple[_State, Array]:
        (weights, optimiser, average), total = carry
        batch = jax.tree.map(lambda column: column[index], batches)
        loss, gradient = jax.value_and_grad(lambda w: model.loss(w, *batch).mean())(weights)
        direction, optimiser = optax.scale_by_adam().update(gradient, optimiser)
        weights = optax.tree.add_scale(weights, -rate, direction)
        average = optax.incremental_update(weights, average, _AVERAGE_RATE)
        return _State(weights, optimiser, average), total + loss

    return jax.lax.fori_loop(0, count, step, (state, jnp.float32(0)))
