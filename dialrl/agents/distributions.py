"""A policy's distribution on each turn: over single actions, or over sets of them.

Losses use only these methods, so each is written once for both kinds of simulator.
"""

import math
from typing import Self

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Shaped

from dialrl.agents import losses
from dialrl.agents.losses import PerTurn, Scores
from dialrl.agents.parts.exploration import greedy
from dialrl.backend.draws import Draws, Key
from dialrl.core import Agent

Action = Shaped[Array, "*turns_and_action"]
Legal = Bool[Array, "*turns actions"]
Share = Float[ArrayLike, ""]


class Distribution:
    """Made from the logits and the mask of one turn, or of any batch of turns."""

    def __init__(self, logits: Scores, legal: Legal) -> None:
        self.logits, self.legal = logits, legal

    def probabilities(self) -> Scores:
        """The chance that each action is taken."""
        raise NotImplementedError

    def likeliest(self) -> Action:
        raise NotImplementedError

    def flags(self, action: Action) -> Scores:
        """1 for each action taken, and 0 for the rest."""
        raise NotImplementedError

    def uninformed(self, share: Share = 1.0) -> Scores:
        """A share of the probabilities of a random policy, which treats legal actions alike."""
        raise NotImplementedError

    def draw(self, probabilities: Float[Array, "actions"], key: Key) -> Action:
        raise NotImplementedError

    def log_prob(self, action: Action) -> PerTurn:
        raise NotImplementedError

    def log_behaviour(self, probabilities: Scores, action: Action) -> PerTurn:
        """The log-probability with which `draw` gave the action."""
        raise NotImplementedError

    def entropy(self) -> PerTurn:
        raise NotImplementedError

    def divergence(self, other: Self) -> PerTurn:
        """KL(self || other)."""
        raise NotImplementedError

    def cross_entropy(self, probabilities: Scores) -> PerTurn:
        """The mean of -log pi over draws from these probabilities."""
        raise NotImplementedError

    def with_exploration(self, preferred: Scores, share: Share) -> Scores:
        """These probabilities, with a share given to the `uninformed` ones."""
        return (1 - share) * preferred + self.uninformed(share)

    def imitation_loss(self, action: Action, smoothing: Share) -> PerTurn:
        """With a smoothed label. An action that the mask forbids teaches nothing."""
        return self.cross_entropy(self.with_exploration(self.flags(action), smoothing))

    def agreement(self, action: Action) -> PerTurn:
        """The F1 of the likeliest choice against this one: for single actions, 1 or 0."""
        own, given = self.flags(self.likeliest()), self.flags(action)
        return 1 - jnp.abs(own - given).sum(-1) / jnp.maximum((own + given).sum(-1), 1)


class OneAction(Distribution):
    """A softmax. `log_pi` is what the losses see, where that is not the masked softmax."""

    def __init__(self, logits: Scores, legal: Legal, log_pi: Scores | None = None) -> None:
        super().__init__(logits, legal)
        self.log_pi = losses.log_policy(logits, legal) if log_pi is None else log_pi

    def probabilities(self) -> Scores:
        return jnp.exp(losses.log_policy(self.logits, self.legal))

    def likeliest(self) -> Action:
        return greedy(self.logits, self.legal)

    def flags(self, action: Action) -> Scores:
        return jax.nn.one_hot(action, self.legal.shape[-1])

    def uninformed(self, share: Share = 1.0) -> Scores:
        return share * self.legal / self.legal.sum(-1, keepdims=True)

    def draw(self, probabilities: Float[Array, "actions"], key: Key) -> Action:
        return Draws(key).weighted(probabilities)

    def log_prob(self, action: Action) -> PerTurn:
        return losses.chosen(self.log_pi, action)

    def log_behaviour(self, probabilities: Scores, action: Action) -> PerTurn:
        return jnp.log(losses.chosen(probabilities, action))

    def entropy(self) -> PerTurn:
        return losses.entropy(self.log_pi)

    def divergence(self, other: Self) -> PerTurn:
        return losses.divergence(self.log_pi, other.log_pi)

    def cross_entropy(self, probabilities: Scores) -> PerTurn:
        return -jnp.where(self.legal, probabilities * self.log_pi, 0).sum(-1)

    def imitation_loss(self, action: Action, smoothing: Share) -> PerTurn:
        return super().imitation_loss(action, smoothing) * losses.chosen(self.legal, action)


class ActionSet(Distribution):
    """Each legal action is taken or left on its own, by the sigmoid of its logit."""

    def __init__(self, logits: Scores, legal: Legal) -> None:
        super().__init__(logits, legal)
        self._normaliser = jax.nn.softplus(logits)

    def probabilities(self) -> Scores:
        return jnp.where(self.legal, jax.nn.sigmoid(self.logits), 0)

    def likeliest(self) -> Action:
        return self.legal & (self.logits > 0)

    def flags(self, action: Action) -> Scores:
        return jnp.where(self.legal & (action != 0), 1.0, 0.0).astype(self.logits.dtype)

    def uninformed(self, share: Share = 1.0) -> Scores:
        return share * self.legal / (1 + math.exp(-uninformed_logit(self.legal.shape[-1])))

    def draw(self, probabilities: Float[Array, "actions"], key: Key) -> Action:
        return Draws(key).chance(probabilities)

    def log_prob(self, action: Action) -> PerTurn:
        return -self.cross_entropy(self.flags(action))

    def log_behaviour(self, probabilities: Scores, action: Action) -> PerTurn:
        return jnp.log(jnp.where(action, probabilities, 1 - probabilities)).sum(-1)

    def entropy(self) -> PerTurn:
        return self.cross_entropy(self.probabilities())

    def divergence(self, other: Self) -> PerTurn:
        # Subtracted action by action: the two sums are large beside their difference.
        each = self.probabilities() * (self.logits - other.logits)
        return (each + other._normaliser - self._normaliser).sum(-1, where=self.legal)

    def cross_entropy(self, probabilities: Scores) -> PerTurn:
        return (self._normaliser - probabilities * self.logits).sum(-1, where=self.legal)


def uninformed_logit(actions: int) -> float:
    """A random set holds about the square root of their number. Even odds would say half."""
    return -math.log(actions) / 2


def distribution(agent: Agent, logits: Scores, legal: Legal) -> Distribution:
    """The policy that these logits of the agent stand for."""
    if agent.spec.action_shape:
        return ActionSet(logits, legal)
    return OneAction(logits, legal, agent.log_policy(logits, legal))
