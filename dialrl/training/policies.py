"""Everything that can play the system's side of a dialogue."""

from typing import Any, ClassVar

import jax.numpy as jnp
from flax import struct
from jaxtyping import Array, Int, PyTree

from dialrl.backend.draws import Draws, Key
from dialrl.core import Agent, Observation, Spec, System
from dialrl.errors import UserError

Choice = tuple[Int[Array, ""], PyTree, PyTree]  # the action, the next memory, extras for learning


class Policy(struct.PyTreeNode):
    """Chooses a summary action from what it sees, then speaks the act that it stands for."""

    is_handcrafted: ClassVar[bool] = False  # whether the simulator's own rules speak for it

    @property
    def views(self) -> tuple[str, ...]:
        return ()

    def blank_memory(self) -> PyTree:
        return None

    def choose(self, memory: PyTree, observation: Observation, key: Key) -> Choice:
        raise NotImplementedError

    def speak(self, system: System, tracker: Any, action: Int[Array, ""], key: Key) -> Any:
        if self.is_handcrafted:
            return system.handcrafted(tracker, key)
        return system.resolve(tracker, action, key)

    def for_programs(self, spec: Spec) -> "Policy":
        """The form in which it plays on a simulator, without static fields that it never reads."""
        return self


class Random(Policy):
    """Uniform over the actions that the mask allows."""

    def choose(self, memory: PyTree, observation: Observation, key: Key) -> Choice:
        return Draws(key).weighted(observation.legal), None, None

    def for_programs(self, spec: Spec) -> Policy:
        return RandomSet() if spec.action_shape else self


class RandomSet(Policy):
    """Likewise where a turn is a set: it holds that one action."""

    def choose(self, memory: PyTree, observation: Observation, key: Key) -> Choice:
        legal = observation.legal
        return jnp.arange(len(legal)) == Draws(key).weighted(legal), None, None


class Handcrafted(Policy):
    """The simulator's own rules, which speak full acts and so have nothing to choose."""

    is_handcrafted: ClassVar[bool] = True

    def choose(self, memory: PyTree, observation: Observation, key: Key) -> Choice:
        return jnp.int32(0), None, None

    def for_programs(self, spec: Spec) -> Policy:
        return HandcraftedSet() if spec.action_shape else self


class HandcraftedSet(Handcrafted):
    """Likewise where a turn is a set."""

    def choose(self, memory: PyTree, observation: Observation, key: Key) -> Choice:
        return jnp.zeros_like(observation.legal), None, None


def with_own_views(agent: Agent) -> Agent:
    """The same agent, knowing of no other views, whose sizes may change with a table."""
    return agent.replace(spec=agent.spec.only(agent.views))


class _OfAgent(Policy):
    agent: Agent

    @property
    def views(self) -> tuple[str, ...]:
        return self.agent.views

    def blank_memory(self) -> PyTree:
        return self.agent.blank_memory()

    def for_programs(self, spec: Spec) -> Policy:
        return self.replace(agent=with_own_views(self.agent))

    def _checked(self, choice: Any, method: str, *parts: str) -> Any:
        where, shape = f"{type(self.agent).__name__}.{method}", self.agent.spec.action_shape
        if not isinstance(choice, tuple | list) or len(choice) != len(parts):
            raise UserError(f"{where} must return ({', '.join(parts)}).")
        if (given := jnp.shape(choice[0])) != shape:
            raise UserError(f"{where} must return an action of shape {shape}, and not {given}.")
        return choice


class Learned(_OfAgent):
    """An agent as it is tested and used."""

    weights: PyTree

    def choose(self, memory: PyTree, observation: Observation, key: Key) -> Choice:
        choice = self.agent.act(self.weights, memory, observation, key)
        action, memory = self._checked(choice, "act", "action", "memory")
        return action, memory, None


class Exploring(_OfAgent):
    """An agent as it trains, after `dialogues_seen` dialogues."""

    learner: PyTree
    dialogues_seen: Int[Array, ""]

    def choose(self, memory: PyTree, observation: Observation, key: Key) -> Choice:
        choice = self.agent.explore(self.learner, memory, observation, self.dialogues_seen, key)
        return self._checked(choice, "explore", "action", "memory", "extras")
