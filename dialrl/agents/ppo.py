"""PPO (Schulman et al., 2017), with generalised advantages (Schulman et al., 2016)."""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int

from dialrl.agents import losses
from dialrl.agents.actor_critic import ActorCritic
from dialrl.agents.distributions import Action, distribution
from dialrl.agents.parts import sizes
from dialrl.agents.parts.imitation import SupervisedLoss
from dialrl.agents.parts.networks import Network, clipped, dense, features, new_network
from dialrl.agents.parts.packing import Batch, Turns
from dialrl.agents.parts.sparse import Outputs
from dialrl.agents.returns import discounted_sum, lambda_return, td_errors
from dialrl.agents.softmax_agent import Learner, Model
from dialrl.backend.draws import Draws, Key, fold
from dialrl.core import Dialogues, Observation, Statistics, Views, static

_LOG_CAP = math.log(10)  # of the ratio, which clipping leaves unbounded where the advantage is < 0
_LEAST_DEVIATION = 1e-4


class Targets(NamedTuple):
    """What an update works out for each turn before its first step."""

    log_behaviour: Float[Array, "turns"]
    advantage: Float[Array, "turns"]
    value: Float[Array, "turns"]


class PPO(ActorCritic, kw_only=True):
    """Several passes over the dialogues just played. conf/algo/ppo.yaml has its keys."""

    epochs: int
    minibatch_turns: int = static()
    clip_range: float
    gae_lambda: float
    critic_lambda: float
    normalise_advantages: bool = static()
    optimiser: str = static()
    critic_hidden: tuple[int, ...] | None = static()
    critic_learning_rate: float

    extra_loss: SupervisedLoss | None = None

    def check(self) -> None:
        super().check()
        turn = sizes.turn(self.spec, self.views)
        sizes.check_memory(
            update_every=4 * self.update_every * self.spec.max_steps * turn,
            minibatch_turns=16 * self.minibatch_turns * (turn + sum(self.hidden)),
            critic_hidden=sizes.network(self._critic_layers),
        )

    def heads(self) -> dict[str, int]:
        return super().heads() if self.critic_hidden is None else {"policy": self.spec.actions}

    @property
    def _critic_layers(self) -> tuple[int, ...]:
        return (*self.spec.view("belief").shape, *(self.critic_hidden or ()))

    def new_weights(self, draws: Draws) -> Network:
        weights = super().new_weights(draws)
        if self.critic_hidden is None:
            return weights
        own: Any = new_network(
            draws, self._critic_layers, {"value": 1}, self.initialiser, self.head_scale
        )
        return weights | {"critic": own}

    def outputs(self, weights: Network, views: Views) -> Outputs:
        if self.critic_hidden is None:
            return super().outputs(weights, views)
        own: Any = weights["critic"]  # a whole network
        value = dense(own["value"], features(own, views["belief"]))
        return super().outputs(self.policy_weights(weights), views) | {"critic": value}

    def new_optimiser(self) -> optax.GradientTransformation:
        rule = optax.adam if self.optimiser == "adam" else _rmsprop
        main = clipped(rule(self.learning_rate), self.max_gradient_norm)
        if self.critic_hidden is None:
            return main
        return optax.partition(
            {"main": main, "critic": optax.adam(self.critic_learning_rate)},
            lambda weights: dict.fromkeys(weights, "main") | {"critic": "critic"},
        )

    def targets(self, weights: Network, fresh: Dialogues) -> Targets:
        """For the padded turns, laid end to end."""
        steps, size = fresh.mask.shape[1], fresh.mask.size

        def add_chunk(found: Targets, turns: Turns) -> Targets:
            now, timeline = self.outputs(weights, turns.views), turns.timeline
            policy, value = distribution(self, now["policy"], turns.legal), now["critic"][:, 0]
            td_error = td_errors(self.scaled(turns.reward), value, timeline, self.discount)
            chunk = Targets(
                policy.log_behaviour(turns.extras, turns.action),
                discounted_sum(td_error, timeline, self.discount * self.gae_lambda),
                lambda_return(value, td_error, timeline, self.discount * self.critic_lambda),
            )
            rows = jnp.where(timeline.mask, turns.dialogue * steps + timeline.step, size)
            return jax.tree.map(lambda all_, new: all_.at[rows].set(new, mode="drop"), found, chunk)

        batch = Batch(fresh, jnp.arange(len(fresh.mask)))
        return batch.fold(add_chunk, Targets(*jnp.zeros((3, size), jnp.float32)))

    def loss(
        self, weights: Network, seen: Observation, action: Action, targets: Targets
    ) -> tuple[Float[Array, ""], Statistics]:
        now = self.outputs(weights, seen.views)
        policy = distribution(self, now["policy"], seen.legal)
        ratio = jnp.exp(jnp.minimum(policy.log_prob(action) - targets.log_behaviour, _LOG_CAP))
        gain = losses.clipped_objective(ratio, targets.advantage, self.clip_range)
        loss, statistics = self.other_losses(policy, (targets.value - now["critic"][:, 0]) ** 2)
        statistics["ratios_clipped"] = jnp.abs(ratio - 1) > self.clip_range
        return (loss - gain).mean(), jax.tree.map(jnp.mean, statistics)

    def learn(
        self, learner: Learner, fresh: Dialogues, dialogues_seen: Int[Array, ""], key: Key
    ) -> tuple[Learner, Statistics]:
        """Each pass shuffles the turns. Its last minibatch is filled up from its first."""
        agent, targets = self.scheduled(dialogues_seen), self.targets(learner.model.weights, fresh)
        if self.normalise_advantages:  # an action's cost keeps its size beside them
            advantage, real = targets.advantage, fresh.mask.ravel()
            scale = 1 / jnp.maximum(advantage.std(where=real), _LEAST_DEVIATION)
            targets = targets._replace(advantage=scale * (advantage - advantage.mean(where=real)))
            agent = agent.replace(act_cost=scale * agent.act_cost)
        padded = Observation(fresh.views, fresh.legal), fresh.action
        turns = (*jax.tree.map(lambda field: jax.lax.collapse(field, 0, 2), padded), targets)
        played, supervised = fresh.mask.sum(), self.supervised_loss(learner)
        steps = -(-played // self.minibatch_turns)

        @jax.jit  # `eval_shape` and the loop then share one trace
        def descend(model: Model, rows: Int[Array, "turns"], key: Key) -> tuple[Model, Statistics]:
            minibatch = jax.tree.map(lambda field: field[rows], turns)
            gradient, statistics = jax.grad(agent.loss, has_aux=True)(model.weights, *minibatch)
            if supervised is not None:
                more, fit = supervised.gradient(self, model.weights, key)
                # Its weight is beside a sum over a dialogue's turns, and `loss` is their mean.
                gradient = optax.tree.add_scale(gradient, len(fresh.mask) / played, more)
                statistics |= fit
            return agent.step(model, gradient), statistics

        def one_pass(epoch: Array, carry: tuple) -> tuple:
            draws = Draws(fold(key, epoch))
            order = jnp.argsort(jnp.where(fresh.mask.ravel(), draws.uniform((fresh.mask.size,)), 2))
            for_steps = draws.key()

            def one_step(step: Array, carry: tuple) -> tuple:
                places = step * self.minibatch_turns + jnp.arange(self.minibatch_turns)
                model, statistics = descend(carry[0], order[places % played], fold(for_steps, step))
                return model, optax.tree.add(carry[1], statistics)

            return jax.lax.fori_loop(0, steps, one_step, carry)

        rows = jnp.zeros(self.minibatch_turns, jnp.int32)
        nothing = optax.tree.zeros_like(descend.eval_shape(learner.model, rows, key)[1])
        model, sums = jax.lax.fori_loop(0, self.epochs, one_pass, (learner.model, nothing))
        return learner._replace(model=model), optax.tree.scale(1 / (self.epochs * steps), sums)


def _rmsprop(rate: float) -> optax.GradientTransformation:
    """With PyTorch's defaults, as ConvLab has it."""
    return optax.rmsprop(rate, decay=0.99, eps_in_sqrt=False)
