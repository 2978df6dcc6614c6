"""The advantage actor-critic, on fresh dialogues or with experience replay (Su et al., 2017)."""

import optax

from dialrl.agents.actor_critic import ActorCritic
from dialrl.agents.distributions import distribution
from dialrl.agents.parts.networks import Network
from dialrl.agents.parts.packing import Batch, Turns
from dialrl.agents.parts.sparse import Outputs, Terms
from dialrl.agents.returns import discounted_sum, lambda_return, td_errors
from dialrl.agents.softmax_agent import Model
from dialrl.agents.tracer import TRACER
from dialrl.core import Statistics, static


class A2C(ActorCritic, kw_only=True):
    """A policy and a critic V on the same hidden layers, trained on the dialogues just played."""

    reduction: str = static()
    gae_lambda: float
    critic_lambda: float | None = None

    def terms(self, now: Outputs, _: Outputs | None, turns: Turns) -> tuple[Terms, Terms]:
        """Each turn's loss, and its statistics."""
        timeline, reward, value = turns.timeline, self.scaled(turns.reward), now["critic"][:, 0]
        policy = distribution(self, now["policy"], turns.legal)
        td_error = td_errors(reward, value, timeline, self.discount)
        advantage = discounted_sum(td_error, timeline, self.discount * self.gae_lambda)
        gain = advantage * policy.log_prob(turns.action)
        if self.critic_lambda is None:
            returns = discounted_sum(reward, timeline, self.discount)
        else:
            returns = lambda_return(value, td_error, timeline, self.discount * self.critic_lambda)
        loss, statistics = self.other_losses(policy, (returns - value) ** 2)
        return {"loss": loss - gain}, statistics

    def gradient(self, model: Model, batch: Batch) -> tuple[Network, Statistics]:
        gradients, statistics = self.summed_gradients(model, batch)
        per_dialogue = 1 / batch.size if self.reduction == "mean" else 1
        return optax.tree.scale(per_dialogue, gradients["loss"]), statistics


class A2CER(TRACER, kw_only=True):
    """A2C with experience replay: TRACER's equations 3 to 5, without its trust region."""

    trust_region: bool = static(default=False)
    trust_bound: float = 0.0
    average_rate: float = 1.0
