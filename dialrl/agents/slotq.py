"""Q-learning with one small network for all slots. See docs/reference/algorithms/slotq.md."""

from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float, Int

from dialrl.agents.losses import chosen
from dialrl.agents.parts import slotq_network
from dialrl.agents.parts.exploration import annealed, greedy
from dialrl.agents.parts.networks import Network
from dialrl.agents.parts.replay import StoredTurns, TurnReplay
from dialrl.backend.draws import Draws, Key, fold
from dialrl.core import Agent, Dialogues, Observation, Statistics, Views, static

Scalar = Float[Array, ""]
Scores = Float[Array, "*turns actions"]
Legal = Bool[Array, "*turns actions"]
PerStep = Float[Array, "window windows"]

_WIDEST_GAP = 0.3  # of a success; a larger shortfall needs no widening
_UNHEARD_WEIGHT = 2.5  # in the prior, so that a likely unheard wish is worth delaying an offer for


class Networks(NamedTuple):
    """Three copies of the weights, and the state of Adam."""

    online: Network
    target: Network
    average: Network  # the one that is tested and saved
    optimiser: optax.OptState


class Learner(NamedTuple):
    """All that training carries."""

    networks: Networks
    replay: TurnReplay
    head_start: Scalar  # dialogues that its first weights are taken to be worth


