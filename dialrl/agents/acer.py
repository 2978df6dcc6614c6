"""ACER (Wang et al., 2017), with TRACER's trust region in the space of the weights."""

import jax
import jax.numpy as jnp

from dialrl.agents import losses
from dialrl.agents.distributions import Distribution, OneAction
from dialrl.agents.losses import Scores
from dialrl.agents.parts.packing import Turns
from dialrl.agents.returns import retrace
from dialrl.agents.tracer import TRACER, Objectives
from dialrl.core import ActionSpace


class ACER(TRACER, kw_only=True):
    """The critic is Q, fitted to Retrace targets."""

    truncation: float
    trace_decay: float

    action_spaces = (ActionSpace.ONE,)  # its critic has an output for each thing that it can choose

    def heads(self) -> dict[str, int]:
        return {"policy": self.spec.actions, "critic": self.spec.actions}

    def objectives(self, policy: Distribution, critic: Scores, turns: Turns) -> Objectives:
        assert isinstance(policy, OneAction)
        log_pi, q_taken = policy.log_pi, losses.chosen(critic, turns.action)
        log_ratio = self.log_ratio(policy, turns)
        q_retrace = retrace(
            q=q_taken,
            value=(jnp.exp(log_pi) * critic).sum(-1),
            reward=self.scaled(turns.reward),
            log_ratio=log_ratio,
            timeline=turns.timeline,
            discount=self.discount,
            trace_decay=self.trace_decay,
        )
        q_retrace = jax.lax.stop_gradient(q_retrace)
        gain = losses.truncated_policy_objective(
            log_pi,
            q=critic,
            behaviour=turns.extras,
            action=turns.action,
            q_retrace=q_retrace,
            truncation=self.truncation,
        )
        statistics = {"ratios_above": log_ratio > jnp.log(self.truncation)}
        return Objectives(gain, (q_retrace - q_taken) ** 2, statistics)
