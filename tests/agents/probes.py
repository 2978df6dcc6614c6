"""Tiny simulators whose best policy is known.

All are one class with different tables, so an agent compiles once for all of them.
"""

from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from dialrl.backend.draws import Draws
from dialrl.core import Block, Observation, Outcome, Simulator, Spec, System, TimeStep, View
from dialrl.simulators.pydial.system.slot_features import ACTION_FEATURES, PROGRESS_FEATURES

PLACES, ACTIONS, END = 4, 3, -1
SUCCESS_REWARD = 20.0

_BLOCKS = (Block("user_act", 0, 2), Block("user_informs", 2, 3), Block("user_requests", 3, 4))
_HINTS = (  # all zero: they hint nothing
    View.of("actions", ACTION_FEATURES)._replace(shape=(ACTIONS, 3)),
    View.of("progress", PROGRESS_FEATURES),
)
SPEC = Spec(
    action_names=("left", "middle", "right"),
    views=(
        *(
            View(name, (PLACES,))
            for name in ("belief", "sorted_belief", "current_slots", "dialogue")
        ),
        View("turn", (PLACES,), _BLOCKS),
        View("slots", (1, PLACES)),
        *_HINTS,
    ),
    max_steps=3,
    success_reward=SUCCESS_REWARD,
    slot_actions=((0,),),
)


class State(NamedTuple):
    tracker: jax.Array  # the place
    steps: jax.Array
    earned: jax.Array
    done: jax.Array


class Act(NamedTuple):
    action: jax.Array


class ProbeSystem(System):
    """Its tracker is the place."""

    legal: jax.Array  # [places, actions]
    best: jax.Array  # [places]

    def observe(self, tracker, views):
        place = jax.nn.one_hot(tracker, PLACES)
        shown = {
            view.name: jnp.zeros(view.shape) if view in _HINTS else place.reshape(view.shape)
            for view in map(self.spec.view, views)
        }
        return Observation(shown, self.legal[tracker])

    def resolve(self, tracker, action, key):
        return Act(action)

    def handcrafted(self, tracker, key):
        return Act(self.best[tracker])


class Probe(Simulator):
    """A deterministic walk over a few places. Every view shows the place, one-hot."""

    starts: jax.Array  # [places], the weight of each
    following: jax.Array  # [places, actions], or END
    rewards: jax.Array  # [places, actions]

    version: ClassVar[str] = "probe"
    failures: ClassVar[tuple[str, ...]] = ("missed the reward",)

    def with_noise(self, lowest, highest):
        return self

    def reset(self, key):
        return State(
            Draws(key).weighted(self.starts), jnp.int32(0), jnp.float32(0), jnp.bool(False)
        )

    def play(self, state, act, key):
        reward = jnp.where(state.done, 0, self.rewards[state.tracker, act.action])
        following = self.following[state.tracker, act.action]
        done = (following == END) | (state.steps + 1 == self.spec.max_steps)
        moved = State(
            jnp.where(done, state.tracker, following), state.steps + 1, state.earned + reward, done
        )
        state = jax.tree.map(lambda old, new: jnp.where(state.done, old, new), state, moved)
        return state, TimeStep(reward, state.done)

    def outcome(self, state):
        success = state.earned > SUCCESS_REWARD / 2
        return Outcome(success, state.earned, state.steps, jnp.where(success, -1, 0))

    def describe_goal(self, state):
        return "the reward"

    def describe_user(self, state):
        return (f"place {state.tracker}",) * 2

    def describe_act(self, act):
        return self.spec.action_names[act.action]


def _probe(starts, moves, best, illegal=()):
    """`moves` maps (place, action) to (next place, reward); any other ends with nothing."""
    following = np.full((PLACES, ACTIONS), END, np.int32)
    rewards = np.zeros((PLACES, ACTIONS), np.float32)
    legal = np.ones((PLACES, ACTIONS), bool)
    for move, (place, reward) in moves.items():
        following[move], rewards[move] = place, reward
    for move in illegal:
        legal[move] = False
    system = ProbeSystem(SPEC, jnp.asarray(legal), jnp.asarray(np.int32(best)))
    return Probe(None, system, *map(jnp.asarray, (np.float32(starts), following, rewards)))


def bandit():
    """Two places, each with its own paying action. The best return is 20."""
    return _probe([1, 1, 0, 0], {(0, 2): (END, 20), (1, 1): (END, 20)}, best=[2, 1, 0, 0])


def delayed_reward():
    """A little at once, or two costly steps and then the reward. The best return is 18."""
    moves = {(0, 0): (END, 1), (0, 1): (1, -1), (1, 2): (2, -1), (2, 1): (END, 20)}
    moves |= {(1, 0): (3, -1), (1, 1): (3, -1), (2, 0): (END, 8), (2, 2): (END, 8)}
    moves |= {(3, action): (END, 6) for action in range(ACTIONS)}
    return _probe([1, 0, 0, 0], moves, best=[1, 2, 1, 0])


def masked_best_action():
    """The action that pays most is forbidden, as is the prize down the other path.

    The best legal return is 15.
    """
    moves = {(0, 0): (END, 40), (0, 1): (1, 0), (0, 2): (END, 15), (1, 0): (END, 40)}
    return _probe([1, 0, 0, 0], moves, best=[2, 1, 0, 0], illegal=[(0, 0), (1, 0)])


def off_policy():
    """The best path pays 20, but under a random policy it is worth less than the safe 5."""
    moves = {(0, 0): (END, 5), (0, 2): (1, 0), (1, 0): (END, -5), (1, 1): (END, 20)}
    moves |= {(1, 2): (END, -5)}
    return _probe([1, 0, 0, 0], moves, best=[2, 1, 0, 0])