class SlotQ(Agent, kw_only=True):
    """The fields are explained in conf/algo/slotq.yaml.

    `anneal` falls from 1 to 0 as dialogues accumulate, and takes each `_start` rate to its `_end`.
    """

    goal_filter: bool = static()
    slot_units: int = static()
    context_units: int = static()
    replay: int = static()
    windows: int = static()
    window: int = static()
    deep_scale: float
    linear_scale: float
    timely_prior: float
    checking_prior: float
    known_prior: float
    settling: float
    init_dialogues: float
    updates_start: float
    updates_end: float
    learning_rate: float
    weight_decay_start: float
    weight_decay_end: float
    head_decay_start: float
    head_decay_end: float
    discount_start: float
    discount_end: float
    average_rate_start: float
    average_rate_end: float
    target_rate: float
    turn_cost: float
    trace_decay: float
    gap: float
    information_reward: float
    answer_reward: float
    timely_reward: float
    untimely_cost: float
    repeat_cost: float
    unheard_reward: float
    unsuitable_cost: float
    epsilon_start: float
    epsilon_end: float
    epsilon_dialogues: int

    fits_any_actions: ClassVar[bool] = True

    @property
    def views(self) -> tuple[str, ...]:
        of_goal = ("goal_slots", "goal_dialogue", "goal_actions") if self.goal_filter else ()
        return ("slots", "dialogue", "actions", "progress", *of_goal)

    def q_values(self, weights: Network, views: Views) -> Scores:
        """In successes. The network learns corrections to a fixed preference among actions."""
        learned = slotq_network.q_values(
            weights, self.spec.only(self.views), views, self.deep_scale, self.linear_scale
        )
        checks = np.isin(np.arange(self.spec.actions), np.array(self.spec.slot_actions)[:, 1:])
        timely, known = (
            self._feature(views, "actions", name) for name in ("timely", "already_known")
        )
        if self.goal_filter:
            known -= _UNHEARD_WEIGHT * self._feature(views, "goal_actions", "unheard")
        reluctance = (
            self.timely_prior * (1 - timely)
            + self.checking_prior * checks
            + self.known_prior * known
        )
        return learned - reluctance

    def init(self, key: Key) -> Learner:
        weights = slotq_network.new_weights(
            Draws(key), self.spec.only(self.views), self.slot_units, self.context_units
        )
        replay = TurnReplay.empty(self.spec, self.views, self.replay)
        return Learner(_networks_from(weights), replay, jnp.float32(0))

    def weights(self, learner: Learner) -> Network:
        return learner.networks.average

    def with_weights(self, learner: Learner, weights: Network) -> Learner:
        """The heavy decay of a run's first dialogues would erase them, so that part is skipped."""
        return Learner(_networks_from(weights), learner.replay, jnp.float32(self.init_dialogues))

    def act(
        self, weights: Network, memory: None, observation: Observation, key: Key
    ) -> tuple[Int[Array, ""], None]:
        return greedy(self.q_values(weights, observation.views), self._choices(*observation)), None

    def action_values(
        self, weights: Network, memory: None, observation: Observation
    ) -> dict[str, Scores]:
        return {"Q": self.q_values(weights, observation.views)}

    def offline_q(self, weights: Network, observation: Observation) -> tuple[Scores, Legal]:
        return self.q_values(weights, observation.views), self._choices(*observation)

    def explore(
        self,
        learner: Learner,
        memory: None,
        observation: Observation,
        dialogues_seen: Int[Array, ""],
        key: Key,
    ) -> tuple[Int[Array, ""], None, None]:
        """At random, all the slots together weigh as much as one would."""
        draws, slot_actions = Draws(key), self.spec.slot_actions
        about_slot = np.isin(np.arange(self.spec.actions), slot_actions)
        random = draws.weighted(
            self._choices(*observation) / np.where(about_slot, len(slot_actions), 1)
        )
        best, _ = self.act(learner.networks.online, None, observation, key)
        epsilon = annealed(
            self.epsilon_start, self.epsilon_end, self.epsilon_dialogues, dialogues_seen
        )
        return jnp.where(draws.chance(epsilon), random, best), None, None

    def learn(
        self, learner: Learner, fresh: Dialogues, dialogues_seen: Int[Array, ""], key: Key
    ) -> tuple[Learner, Statistics]:
        replay = learner.replay.add(fresh)
        anneal = self.settling / (self.settling + learner.head_start + dialogues_seen)
        updates = jnp.ceil(self.update_every * _blend(self.updates_start, self.updates_end, anneal))

        def update(index: Int[Array, ""], carry: tuple[Networks, Scalar]) -> tuple:
            networks, total = carry
            starts = replay.pick(fold(key, index), self.windows)
            rows = (starts + np.arange(self.window + 1)[:, None]) % replay.size
            turns = jax.tree.map(lambda stored: stored[rows], replay.turns)
            loss, gradient = jax.value_and_grad(self.loss)(
                networks.online, networks.target, turns, anneal
            )
            return self._apply_gradient(networks, gradient, anneal), total + loss

        networks, total = jax.lax.fori_loop(
            0, updates.astype(jnp.int32), update, (learner.networks, 0.0)
        )
        return Learner(networks, replay, learner.head_start), {"td_loss": total / updates}

    def loss(self, online: Network, target: Network, turns: StoredTurns, anneal: Scalar) -> Scalar:
        """Double Q(lambda) on windows of consecutive turns, with axes [window + 1, windows]."""
        views = jax.tree.map(lambda x: jax.lax.collapse(x, 0, 2), turns.views)
        q, q_target = (self.q_values(w, views).reshape(turns.legal.shape) for w in (online, target))
        best = greedy(q, self._choices(turns.views, turns.legal))
        value = chosen(q_target, best)
        returns = window_returns(
            self.training_reward(turns, anneal),
            ~turns.last[:-1] * _blend(self.discount_start, self.discount_end, anneal),
            value[1:],
            self.trace_decay * (best == turns.action)[1:],
        )
        # Advantage learning (Baird, 1999) widens the gaps between actions, which noise would hide.
        shortfall = jnp.clip(value - chosen(q_target, turns.action), 0, _WIDEST_GAP)
        wanted = jax.lax.stop_gradient(returns - self.gap * shortfall[:-1])
        return optax.l2_loss(chosen(q, turns.action)[:-1], wanted).mean()

    def training_reward(self, turns: StoredTurns, anneal: Scalar) -> PerStep:
        """The benchmark's reward in successes, and hints that fade as dialogues accumulate."""
        reward = turns.reward[:-1] / self.spec.success_reward
        known, unanswered, repeats = (
            jnp.diff(self._feature(turns.views, "progress", name), axis=0)
            for name in ("known", "unanswered", "repeats")
        )
        timely = chosen(self._feature(turns.views, "actions", "timely"), turns.action)[:-1]
        hints = (
            self.information_reward * known
            + self.answer_reward * jax.nn.relu(-unanswered)
            + self.timely_reward * timely
            - self.untimely_cost * (1 - timely)
            - self.repeat_cost * repeats
        )
        if self.goal_filter:
            unheard, unsuitable = (
                chosen(self._feature(turns.views, "goal_actions", name), turns.action)[:-1]
                for name in ("unheard", "unsuitable")
            )
            hints += self.unheard_reward * unheard - self.unsuitable_cost * unsuitable
        reward = jnp.where(reward < 0, self.turn_cost * reward, reward)
        return reward + jnp.where(turns.last[:-1], 0, anneal * hints)

    def _feature(self, views: Views, view: str, block: str) -> Float[Array, "..."]:
        return views[view][..., self.spec.view(view).block(block).start]

    def _choices(self, views: Views, legal: Legal) -> Legal:
        """The actions that the mask allows and that would make sense to a person."""
        return legal & (self._feature(views, "actions", "senseless") == 0)

    def _apply_gradient(self, networks: Networks, gradient: Network, anneal: Scalar) -> Networks:
        """AdamW, with a decay of their own for the output layers."""
        of_heads = _blend(self.head_decay_start, self.head_decay_end, anneal)
        of_others = _blend(self.weight_decay_start, self.weight_decay_end, anneal)
        direction, optimiser = optax.scale_by_adam().update(gradient, networks.optimiser)

        def moved(path: jax.tree_util.KeyPath, weight: Array, step: Array) -> Array:
            decay = of_heads if path[0].key in slotq_network.HEADS else of_others
            return weight - self.learning_rate * (step + decay * weight)

        online = jax.tree.map_with_path(moved, networks.online, direction)
        average_rate = _blend(self.average_rate_start, self.average_rate_end, anneal)
        return Networks(
            online,
            optax.incremental_update(online, networks.target, self.target_rate),
            optax.incremental_update(online, networks.average, average_rate),
            optimiser,
        )


def window_returns(
    reward: PerStep, discount: PerStep, next_value: PerStep, next_trace: PerStep
) -> PerStep:
    """Watkins's lambda-returns, which bootstrap in full at the window's end."""
    following, returns = next_value[-1], []
    for t in reversed(range(len(reward))):
        ahead = next_value[t] + next_trace[t] * (following - next_value[t])
        following = reward[t] + discount[t] * ahead
        returns.append(following)
    return jnp.stack(returns[::-1])


def _blend(start: float, end: float, anneal: Scalar) -> Scalar:
    return end + (start - end) * anneal


def _networks_from(weights: Network) -> Networks:
    target, average = (jax.tree.map(jnp.copy, weights) for _ in range(2))
    return Networks(weights, target, average, optax.scale_by_adam().init(weights))
