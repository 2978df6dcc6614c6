"""Q-learning with one small network for all slots. See docs/algorithms/slotq.md."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int

from dialrl.agents import slotq_network
from dialrl.agents.exploration import annealed, greedy
from dialrl.agents.losses import chosen
from dialrl.agents.networks import Network
from dialrl.agents.replay import TurnReplay
from dialrl.core import Agent, Dialogues, Observation, Statistics, Views, static
from dialrl.draws import Draws, Key, fold

Scalar = Float[Array, ""]
Scores = Float[Array, "*turns actions"]


class Networks(NamedTuple):
    online: Network
    target: Network
    average: Network  # the one that is tested and saved
    optimiser: optax.OptState


class Learner(NamedTuple):
    networks: Networks
    replay: TurnReplay


class SlotQ(Agent, kw_only=True):
    """The fields are explained in conf/algo/slotq.yaml."""

    slot_units: int = static()
    context_units: int = static()
    replay: int = static()
    windows: int = static()
    window: int = static()
    settling: float
    updates_start: float
    updates_end: float
    learning_rate_start: float
    learning_rate_end: float
    weight_decay_start: float
    weight_decay_end: float
    discount_start: float
    discount_end: float
    turn_cost: float
    trace_decay: float
    gap: float
    target_rate: float
    average_rate: float
    epsilon_start: float
    epsilon_end: float
    epsilon_dialogues: int

    @property
    def views(self) -> tuple[str, ...]:
        return ("slots", "dialogue")

    def new_weights(self, key: Key) -> Network:
        return slotq_network.new_weights(Draws(key), self.spec, self.slot_units, self.context_units)

    def q_values(self, weights: Network, views: Views) -> Scores:
        return slotq_network.q_values(weights, self.spec, views)

    def init(self, key: Key) -> Learner:
        replay = TurnReplay.empty(self.spec, self.views, self.replay)
        return Learner(_networks_from(self.new_weights(key)), replay)

    def weights(self, learner: Learner) -> Network:
        return learner.networks.average

    def with_weights(self, learner: Learner, weights: Network) -> Learner:
        return learner._replace(networks=_networks_from(weights))

    def act(
        self, weights: Network, memory: None, seen: Observation, key: Key
    ) -> tuple[Int[Array, ""], None]:
        return greedy(self.q_values(weights, seen.views), seen.legal), None

    def explore(
        self, learner: Learner, memory: None, seen: Observation, played: Int[Array, ""], key: Key
    ) -> tuple[Int[Array, ""], None, None]:
        """At random, all the slots together weigh as much as one would."""
        draws = Draws(key)
        about_slot = np.isin(np.arange(self.spec.actions), self.spec.slot_actions)
        random = draws.weighted(seen.legal / np.where(about_slot, len(self.spec.slot_actions), 1))
        best, _ = self.act(learner.networks.online, None, seen, key)
        epsilon = annealed(self.epsilon_start, self.epsilon_end, self.epsilon_dialogues, played)
        return jnp.where(draws.chance(epsilon), random, best), None, None

    def learn(
        self, learner: Learner, fresh: Dialogues, played: Int[Array, ""], key: Key
    ) -> tuple[Learner, Statistics]:
        replay = learner.replay.add(fresh)
        early = self.settling / (self.settling + played)

        def now(start: float, end: float) -> Scalar:
            return end + (start - end) * early

        updates = jnp.ceil(self.update_every * now(self.updates_start, self.updates_end))
        discount = now(self.discount_start, self.discount_end)
        descent = optax.adamw(
            now(self.learning_rate_start, self.learning_rate_end),
            weight_decay=now(self.weight_decay_start, self.weight_decay_end),
        )

        def update(index: Int[Array, ""], carry: tuple[Networks, Scalar]) -> tuple:
            (online, target, average, optimiser), total = carry
            starts = replay.pick(fold(key, index), self.windows)
            rows = (starts + np.arange(self.window + 1)[:, None]) % replay.size
            turns = jax.tree.map(lambda stored: stored[rows], replay.turns)
            loss, gradient = jax.value_and_grad(self.loss)(online, target, turns, discount)
            step, optimiser = descent.update(gradient, optimiser, online)
            online = optax.apply_updates(online, step)
            target = optax.incremental_update(online, target, self.target_rate)
            average = optax.incremental_update(online, average, self.average_rate)
            return Networks(online, target, average, optimiser), total + loss

        networks, total = jax.lax.fori_loop(
            0, updates.astype(jnp.int32), update, (learner.networks, 0.0)
        )
        return Learner(networks, replay), {"td_loss": total / updates, "updates": updates}

    def loss(self, online: Network, target: Network, turns, discount: Scalar) -> Scalar:
        views = jax.tree.map(lambda x: jax.lax.collapse(x, 0, 2), turns.views)
        q, q_target = (self.q_values(w, views).reshape(turns.legal.shape) for w in (online, target))
        best = greedy(q, turns.legal)
        value = chosen(q_target, best)
        reward = turns.reward / self.spec.success_reward
        reward = jnp.where(reward < 0, self.turn_cost * reward, reward)
        trace = self.trace_decay * (best == turns.action)
        ahead, returns = value[-1], []
        for t in reversed(range(self.window)):
            returns.append(reward[t] + jnp.where(turns.last[t], 0, discount * ahead))
            ahead = value[t] + trace[t] * (returns[-1] - value[t])
        shortfall = jnp.clip(value - chosen(q_target, turns.action), 0, 0.3)
        wanted = jnp.stack(returns[::-1]) - self.gap * shortfall[:-1]
        return optax.l2_loss(chosen(q, turns.action)[:-1], jax.lax.stop_gradient(wanted)).mean()


def _networks_from(weights: Network) -> Networks:
    target, average = (jax.tree.map(jnp.copy, weights) for _ in range(2))
    return Networks(weights, target, average, optax.adamw(1.0).init(weights))
