"""DRQN (Hausknecht and Stone, 2015): Q-learning on the hidden state of a recurrent tracker."""

import math
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int

from dialrl.agents import losses
from dialrl.agents.parts import sizes
from dialrl.agents.parts.exploration import annealed, epsilon_greedy, greedy
from dialrl.agents.parts.networks import Network, dense, duelling, new_layer
from dialrl.agents.parts.recurrent import VIEWS, Memory, Tracker
from dialrl.agents.parts.replay import Span, TurnReplay, Windows, draw_spans, read_windows
from dialrl.backend.draws import Draws, Key
from dialrl.core import Agent, Dialogues, Observation, Statistics, Views, static

Hidden = Float[Array, "steps batch units"]

TRACKER_LAYERS = ("input", "recurrent")
Q_LAYERS = (*TRACKER_LAYERS, "q", "value")


class Objective(NamedTuple):
    """A loss, and the rate at which its own optimiser trains each of some layers."""

    loss: Callable[[Network, Memory, Windows, Array], Float[Array, ""]]
    rates: dict[str, float]

    def share(self, weights: Network) -> Network:
        return {name: layer for name, layer in weights.items() if name in self.rates}

    def apply_gradient(
        self, weights: Network, direction: Network, rate_share: Float[Array, ""]
    ) -> Network:
        return weights | {
            name: optax.tree.add_scale(weights[name], -rate_share * self.rates[name], layer)
            for name, layer in direction.items()
        }


class Learner(NamedTuple):
    """All that training carries."""

    weights: Network
    optimisers: dict[str, optax.OptState]
    target: Network
    replay: TurnReplay
    states: Memory | None  # before each turn of the replay, as they were when it was played


