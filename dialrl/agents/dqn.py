"""DQN (Mnih et al., 2015), with double targets, a duelling head and priorities as switches."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float, Int

from dialrl.agents import losses
from dialrl.agents.parts import sizes
from dialrl.agents.parts.exploration import annealed, epsilon_greedy, greedy
from dialrl.agents.parts.networks import Network, clipped, dense, duelling, features, new_network
from dialrl.agents.parts.replay import Transitions, TurnReplay
from dialrl.backend.draws import Draws, Key, fold
from dialrl.core import Agent, Dialogues, Observation, Statistics, Views, static

_LEAST_PRIORITY = 1e-3  # so that a turn with no error is still replayed now and then
_TCBOT_RMSPROP = partial(optax.rmsprop, decay=0.999, eps=1e-8)


class Learner(NamedTuple):
    """All that training carries."""

    weights: Network
    optimiser: optax.OptState
    target: Network
    replay: TurnReplay
    priorities: Float[Array, "capacity"] | None
    best_success: Float[Array, ""]  # of any round, for the flush
    refilling: Bool[Array, ""]  # the round before this one flushed the replay


class DQN(Agent, kw_only=True):
    """conf/algo/dqn.yaml has its keys. For another network, override `new_weights`, `q_values`."""

    hidden: tuple[int, ...] = static()
    initialiser: str = static()
    head_scale: float
    learning_rate: float
    max_gradient_norm: float = static()
    discount: float
    normalise_rewards: bool = static()
    epsilon_start: float
    epsilon_end: float
    epsilon_dialogues: int

    double: bool = static()
    duelling: bool = static()
    loss: str = static()
    optimiser: str = static()
    weight_decay: float
    target_rate: float
    replay: int = static()
    minibatch: int = static()
    warm_up: int
    updates: int
    update_unit: str = static()
    prioritised: bool = static()
    priority_exponent: float
    correction_start: float
    rule_dialogues: int = static()
    flush: bool = static()
    flush_success: float

    def new_weights(self, key: Key) -> Network:
        heads = {"q": self.spec.actions} | ({"value": 1} if self.duelling else {})
        layers = (*self.spec.view("belief").shape, *self.hidden)
        return new_network(Draws(key), layers, heads, self.initialiser, self.head_scale)

    def q_values(self, weights: Network, views: Views) -> Float[Array, "*turns actions"]:
        shared = features(weights, views["belief"])
        q = dense(weights["q"], shared)
        return duelling(dense(weights["value"], shared), q) if self.duelling else q

    def new_optimiser(self) -> optax.GradientTransformation:
        make = _TCBOT_RMSPROP if self.optimiser == "rmsprop" else optax.adam
        return clipped(make(self.learning_rate), self.max_gradient_norm)

    def check(self) -> None:
        turn = sizes.turn(self.spec, self.views)
        sizes.check_memory(
            hidden=sizes.network((turn, *self.hidden, self.spec.actions)),
            replay=self.replay * turn,
            minibatch=self.minibatch * 2 * (turn + sum(self.hidden)),
            rule_dialogues=self.rule_dialogues * self.spec.max_steps * turn,
        )

    @property
    def warm_start_dialogues(self) -> int:
        return self.rule_dialogues

    def init(self, key: Key) -> Learner:
        blank = Learner(
            weights={},
            optimiser=(),
            target={},
            replay=TurnReplay.empty(self.spec, self.views, self.replay),
            priorities=jnp.zeros(self.replay) if self.prioritised else None,
            best_success=jnp.float32(0),
            refilling=jnp.bool(False),
        )
        return self.with_weights(blank, self.new_weights(key))

    def warm_start(self, learner: Learner, dialogues: Dialogues, key: Key) -> Learner:
        return self._store(learner, dialogues)

    def weights(self, learner: Learner) -> Network:
        return learner.weights

    def with_weights(self, learner: Learner, weights: Network) -> Learner:
        return learner._replace(
            weights=weights,
            optimiser=self.new_optimiser().init(weights),
            target=jax.tree.map(jnp.copy, weights),
        )

    def act(
        self, weights: Network, memory: None, observation: Observation, key: Key
    ) -> tuple[Int[Array, ""], None]:
        return greedy(self.q_values(weights, observation.views), observation.legal), None

    def action_values(
        self, weights: Network, memory: None, observation: Observation
    ) -> dict[str, Float[Array, "actions"]]:
        return {"Q": self.q_values(weights, observation.views)}

    def offline_q(self, weights: Network, observation: Observation) -> tuple[Array, Array]:
        scale = 1 if self.normalise_rewards else self.spec.success_reward
        return self.q_values(weights, observation.views) / scale, observation.legal

    def explore(
        self,
        learner: Learner,
        memory: None,
        observation: Observation,
        dialogues_seen: Int[Array, ""],
        key: Key,
    ) -> tuple[Int[Array, ""], None, None]:
        q = self.q_values(learner.weights, observation.views)
        epsilon = annealed(
            self.epsilon_start, self.epsilon_end, self.epsilon_dialogues, dialogues_seen
        )
        return Draws(key).weighted(epsilon_greedy(q, observation.legal, epsilon)), None, None

    def learn(
        self, learner: Learner, fresh: Dialogues, dialogues_seen: Int[Array, ""], key: Key
    ) -> tuple[Learner, Statistics]:
        learner = self._store(learner, fresh)
        if self.flush:
            learner = self._flush_if_improved(learner, fresh)
        replay, target = learner.replay, learner.target
        batches = self.updates * (
            replay.size // self.minibatch if self.update_unit == "pass" else 1
        )
        batches = jnp.where(replay.added >= self.warm_up, batches, 0)

        def update(index: Int[Array, ""], carry: tuple) -> tuple:
            weights, optimiser, priorities, total = carry
            rows, importance = self._pick(replay, priorities, dialogues_seen, fold(key, index))
            (loss, error), gradient = jax.value_and_grad(self.batch_loss, has_aux=True)(
                weights, target, replay.transitions(rows), importance
            )
            if self.prioritised:
                priority = (jnp.abs(error) + _LEAST_PRIORITY) ** self.priority_exponent
                priorities = priorities.at[rows].set(priority)
            gradient = self._with_weight_decay(gradient, weights)
            change, optimiser = self.new_optimiser().update(gradient, optimiser)
            return optax.apply_updates(weights, change), optimiser, priorities, total + loss

        weights, optimiser, priorities, total = jax.lax.fori_loop(
            0, batches, update, (learner.weights, learner.optimiser, learner.priorities, 0.0)
        )
        learner = learner._replace(
            weights=weights,
            optimiser=optimiser,
            priorities=priorities,
            target=optax.incremental_update(weights, target, self.target_rate),
        )
        updates = batches.astype(jnp.float32)
        return learner, {"td_loss": total / jnp.maximum(updates, 1), "updates": updates}

    def batch_loss(
        self, weights: Network, target: Network, turns: Transitions, importance: Float[Array, "..."]
    ) -> tuple[Float[Array, ""], Float[Array, "turns"]]:
        """The mean loss, and each turn's TD error."""
        next_q_target = self.q_values(target, turns.next_views)
        wanted = losses.double_q_target(
            self.q_values(weights, turns.next_views) if self.double else next_q_target,
            next_q_target,
            next_legal=turns.next_legal,
            reward=turns.reward / self.spec.success_reward
            if self.normalise_rewards
            else turns.reward,
            discount=jnp.where(turns.last, 0, self.discount),
        )
        error = wanted - losses.chosen(self.q_values(weights, turns.views), turns.action)
        return (importance * losses.td_loss(error, self.loss)).mean(), error

    def _with_weight_decay(self, gradient: Network, weights: Network) -> Network:
        """As in TC-Bot: biases are spared, and the penalty is shared out over the minibatch."""
        rate = self.weight_decay / self.minibatch
        return jax.tree.map(lambda g, w: g + rate * w if w.ndim > 1 else g, gradient, weights)

    def _store(self, learner: Learner, fresh: Dialogues) -> Learner:
        """New turns get the highest priority in the replay, so that each is soon replayed."""
        priorities = learner.priorities
        if priorities is not None:
            highest = jnp.where(learner.replay.size > 0, priorities.max(), 1)
            priorities = priorities.at[learner.replay.places(fresh)].set(highest, mode="drop")
        return learner._replace(replay=learner.replay.add(fresh), priorities=priorities)

    def _pick(
        self, replay: TurnReplay, priorities: Array | None, dialogues_seen: Int[Array, ""], key: Key
    ) -> tuple[Int[Array, "minibatch"], Float[Array, "..."]]:
        """Rows to replay, and weights that undo the bias of priorities (Schaul et al., 2016)."""
        if priorities is None:
            return replay.pick(key, self.minibatch), jnp.ones(())
        rows, probability = replay.pick_weighted(key, self.minibatch, priorities)
        correction = annealed(self.correction_start, 1.0, self.epsilon_dialogues, dialogues_seen)
        return rows, (probability.min() / probability) ** correction

    def _flush_if_improved(self, learner: Learner, fresh: Dialogues) -> Learner:
        """TC-Bot's rule: a round that equals the best so far empties the replay.

        Nothing is then left to train on, and the next round, which is not judged, refills it.
        """
        success = (fresh.reward > 0).any(1).mean()  # only success is ever paid for
        judged = ~learner.refilling
        flush = judged & (success >= jnp.maximum(learner.best_success, self.flush_success))
        return learner._replace(
            replay=learner.replay.emptied(flush),
            best_success=jnp.maximum(learner.best_success, jnp.where(judged, success, 0)),
            refilling=flush,
        )
