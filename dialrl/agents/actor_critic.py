"""What A2C, TRACER and PPO share: a critic beside the policy, and the losses beside its gain."""

from typing import Self

from jaxtyping import Array, Int

from dialrl.agents.distributions import Distribution
from dialrl.agents.losses import PerTurn
from dialrl.agents.parts import shared_network, sparse
from dialrl.agents.parts.networks import Network
from dialrl.agents.parts.packing import Batch, Turns
from dialrl.agents.parts.sparse import Outputs, Terms
from dialrl.agents.softmax_agent import Model, SoftmaxAgent
from dialrl.core import ActionSpace, Statistics


class ActorCritic(SoftmaxAgent, kw_only=True):
    """A policy and a critic V on the same hidden layers."""

    entropy_weight: float
    critic_weight: float
    barrier_weight: float | None = None
    rate_halving: float | None = None

    action_spaces = tuple(ActionSpace)

    def heads(self) -> dict[str, int]:
        return {"policy": self.spec.actions, "critic": 1}

    def scheduled(self, dialogues_seen: Int[Array, ""]) -> Self:
        agent = super().scheduled(dialogues_seen)
        if self.rate_halving is None:
            return agent
        slowing = 1 + dialogues_seen / self.rate_halving
        return agent.replace(learning_rate=self.learning_rate / slowing)

    def terms(self, now: Outputs, average: Outputs | None, turns: Turns) -> tuple[Terms, Terms]:
        """Each turn's terms whose gradients are needed apart, and its statistics."""
        raise NotImplementedError

    def summed_gradients(self, model: Model, batch: Batch) -> tuple[dict[str, Network], Statistics]:
        """The gradient of each term's sum over the batch, and the mean of each statistic."""
        given = self.terms, model.weights, model.average, batch
        if self.share_weights:
            return shared_network.summed_gradients(self.spec, *given)
        return sparse.summed_gradients(*given)

    def other_losses(self, policy: Distribution, critic_loss: PerTurn) -> tuple[PerTurn, Terms]:
        """All that a turn adds to the loss beside the policy's gain, and its statistics."""
        entropy = policy.entropy()
        loss = self.critic_weight * critic_loss - self.entropy_weight * entropy
        if self.barrier_weight is not None:  # unlike the entropy's, its pull lasts near 0 and 1
            loss += self.barrier_weight * policy.cross_entropy(policy.uninformed())
        if self.spec.action_shape:
            # The mean cost is known exactly. In the reward it would be noise to every other action.
            loss += self.scaled(self.act_cost * policy.probabilities().sum(-1))
        return loss, {"critic_loss": critic_loss, "entropy": entropy}
