"""What the policy-gradient agents share: a softmax policy, and replay of whole dialogues."""

from typing import NamedTuple, Protocol

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float, Int

from dialrl.agents import losses
from dialrl.agents.parts.exploration import epsilon_greedy, greedy, with_exploration
from dialrl.agents.parts.networks import Network, dense, features
from dialrl.agents.parts.neural import NeuralAgent
from dialrl.agents.parts.packing import Batch, Turns
from dialrl.agents.parts.replay import DialogueReplay
from dialrl.agents.returns import ImportanceWeights, importance_weights
from dialrl.backend.draws import Draws, Key, fold
from dialrl.core import Dialogues, Observation, Statistics, Views, static


class ExtraLoss(Protocol):
    """A pytree whose gradient joins each update, outside any trust region."""

    def gradient(
        self, agent: "SoftmaxAgent", weights: Network, key: Key
    ) -> tuple[Network, Statistics]: ...


class Model(NamedTuple):
    """All that an update changes."""

    weights: Network
    optimiser: optax.OptState
    average: Network | None  # the trust region's average policy


class Learner(NamedTuple):
    model: Model
    replay: DialogueReplay | None


class SoftmaxAgent(NeuralAgent, kw_only=True):
    """A field with a default is a switch, which is off unless an algorithm's YAML file sets it."""

    behaviour: str = static()
    test_action: str = static()
    mask_softmax: bool = static()

    replay: int = static(default=0)  # 0 learns from fresh dialogues only
    minibatch: int = static(default=0)
    warm_up: int = 0
    warm_up_unit: str = static(default="dialogues")

    importance_weights: bool = static(default=False)
    clip: str = static(default="none")
    ratio_min: float = 1.0
    ratio_max: float = 1.0

    extra_loss: ExtraLoss | None = None  # set by code, never by a config

    def heads(self) -> dict[str, int]:
        """The size of each output layer; one is the `policy`."""
        raise NotImplementedError

    def gradient(self, model: Model, batch: Batch) -> tuple[Network, Statistics]:
        """The direction to descend."""
        raise NotImplementedError

    def step(self, model: Model, gradient: Network) -> Model:
        weights, optimiser = self.apply_gradient(model.weights, model.optimiser, gradient)
        return model._replace(weights=weights, optimiser=optimiser)

    def new_model(self, weights: Network) -> Model:
        return Model(weights, self.descent().init(weights), None)

    def init(self, key: Key) -> Learner:
        model = self.new_model(self.new_network(key, self.heads()))
        if not self.replay:
            return Learner(model, None)
        behaviour = jnp.zeros(self.spec.actions)
        return Learner(model, DialogueReplay.empty(self.spec, self.views, self.replay, behaviour))

    def weights(self, learner: Learner) -> Network:
        return learner.model.weights

    def with_weights(self, learner: Learner, weights: Network) -> Learner:
        return learner._replace(model=self.new_model(weights))

    def policy_weights(self, weights: Network) -> Network:
        """Those on which the policy depends."""
        return {name: layer for name, layer in weights.items() if name != "critic"}

    def logits(self, weights: Network, views: Views) -> Float[Array, "*turns actions"]:
        """Before any mask."""
        return dense(weights["policy"], features(weights, views["belief"]))

    def log_policy(
        self, logits: Float[Array, "*turns actions"], legal: Bool[Array, "*turns actions"]
    ) -> Float[Array, "*turns actions"]:
        """The policy as the losses see it. Acting obeys the mask whatever `mask_softmax` says."""
        return losses.log_policy(logits, legal) if self.mask_softmax else jax.nn.log_softmax(logits)

    def act(
        self, weights: Network, memory: None, observation: Observation, key: Key
    ) -> tuple[Int[Array, ""], None]:
        logits = self.logits(weights, observation.views)
        if self.test_action == "greedy":
            return greedy(logits, observation.legal), None
        return Draws(key).weighted(jnp.exp(losses.log_policy(logits, observation.legal))), None

    def explore(
        self,
        learner: Learner,
        memory: None,
        observation: Observation,
        dialogues_seen: Int[Array, ""],
        key: Key,
    ) -> tuple[Int[Array, ""], None, Float[Array, "actions"]]:
        """Notes mu, the distribution that the action was drawn from."""
        logits = self.logits(learner.model.weights, observation.views)
        if self.behaviour == "greedy":
            behaviour = epsilon_greedy(logits, observation.legal, self.epsilon(dialogues_seen))
        else:
            pi = jnp.exp(losses.log_policy(logits, observation.legal))
            behaviour = with_exploration(pi, observation.legal, self.epsilon(dialogues_seen))
        return Draws(key).weighted(behaviour), None, behaviour

    def learn(
        self, learner: Learner, fresh: Dialogues, dialogues_seen: Int[Array, ""], key: Key
    ) -> tuple[Learner, Statistics]:
        replay = None if learner.replay is None else learner.replay.add(fresh)
        if replay is None:
            batch = Batch(fresh, jnp.arange(len(fresh.action)))
        else:
            batch = Batch(replay.dialogues, replay.pick(fold(key, 0), self.minibatch))

        @jax.jit  # so that its shapes cost no second trace
        def update(model: Model) -> tuple[Model, Statistics]:
            gradient, statistics = self.gradient(model, batch)
            if self.extra_loss is not None:
                more, noted = self.extra_loss.gradient(self, model.weights, fold(key, 1))
                gradient, statistics = optax.tree.add(gradient, more), statistics | noted
            return self.step(model, gradient), statistics

        if replay is None:
            model, statistics = update(learner.model)
            return Learner(model, None), statistics
        idle = optax.tree.zeros_like(jax.eval_shape(update, learner.model)[1])
        collected = replay.added if self.warm_up_unit == "dialogues" else replay.turns_added
        model, statistics = jax.lax.cond(
            collected >= self.warm_up, update, lambda model: (model, idle), learner.model
        )
        return Learner(model, replay), statistics

    def log_ratio(
        self, log_pi: Float[Array, "turns actions"], turns: Turns
    ) -> Float[Array, "turns"]:
        """log(pi / mu) of the action taken. It carries no gradient."""
        behaviour = losses.chosen(turns.extras, turns.action)
        return jax.lax.stop_gradient(losses.chosen(log_pi, turns.action)) - jnp.log(behaviour)

    def weigh(
        self, log_pi: Float[Array, "turns actions"], turns: Turns
    ) -> tuple[ImportanceWeights, dict[str, Array]]:
        """The importance weights, and for each turn whether its ratio is beyond each bound."""
        if not self.importance_weights:
            return ImportanceWeights(jnp.ones(()), jnp.ones(()), jnp.ones(())), {}
        log_ratio = self.log_ratio(log_pi, turns)
        weights = importance_weights(
            log_ratio, turns.timeline, self.clip, self.ratio_min, self.ratio_max
        )
        return weights, {
            "ratios_below": log_ratio < jnp.log(self.ratio_min),
            "ratios_above": log_ratio > jnp.log(self.ratio_max),
        }
