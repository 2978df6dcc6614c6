"""A simulator and an agent from outside the package, small enough to compile in a moment."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from toy_helper import step_size

from dialrl.core import (
    Agent,
    Observation,
    Outcome,
    Simulator,
    Spec,
    System,
    TimeStep,
    View,
)

GOALS = ("=red", "green, or so", "blue\x1b[2J")


class Said(NamedTuple):
    action: jax.Array


class State(NamedTuple):
    goal: jax.Array
    tracker: jax.Array  # the colour that was heard
    done: jax.Array
    said: jax.Array


class Guesser(System):
    def blank(self):
        return jnp.int32(0)

    def hear(self, tracker, heard):
        return heard

    def observe(self, tracker, views):
        return Observation({view: jax.nn.one_hot(tracker, 3) for view in views}, jnp.arange(4) < 3)

    def resolve(self, tracker, action, key):
        return Said(action)

    def say(self, tracker, act):
        return tracker


class Colours(Simulator):
    """The user names a colour, which may be misheard, and the system has one guess."""

    noise: float
    failures = ("guessed too low", "guessed too high")

    @classmethod
    def build(cls, domain, *, noise):
        spec = Spec(("red", "green", "blue", "leave"), (View("belief", (3,)),), 1, 1.0)
        return cls(domain, Guesser(spec), jnp.float32(noise))

    def reset(self, key):
        draws = jax.random.uniform(key, (2,))
        goal = (3 * draws[0]).astype(jnp.int32)
        return State(goal, (goal + (draws[1] < self.noise)) % 3, jnp.bool_(False), jnp.int32(0))

    def play(self, state, act, key):
        said = jnp.where(state.done, state.said, act.action)
        reward = jnp.where(state.done, 0.0, said == state.goal)
        return state._replace(done=jnp.bool_(True), said=said), TimeStep(reward, jnp.bool_(True))

    def outcome(self, state):
        success, miss = state.said == state.goal, jnp.abs(state.said - state.goal) / 2
        failure = jnp.where(success, -1, state.said > state.goal)
        return Outcome(success, success * 1.0, jnp.int32(1), failure, {"miss": miss})

    def describe_goal(self, state):
        return GOALS[state.goal]

    def describe_belief(self, state):
        return [f"heard {state.tracker}"]


class Counter(Agent):
    """Counts the rewards of each action for each colour heard."""

    learning_rate: float

    def init(self, key):
        return {"counts": 0.01 * jax.random.uniform(key, (3, 4))}

    def weights(self, learner):
        return learner

    def with_weights(self, learner, weights):
        return weights

    def action_values(self, weights, memory, observation):
        return {"count": observation.views["belief"] @ weights["counts"]}

    def act(self, weights, memory, observation, key):
        counts = self.action_values(weights, memory, observation)["count"]
        return jnp.argmax(jnp.where(observation.legal, counts, -1)), None

    def explore(self, learner, memory, observation, dialogues_seen, key):
        return jax.random.randint(key, (), 0, 3), None, None

    def learn(self, learner, fresh, dialogues_seen, key):
        gains = jax.nn.one_hot(fresh.action[:, 0], 4) * fresh.reward * step_size(self.learning_rate)
        counts = learner["counts"] + fresh.views["belief"][:, 0].T @ gains
        return {"counts": counts}, {"total": counts.sum()}
