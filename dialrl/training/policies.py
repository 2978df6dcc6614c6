"""Everything that can play the system's side of a dialogue."""

from typing import Any

import jax.numpy as jnp
from flax import struct
from jaxtyping import Array, Int, PyTree

from dialrl.backend.draws import Draws, Key
from dialrl.core import Agent, Observation, System

Choice = tuple[Int[Array, ""], PyTree, PyTree]  # the action, the next memory, notes for learning


class Policy(struct.PyTreeNode):
    """Chooses a summary action from what it sees, then speaks the act that it stands for."""

    @property
    def views(self) -> tuple[str, ...]:
        return ()

    def blank_memory(self) -> PyTree:
        return None

    def choose(self, memory: PyTree, observation: Observation, key: Key) -> Choice:
        raise NotImplementedError

    def speak(self, system: System, tracker: Any, action: Int[Array, ""], key: Key) -> Any:
        return system.resolve(tracker, action, key)


class Random(Policy):
    """Uniform over the actions that the mask allows."""

    def choose(self, memory: PyTree, observation: Observation, key: Key) -> Choice:
        return Draws(key).weighted(observation.legal), None, None


class Handcrafted(Policy):
    """The simulator's own rules, which speak full acts and so have nothing to choose."""

    def choose(self, memory: PyTree, observation: Observation, key: Key) -> Choice:
        return jnp.int32(0), None, None

    def speak(self, system: System, tracker: Any, action: Int[Array, ""], key: Key) -> Any:
        return system.handcrafted(tracker, key)


class _OfAgent(Policy):
    agent: Agent

    @property
    def views(self) -> tuple[str, ...]:
        return self.agent.views

    def blank_memory(self) -> PyTree:
        return self.agent.blank_memory()


class Learned(_OfAgent):
    """An agent as it is tested and used."""

    weights: PyTree

    def choose(self, memory: PyTree, observation: Observation, key: Key) -> Choice:
        return *self.agent.act(self.weights, memory, observation, key), None


class Exploring(_OfAgent):
    """An agent as it trains, after `played` dialogues."""

    learner: PyTree
    dialogues_seen: Int[Array, ""]

    def choose(self, memory: PyTree, observation: Observation, key: Key) -> Choice:
        return self.agent.explore(self.learner, memory, observation, self.dialogues_seen, key)
