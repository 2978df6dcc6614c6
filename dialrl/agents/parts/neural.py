"""What the feed-forward agents share: a network, its optimiser and an epsilon schedule."""

import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int

from dialrl.agents.parts.exploration import annealed
from dialrl.agents.parts.networks import Network, new_network
from dialrl.backend.draws import Draws, Key
from dialrl.core import Agent, static


class NeuralAgent(Agent, kw_only=True):
    """The fields are explained in the YAML files under conf/algo."""

    hidden: tuple[int, ...] = static()
    initialiser: str = static()
    head_scale: float
    learning_rate: float
    max_gradient_norm: float
    discount: float
    normalise_rewards: bool = static()
    epsilon_start: float
    epsilon_end: float
    epsilon_dialogues: int

    def new_network(self, key: Key, heads: dict[str, int]) -> Network:
        (inputs,) = self.spec.view("belief").shape
        return new_network(
            Draws(key), inputs, self.hidden, heads, self.initialiser, self.head_scale
        )

    def epsilon(self, dialogues_seen: Int[Array, ""]) -> Float[Array, ""]:
        return annealed(
            self.epsilon_start, self.epsilon_end, self.epsilon_dialogues, dialogues_seen
        )

    def scaled(self, reward: Float[Array, "*turns"]) -> Float[Array, "*turns"]:
        return reward / self.spec.success_reward if self.normalise_rewards else reward

    def descent(self) -> optax.GradientTransformation:
        return optax.adam(self.learning_rate)

    def apply_gradient(
        self, weights: Network, state: optax.OptState, gradient: Network
    ) -> tuple[Network, optax.OptState]:
        """One step of the optimiser, after clipping the gradient's norm (0 sets no limit)."""
        norm = optax.tree.norm(gradient)
        too_long = (self.max_gradient_norm > 0) & (norm > self.max_gradient_norm)
        gradient = optax.tree.scale(jnp.where(too_long, self.max_gradient_norm / norm, 1), gradient)
        step, state = self.descent().update(gradient, state)
        return optax.apply_updates(weights, step), state