class DRQN(Agent, kw_only=True):
    """It reads only the latest exchange. conf/algo/drqn.yaml has its keys."""

    tracker: str = static()
    units: int = static()
    count_scale: float
    double: bool = static()
    duelling: bool = static()
    loss: str = static()
    learning_rate: float
    rate_end: float
    rate_dialogues: int
    gradient_clip: float
    discount: float
    normalise_rewards: bool = static()
    hidden_l1: float
    target_rate: float
    target_every: int
    replay: int = static()
    recency: float
    minibatch: int = static()
    window: int = static()
    burn_in: int | None = static()
    stored_states: bool = static()
    updates: int = static()
    rule_dialogues: int = static()
    epsilon_start: float
    epsilon_end: float
    epsilon_dialogues: int

    @property
    def layer(self) -> Tracker:
        """The recurrent layer. Database counts are scaled, or they drown the rest of a turn."""
        turn = self.spec.view("turn")
        is_count = np.zeros(turn.shape, bool)
        for name, start, stop in turn.blocks:
            is_count[start:stop] = name in turn.counts
        return Tracker(self.tracker, self.units, jnp.where(is_count, self.count_scale, 1.0))

    @property
    def views(self) -> tuple[str, ...]:
        return VIEWS[self.tracker]

    @property
    def warm_start_dialogues(self) -> int:
        return self.rule_dialogues

    @property
    def objectives(self) -> dict[str, Objective]:
        """Each update takes one step on each, in this order, on the same windows."""
        return {"td_loss": Objective(self.td_loss, dict.fromkeys(Q_LAYERS, self.learning_rate))}

    def new_weights(self, draws: Draws) -> Network:
        inputs = sum(self.spec.view(name).shape[0] for name in self.layer.views)
        heads = {"q": self.spec.actions} | ({"value": 1} if self.duelling else {})
        return self.layer.new_weights(draws, inputs) | {
            name: new_layer(draws, self.units, outputs, scale=0.1)
            for name, outputs in heads.items()
        }

    def q_values(
        self, weights: Network, hidden: Float[Array, "*turns units"]
    ) -> Float[Array, "*turns actions"]:
        q = dense(weights["q"], hidden)
        return duelling(dense(weights["value"], hidden), q) if self.duelling else q

    def check(self) -> None:
        turn, width = sizes.turn(self.spec, self.views), 4 * self.units
        steps = self.spec.max_steps
        sizes.check_memory(
            units=sizes.network((turn + self.units, width)),
            replay=self.replay * (turn + 2 * self.units * self.stored_states),
            minibatch=self.minibatch * steps * (4 * width + 2 * self.updates),
            rule_dialogues=self.rule_dialogues * steps * (turn + width * self.stored_states),
        )

    def init(self, key: Key) -> Learner:
        capacity = max(self.replay, 2 * self.spec.max_steps)  # always one whole dialogue
        replay = TurnReplay.empty(self.spec, self.views, capacity)
        states = self.layer.blank(capacity) if self.stored_states else None
        return self.with_weights(Learner({}, {}, {}, replay, states), self.new_weights(Draws(key)))

    def warm_start(self, learner: Learner, dialogues: Dialogues, key: Key) -> Learner:
        return self._store(learner, dialogues)

    def weights(self, learner: Learner) -> Network:
        return learner.weights

    def with_weights(self, learner: Learner, weights: Network) -> Learner:
        optimisers = {
            name: self._adam.init(objective.share(weights))
            for name, objective in self.objectives.items()
        }
        target = jax.tree.map(jnp.copy, _q_network(weights))
        return learner._replace(weights=weights, optimisers=optimisers, target=target)

    def blank_memory(self) -> Memory:
        return self.layer.blank()

    def act(
        self, weights: Network, memory: Memory, observation: Observation, key: Key
    ) -> tuple[Int[Array, ""], Memory]:
        q, memory = self._step(weights, memory, observation.views)
        return greedy(q, observation.legal), memory

    def action_values(
        self, weights: Network, memory: Memory, observation: Observation
    ) -> dict[str, Float[Array, "actions"]]:
        return {"Q": self._step(weights, memory, observation.views)[0]}

    def explore(
        self,
        learner: Learner,
        memory: Memory,
        observation: Observation,
        dialogues_seen: Int[Array, ""],
        key: Key,
    ) -> tuple[Int[Array, ""], Memory, None]:
        q, memory = self._step(learner.weights, memory, observation.views)
        epsilon = annealed(
            self.epsilon_start, self.epsilon_end, self.epsilon_dialogues, dialogues_seen
        )
        return Draws(key).weighted(epsilon_greedy(q, observation.legal, epsilon)), memory, None

    def learn(
        self, learner: Learner, fresh: Dialogues, dialogues_seen: Int[Array, ""], key: Key
    ) -> tuple[Learner, Statistics]:
        learner = self._store(learner, fresh)
        shape = (self.updates, self.minibatch)
        spans = draw_spans(
            learner.replay, key, math.prod(shape), self._steps, self.spec.max_steps, self.recency
        )
        spans = jax.tree.map(lambda field: field.reshape(shape), spans)
        rate_each_update = jnp.where(self.target_every == 0, self.target_rate, 0)
        rate_share = annealed(1.0, self.rate_end, self.rate_dialogues, dialogues_seen)

        def update(carry: tuple, span: Span) -> tuple[tuple, Statistics]:
            weights, optimisers, target = carry
            batch = read_windows(learner.replay, span, self._steps)
            next_q_target = self.next_q_target(target, learner, span, batch)
            memory = self.memory_at(weights, learner, span)
            statistics, optimisers = {}, dict(optimisers)
            for name, objective in self.objectives.items():
                statistics[name], gradient = jax.value_and_grad(objective.loss)(
                    objective.share(weights), memory, batch, next_q_target
                )
                direction, optimisers[name] = self._adam.update(gradient, optimisers[name])
                weights = objective.apply_gradient(weights, direction, rate_share)
            target = optax.incremental_update(_q_network(weights), target, rate_each_update)
            return (weights, optimisers, target), statistics

        (weights, optimisers, target), statistics = jax.lax.scan(update, learner[:3], spans)
        epoch_over = (self.target_every > 0) & (
            dialogues_seen % jnp.maximum(self.target_every, 1) < self.update_every
        )
        target = optax.incremental_update(
            _q_network(weights), target, epoch_over * self.target_rate
        )
        learner = learner._replace(weights=weights, optimisers=optimisers, target=target)
        return learner, jax.tree.map(jnp.mean, statistics)

    def memory_at(self, weights: Network, learner: Learner, span: Span) -> Memory:
        """The memory with which each window begins: burnt in from zero or from a stored state."""
        longest = self.spec.max_steps - self._steps
        longest = longest if self.burn_in is None else min(self.burn_in, longest)
        lengths = jnp.minimum(span.earlier, longest)
        first = (span.start - lengths) % learner.replay.capacity
        if learner.states is None:
            memory = self.layer.blank(len(first))
        else:
            memory = jax.tree.map(lambda stored: stored[first], learner.states)
        ring = learner.replay.turns.views
        return self.layer.burn_in(weights, memory, ring, first, lengths, longest)

    def hidden_states(self, weights: Network, memory: Memory, batch: Windows) -> Hidden:
        """The hidden state after each step of the batch's views."""
        return self.layer.unroll(weights, memory, batch.views)["hidden"]

    def next_q_target(
        self, target: Network, learner: Learner, span: Span, batch: Windows
    ) -> Float[Array, "steps batch actions"]:
        """The target network follows each dialogue with its own tracker."""
        hidden = self.hidden_states(target, self.memory_at(target, learner, span), batch)
        return self.q_values(target, hidden[1:])

    def td_loss(
        self, weights: Network, memory: Memory, batch: Windows, next_q_target: Array
    ) -> Float[Array, ""]:
        now = jax.tree.map(lambda view: view[:-1], batch.views)
        memories = self.layer.unroll(weights, memory, now)
        q, next_q = self.q_values(weights, memories["hidden"]), next_q_target
        if self.double:  # the turn after the window only picks an action, so it has no gradient
            views, memory = jax.tree.map(lambda steps: steps[-1], (batch.views, memories))
            after = self._step(*jax.lax.stop_gradient((weights, memory, views)))[0]
            next_q = jnp.concatenate([q[1:], after[None]])
        wanted = losses.double_q_target(
            next_q,
            next_q_target,
            next_legal=batch.next_legal,
            reward=batch.reward / (self.spec.success_reward if self.normalise_rewards else 1),
            discount=jnp.where(batch.last, 0, self.discount),
        )
        error = wanted - losses.chosen(q, batch.action)
        sparsity = self.hidden_l1 * jnp.abs(memories["hidden"]).sum(-1)
        return losses.mean_where(batch.mask, losses.td_loss(error, self.loss) + sparsity)

    @property
    def _steps(self) -> int:
        return min(self.window, self.spec.max_steps)

    @property
    def _adam(self) -> optax.GradientTransformation:
        return optax.chain(optax.clip(self.gradient_clip), optax.scale_by_adam())

    def _step(self, weights: Network, memory: Memory, views: Views) -> tuple[Array, Memory]:
        """Q and the memory after one more turn."""
        memory = self.layer.advance(weights, memory, self.layer.drive(weights, views))
        return self.q_values(weights, memory["hidden"]), memory

    def _store(self, learner: Learner, fresh: Dialogues) -> Learner:
        """Add `fresh` to the replay. Its stored states are computed with the present weights."""
        states = learner.states
        if states is not None:
            by_step = jax.tree.map(lambda view: view.swapaxes(0, 1), fresh.views)
            after = self.layer.unroll(learner.weights, self.layer.blank(len(fresh.action)), by_step)
            places = learner.replay.places(fresh).reshape(fresh.action.shape).T
            states = {
                part: states[part].at[places].set(jnp.roll(new, 1, 0).at[0].set(0), mode="drop")
                for part, new in after.items()
            }
        return learner._replace(replay=learner.replay.add(fresh), states=states)


def _q_network(weights: Network) -> Network:
    return {name: layer for name, layer in weights.items() if name in Q_LAYERS}
