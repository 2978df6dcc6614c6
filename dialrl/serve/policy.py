"""A policy in service: it may explore, and it notes what it saw and how likely its choice was."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PyTree

from dialrl.agents.parts.exploration import with_exploration
from dialrl.backend.draws import Draws, Key, fold
from dialrl.core import Observation, System, static
from dialrl.training.policies import Choice, Learned, Policy, Random

# Every agent that learns from logs reads some of these, so each can learn from any policy's users.
# A view that is `on_request` is logged only if the served policy reads it.
LOGGED_VIEWS = ("belief", "slots", "dialogue", "actions", "progress")


class Noted(NamedTuple):
    """The extras of a served choice."""

    observation: Observation
    probability: Float[Array, ""]


class Serving(Policy):
    """On a share `explore` of its turns, it takes a random action that would make sense."""

    policy: Policy
    explore: Float[Array, ""]
    senseless: int = static()  # the column of the view `actions` that says so

    @property
    def views(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(LOGGED_VIEWS + self.policy.views))

    def blank_memory(self) -> PyTree:
        return self.policy.blank_memory()

    def choose(self, memory: PyTree, observation: Observation, key: Key) -> Choice:
        policy, (views, legal) = self.policy, observation
        own = Observation({name: views[name] for name in policy.views}, legal)
        action, next_memory, _ = policy.choose(memory, own, key)
        if isinstance(policy, Random):
            usual = legal / legal.sum()
        elif isinstance(policy, Learned) and policy.agent.acts_at_random:
            usual = policy.agent.action_values(policy.weights, memory, own)["probability"]
        else:
            usual = jax.nn.one_hot(action, len(legal))
        sensible = legal & (views["actions"][:, self.senseless] == 0)
        sensible = jnp.where(sensible.any(), sensible, legal)
        draws = Draws(fold(key, 1))
        action = jnp.where(draws.chance(self.explore), draws.weighted(sensible), action)
        probability = with_exploration(usual, sensible, self.explore)[action]
        return action, next_memory, Noted(observation, jnp.minimum(probability, 1))

    def speak(self, system: System, tracker: PyTree, action: Int[Array, ""], key: Key) -> PyTree:
        return self.policy.speak(system, tracker, action, key)
