"""eNACER (Su et al., 2017): the episodic natural actor-critic, on replayed dialogues."""

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float

from dialrl.agents.distributions import distribution
from dialrl.agents.losses import PerTurn, Scores
from dialrl.agents.parts import natural_gradient, sizes
from dialrl.agents.parts.natural_gradient import Factors, Rows
from dialrl.agents.parts.networks import Network, activations, backpropagate, clipped
from dialrl.agents.parts.packing import Batch, Turns
from dialrl.agents.returns import discounted_sum
from dialrl.agents.softmax_agent import Model, SoftmaxAgent
from dialrl.core import ActionSpace, Dialogues, Statistics, static
from dialrl.errors import UserError

_LARGEST_SYSTEM = 1024  # equations; memory grows with their square


class ENACER(SoftmaxAgent, kw_only=True):
    """A policy without a critic. Each replayed dialogue gives one linear equation."""

    ridge: float
    target: str = static()
    row_entropy: float
    entropy_weight: float
    step_rule: str = static()
    step_halving: float

    action_spaces = tuple(ActionSpace)

    @classmethod
    def demonstration_refusal(cls, use: str) -> str | None:
        if use == "replay":
            return "its update is a least-squares fit, to which no supervised loss can be added"
        return None

    def check(self) -> None:
        super().check()
        if self.minibatch > _LARGEST_SYSTEM:
            raise UserError(
                f"algo.minibatch={self.minibatch} will not do: algo=enacer solves for at most "
                f"{_LARGEST_SYSTEM} dialogues at once."
            )
        factors = sizes.turn(self.spec, self.views) + 2 * sum(self.hidden) + self.minibatch
        sizes.check_memory(minibatch=self.minibatch * self.spec.max_steps * factors)

    def heads(self) -> dict[str, int]:
        return {"policy": self.spec.actions}

    def new_optimiser(self) -> optax.GradientTransformation:
        if self.step_rule == "adam":
            return super().new_optimiser()
        shrinking = optax.sgd(lambda updates: 1 / (1 + updates / self.step_halving))
        return clipped(shrinking, self.max_gradient_norm)

    # A GPU would multiply in TF32, whose rounding errors outweigh a small ridge.
    @jax.default_matmul_precision("highest")
    def gradient(self, model: Model, batch: Batch) -> tuple[Network, Statistics]:
        """Minus the natural gradient: the x of equation 7."""
        chunks, (factors, returns, sums) = batch.stack(
            lambda turns: self._equations(model.weights, turns, batch.size)
        )
        rows: Rows
        if factors is None:
            dialogues = jax.tree.map(lambda field: field[batch.picks], batch.store)
            rows = natural_gradient.WrittenOut(self._terms_of_dialogue, model.weights, dialogues)
        else:
            rows = natural_gradient.Factored(factors, chunks)
        alpha = natural_gradient.dual_solution(rows.gram(), returns.sum(0), self.ridge)
        direction = rows.combine(-alpha)
        turns = batch.lengths.sum()
        statistics = {name: total.sum() / turns for name, total in sums.items()}
        statistics["natural_gradient_norm"] = optax.tree.norm(direction)
        if self.step_rule == "divergence":
            curvature = rows.fisher_norm(direction) / turns
            length = jnp.where(curvature > 0, jnp.sqrt(2 * self.learning_rate / curvature), 0)
            direction = optax.tree.scale(length, direction)
        return direction, statistics

    def _terms(self, logits: Scores, turns: Turns | Dialogues) -> PerTurn:
        """Their gradients, summed over a dialogue, are its row."""
        policy = distribution(self, logits, turns.legal)
        return policy.log_prob(turns.action) + self.row_entropy * policy.entropy()

    def _terms_of_dialogue(self, weights: Network, one: Dialogues) -> PerTurn:
        return jnp.where(one.mask, self._terms(self.logits(weights, one.views), one), 0)

    def _equations(
        self, weights: Network, turns: Turns, dialogues: int
    ) -> tuple[Factors | None, Float[Array, "dialogues"], Statistics]:
        """What a chunk adds to each dialogue's row and return, and sums of statistics."""
        timeline, logits, factors = turns.timeline, self.logits(weights, turns.views), None
        member = jax.nn.one_hot(turns.dialogue, dialogues) * timeline.mask[:, None]
        if not self.share_weights:
            error = jax.grad(lambda logits: self._terms(logits, turns).sum())(logits)
            layers = activations(weights, turns.views["belief"])
            inputs, errors = backpropagate(weights, layers, {"policy": error[:, None]})
            factors = Factors(inputs, {name: each[:, 0] for name, each in errors.items()}, member)

        policy, reward = distribution(self, logits, turns.legal), self.scaled(turns.reward)
        importance, statistics = self.importance(policy, turns)
        if self.target == "last_reward":
            reward = jnp.where(timeline.remaining == 1, reward, 0)
        reward -= self.entropy_weight * policy.log_prob(turns.action)
        if self.spec.action_shape:
            reward -= self.scaled(self.act_cost * turns.action.sum(-1))
        returns = discounted_sum(reward, timeline, self.discount, importance.onward)
        sums = jax.tree.map(timeline.total, statistics | {"entropy": policy.entropy()})
        return factors, jnp.where(timeline.step == 0, returns, 0) @ member, sums
