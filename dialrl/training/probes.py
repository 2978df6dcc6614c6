"""Tiny tasks whose best policy is known, on which `dialrl.testing` trains an agent."""

from collections.abc import Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float, Int

from dialrl.backend.draws import Draws, Key
from dialrl.core import Label, Observation, Outcome, Simulator, Spec, System, TimeStep, View

PLACES, END = 4, -1
_HINTS = (  # all zero, so they hint nothing
    View.of("actions", dict.fromkeys(("senseless", "timely", "already_known"), 1))._replace(
        shape=(3, 3)
    ),
    View.of("goal_actions", dict.fromkeys(("unheard", "unsuitable"), 1))._replace(shape=(3, 2)),
    View("goal_slots", (1, 1)),
    View("goal_dialogue", (1,)),
    View.of("progress", dict.fromkeys(("known", "unanswered", "repeats"), 1)),
)
SPEC = Spec(
    action_names=("left", "middle", "right"),
    views=(
        View("belief", (PLACES,), labels=tuple(Label("walk", f"at {n}") for n in range(PLACES))),
        *(View(name, (PLACES,)) for name in ("sorted_belief", "current_slots", "dialogue")),
        View.of("turn", {"user_act": 2, "user_informs": 1, "user_requests": 1}),
        View("slots", (1, PLACES)),
        *_HINTS,
    ),
    max_steps=3,
    success_reward=20.0,
    slot_actions=((0,),),
    action_labels=tuple(Label("walk", "go", way) for way in ("left", "middle", "right")),
)


class ProbeState(NamedTuple):
    """A walk through a `Probe`."""

    tracker: Int[Array, ""]  # the place
    steps: Int[Array, ""]
    earned: Float[Array, ""]
    done: Bool[Array, ""]


class _Act(NamedTuple):
    action: Int[Array, ""]


def _bits(spec: Spec) -> Int[np.ndarray, "actions"]:
    return 2 ** np.arange(spec.actions, dtype=np.int32)


class ProbeSystem(System):
    """Every view shows the place, one-hot."""

    legal: Bool[Array, "places actions"]
    best: Int[Array, "places"]  # a choice

    def observe(self, tracker: Int[Array, ""], views: tuple[str, ...]) -> Observation:
        place = jax.nn.one_hot(tracker, PLACES)
        shown = {
            view.name: jnp.zeros(view.shape) if view in _HINTS else place.reshape(view.shape)
            for view in map(self.spec.view, views)
        }
        return Observation(shown, self.legal[tracker])

    def resolve(self, tracker: Int[Array, ""], action: Int[Array, ""], key: Key) -> _Act:
        return _Act(action)

    def handcrafted(self, tracker: Int[Array, ""], key: Key) -> _Act:
        best = self.best[tracker]
        return _Act(best & _bits(self.spec) > 0 if self.spec.action_shape else best)


class Probe(Simulator):
    """A tiny task whose best policy is known. All have one shape, so an agent compiles once.

    A choice is an action's number or, for a set, the sum of 2 to the power of each.
    """

    starts: Float[Array, "places"]  # the weight of each
    following: Int[Array, "places choices"]  # or END
    rewards: Float[Array, "places choices"]

    @classmethod
    def of(
        cls,
        moves: Mapping[tuple[int, int], tuple[int, float]],
        best: list[int],
        starts: tuple[int, ...] = (1, 0, 0, 0),
        illegal: tuple[tuple[int, int], ...] = (),
        spec: Spec = SPEC,
    ) -> "Probe":
        """`moves` maps a place and a choice to the next place and a reward. Others end unpaid."""
        shape = PLACES, 2**spec.actions if spec.action_shape else spec.actions
        following, rewards = np.full(shape, END, np.int32), np.zeros(shape, np.float32)
        legal = np.ones((PLACES, spec.actions), bool)
        for move, (place, reward) in moves.items():
            following[move], rewards[move] = place, reward
        for move in illegal:
            legal[move] = False
        system = ProbeSystem(spec, jnp.asarray(legal), jnp.asarray(np.array(best, np.int32)))
        tables = np.array(starts, np.float32), following, rewards
        return cls(cls.domains.load("none"), system, *map(jnp.asarray, tables))

    def reset(self, key: Key) -> ProbeState:
        place = Draws(key).weighted(self.starts)
        return ProbeState(place, jnp.int32(0), jnp.float32(0), jnp.bool(False))

    def play(self, state: ProbeState, act: _Act, key: Key) -> tuple[ProbeState, TimeStep]:
        choice = (act.action * _bits(self.spec)).sum() if self.spec.action_shape else act.action
        reward = jnp.where(state.done, 0, self.rewards[state.tracker, choice])
        following = self.following[state.tracker, choice]
        done = (following == END) | (state.steps + 1 == self.spec.max_steps)
        place = jnp.where(done, state.tracker, following)
        moved = ProbeState(place, state.steps + 1, state.earned + reward, done)
        state = optax.tree.where(state.done, state, moved)
        return state, TimeStep(reward, state.done)

    def outcome(self, state: ProbeState) -> Outcome:
        success = state.earned > self.spec.success_reward / 2
        return Outcome(success, state.earned, state.steps, jnp.where(success, -1, 0))


def probes(spec: Spec = SPEC) -> dict[str, tuple[Probe, float]]:
    """Each with the best return that it allows. In the one called masked, `left` is forbidden."""
    if spec.action_shape:
        return _set_probes(spec)
    # Two places, each with its own paying action.
    bandit = {(0, 2): (END, 20), (1, 1): (END, 20)}
    # A little at once, or two costly steps and then the reward.
    delayed = {(0, 0): (END, 1), (0, 1): (1, -1), (1, 2): (2, -1), (2, 1): (END, 20)}
    delayed |= {(1, 0): (3, -1), (1, 1): (3, -1), (2, 0): (END, 8), (2, 2): (END, 8)}
    delayed |= {(3, action): (END, 6) for action in range(spec.actions)}
    # The action that pays most is forbidden, as is the prize down the other path.
    masked = {(0, 0): (END, 40), (0, 1): (1, 0), (0, 2): (END, 15), (1, 0): (END, 40)}
    return {
        "masked": (Probe.of(masked, [2, 1, 0, 0], illegal=((0, 0), (1, 0)), spec=spec), 15),
        "bandit": (Probe.of(bandit, [2, 1, 0, 0], starts=(1, 1, 0, 0), spec=spec), 20),
        "delayed": (Probe.of(delayed, [1, 2, 1, 0], spec=spec), 18),
    }


def _set_probes(spec: Spec) -> dict[str, tuple[Probe, float]]:
    nothing, left, middle, right = 0, 1, 2, 4
    masked = {(0, left): (END, 40), (0, left + middle): (END, 40), (0, middle + right): (END, 15)}
    # Two actions together lead on, and then it pays to say nothing.
    pair = {(0, left + right): (1, 8), (0, left): (END, 2), (1, nothing): (END, 12)}
    return {
        "masked": (Probe.of(masked, [middle + right] * PLACES, illegal=((0, 0),), spec=spec), 15),
        "pair": (Probe.of(pair, [left + right, nothing, nothing, nothing], spec=spec), 20),
    }
