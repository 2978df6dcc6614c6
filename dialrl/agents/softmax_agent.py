"""What the policy-gradient agents share: a stochastic policy, and replay of whole dialogues."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float, Int

from dialrl.agents import losses
from dialrl.agents.distributions import Action, Distribution, distribution, uninformed_logit
from dialrl.agents.parts import shared_network, sizes
from dialrl.agents.parts.exploration import annealed
from dialrl.agents.parts.imitation import Pool, SupervisedLoss
from dialrl.agents.parts.networks import Network, clipped, dense, features, new_network
from dialrl.agents.parts.packing import Batch, Turns
from dialrl.agents.parts.replay import DialogueReplay
from dialrl.agents.parts.sparse import Outputs
from dialrl.agents.returns import ImportanceWeights, importance_weights
from dialrl.backend.draws import Draws, Key, fold
from dialrl.core import Agent, Dialogues, Observation, Statistics, Views, static
from dialrl.errors import UserError

_RULE_MINIBATCH = 8  # handcrafted dialogues in each step of imitation
_RULE_RATE = 0.001  # Adam's, in the steps before RL


class Model(NamedTuple):
    """All that an update changes."""

    weights: Network
    optimiser: optax.OptState
    average: Network | None  # the trust region's average policy


class Learner(NamedTuple):
    """All that training carries."""

    model: Model
    replay: DialogueReplay | None
    rules: Pool | None = None  # dialogues of the handcrafted policy


class SoftmaxAgent(Agent, kw_only=True):
    """A feed-forward policy: a softmax or, for sets, sigmoids.

    An algorithm gives its `heads` and its `gradient`. Each group of fields is a file in
    conf/algo/shared. A group with defaults is switched off unless the preset includes that file.
    """

    hidden: tuple[int, ...] = static()
    initialiser: str = static()
    head_scale: float
    learning_rate: float
    max_gradient_norm: float = static()
    discount: float
    normalise_rewards: bool = static()
    epsilon_start: float
    epsilon_end: float
    epsilon_dialogues: int

    behaviour: str = static()
    test_action: str = static()
    mask_softmax: bool = static()

    share_weights: bool = static(default=False)
    act_cost: float = 0.0
    act_cost_dialogues: int = 1

    replay: int = static(default=0)  # 0 learns from fresh dialogues only
    minibatch: int = static(default=0)
    warm_up: int = 0
    warm_up_unit: str = static(default="dialogues")

    importance_weights: bool = static(default=False)
    clip: str = static(default="none")
    ratio_min: float = 1.0
    ratio_max: float = 1.0

    rule_dialogues: int = static(default=0)
    rule_steps: int = 0
    rule_smoothing: float = 0.0
    rule_weight: float = 0.0

    extra_loss: SupervisedLoss | None = None  # on demonstrations; set by code, never by a config

    def heads(self) -> dict[str, int]:
        """The size of each output layer; one is the `policy`."""
        raise NotImplementedError

    def gradient(self, model: Model, batch: Batch) -> tuple[Network, Statistics]:
        """The direction to descend."""
        raise NotImplementedError

    def step(self, model: Model, gradient: Network) -> Model:
        change, optimiser = self.new_optimiser().update(gradient, model.optimiser)
        weights = optax.apply_updates(model.weights, change)
        return model._replace(weights=weights, optimiser=optimiser)

    def scheduled(self, dialogues_seen: Int[Array, ""]) -> Self:
        """The agent with the rates that hold after so many dialogues."""
        cost = annealed(0.0, self.act_cost, self.act_cost_dialogues, dialogues_seen)
        return self.replace(act_cost=cost)

    def new_optimiser(self) -> optax.GradientTransformation:
        return clipped(optax.adam(self.learning_rate), self.max_gradient_norm)

    def new_model(self, weights: Network) -> Model:
        return Model(weights, self.new_optimiser().init(weights), None)

    def check(self) -> None:
        if "critic" in self.heads() and not self.hidden:
            raise UserError("algo.hidden=[] will not do: an actor-critic needs a hidden layer.")
        if self.act_cost and not self.spec.action_shape:
            raise UserError(
                f"algo.act_cost={self.act_cost} would do nothing: this simulator takes one action"
                " on every turn. Leave it out."
            )
        if self.spec.action_shape and not self.mask_softmax:
            raise UserError("algo.mask_softmax=false will not do: sets of actions have no softmax.")
        if self.share_weights:
            shared_network.check(self.spec, self.hidden)
        layers = (*self.spec.view("belief").shape, *self.hidden, sum(self.heads().values()))
        dialogue = self.spec.max_steps * sizes.turn(self.spec, self.views)
        sizes.check_memory(
            hidden=sizes.network(layers),
            replay=self.replay * dialogue,
            rule_dialogues=self.rule_dialogues * dialogue,
        )

    @property
    def reads_labels(self) -> bool:
        return self.share_weights

    def new_weights(self, draws: Draws) -> Network:
        settings = self.heads(), self.initialiser, self.head_scale
        if self.share_weights:
            weights = shared_network.new_network(draws, self.spec, self.hidden, *settings)
        else:
            weights = new_network(draws, (*self.spec.view("belief").shape, *self.hidden), *settings)
        if self.spec.action_shape:
            weights["policy"]["bias"] += uninformed_logit(self.spec.actions)
        return weights

    def init(self, key: Key) -> Learner:
        weights, mu = self.new_weights(Draws(key)), jnp.zeros(self.spec.actions)
        replay = self.replay and DialogueReplay.empty(self.spec, self.views, self.replay, mu)
        return Learner(self.new_model(weights), replay or None)

    @property
    def warm_start_dialogues(self) -> int:
        return self.rule_dialogues

    def warm_start(self, learner: Learner, dialogues: Dialogues, key: Key) -> Learner:
        """Imitate the handcrafted policy, where random play would never meet a success."""
        rules, adam = Pool.of(dialogues), optax.adam(_RULE_RATE)
        loss, weights = self._rule_loss(rules, 1.0), learner.model.weights
        fitted = loss.descend(self, adam, (weights, adam.init(weights)), 0, self.rule_steps, key)
        return self.with_weights(learner, fitted[0])._replace(rules=rules)

    def _rule_loss(self, rules: Pool, weight: float) -> SupervisedLoss:
        return SupervisedLoss(rules, weight, 0.0, _RULE_MINIBATCH, self.rule_smoothing)

    def supervised_loss(self, learner: Learner) -> SupervisedLoss | None:
        """What each update adds. Demonstrations take the place of the handcrafted dialogues."""
        if self.extra_loss is None and learner.rules is not None:
            return self._rule_loss(learner.rules, self.rule_weight)
        return self.extra_loss

    def weights(self, learner: Learner) -> Network:
        return learner.model.weights

    def with_weights(self, learner: Learner, weights: Network) -> Learner:
        return learner._replace(model=self.new_model(weights))

    def policy_weights(self, weights: Network) -> Network:
        """The layers on which the policy depends."""
        return {name: layer for name, layer in weights.items() if name != "critic"}

    def outputs(self, weights: Network, views: Views) -> Outputs:
        """Of each head."""
        if self.share_weights:
            return shared_network.outputs(weights, self.spec, views["belief"])
        hidden = features(weights, views["belief"])
        return {head: dense(weights[head], hidden) for head in self.heads()}

    def logits(self, weights: Network, views: Views) -> Float[Array, "*turns actions"]:
        return self.outputs(weights, views)["policy"]

    def log_policy(
        self, logits: Float[Array, "*turns actions"], legal: Bool[Array, "*turns actions"]
    ) -> Float[Array, "*turns actions"]:
        """The policy as the losses see it. Acting obeys the mask whatever `mask_softmax` says."""
        return losses.log_policy(logits, legal) if self.mask_softmax else jax.nn.log_softmax(logits)

    @property
    def acts_at_random(self) -> bool:
        return self.test_action == "sample"

    def act(
        self, weights: Network, memory: None, observation: Observation, key: Key
    ) -> tuple[Action, None]:
        policy = distribution(self, self.logits(weights, observation.views), observation.legal)
        if self.test_action == "greedy":
            return policy.likeliest(), None
        return policy.draw(policy.probabilities(), key), None

    def explore(
        self,
        learner: Learner,
        memory: None,
        observation: Observation,
        dialogues_seen: Int[Array, ""],
        key: Key,
    ) -> tuple[Action, None, Float[Array, "actions"]]:
        """Its extras are mu, the distribution that the action was drawn from."""
        logits = self.logits(learner.model.weights, observation.views)
        epsilon = annealed(
            self.epsilon_start, self.epsilon_end, self.epsilon_dialogues, dialogues_seen
        )
        policy, is_greedy = (
            distribution(self, logits, observation.legal),
            self.behaviour == "greedy",
        )
        preferred = policy.flags(policy.likeliest()) if is_greedy else policy.probabilities()
        behaviour = policy.with_exploration(preferred, epsilon)
        return policy.draw(behaviour, key), None, behaviour

    def learn(
        self, learner: Learner, fresh: Dialogues, dialogues_seen: Int[Array, ""], key: Key
    ) -> tuple[Learner, Statistics]:
        replay = None if learner.replay is None else learner.replay.add(fresh)
        if replay is None:
            batch = Batch(fresh, jnp.arange(len(fresh.action)))
        else:
            batch = Batch(replay.dialogues, replay.pick(fold(key, 0), self.minibatch))

        agent, supervised = self.scheduled(dialogues_seen), self.supervised_loss(learner)

        @jax.jit  # `eval_shape` and `cond` then share one trace
        def update(model: Model) -> tuple[Model, Statistics]:
            gradient, statistics = agent.gradient(model, batch)
            if supervised is not None:  # equation 8 of Su et al., outside any trust region
                more, fit = supervised.gradient(self, model.weights, fold(key, 1))
                gradient, statistics = optax.tree.add(gradient, more), statistics | fit
            return agent.step(model, gradient), statistics

        if replay is None:
            model, statistics = update(learner.model)
            return learner._replace(model=model), statistics
        idle = optax.tree.zeros_like(jax.eval_shape(update, learner.model)[1])
        collected = replay.added if self.warm_up_unit == "dialogues" else replay.turns_added
        model, statistics = jax.lax.cond(
            collected >= self.warm_up, update, lambda model: (model, idle), learner.model
        )
        return learner._replace(model=model, replay=replay), statistics

    def scaled(self, reward: Float[Array, "*turns"]) -> Float[Array, "*turns"]:
        """Rewards on the scale that it learns from."""
        return reward / self.spec.success_reward if self.normalise_rewards else reward

    def log_ratio(self, policy: Distribution, turns: Turns) -> Float[Array, "turns"]:
        """log(pi / mu) of the action taken. It carries no gradient."""
        log_mu = policy.log_behaviour(turns.extras, turns.action)
        return jax.lax.stop_gradient(policy.log_prob(turns.action)) - log_mu

    def importance(
        self, policy: Distribution, turns: Turns
    ) -> tuple[ImportanceWeights, dict[str, Array]]:
        """The importance weights, and for each turn whether its ratio is beyond each bound."""
        if not self.importance_weights:
            return ImportanceWeights(jnp.ones(()), jnp.ones(()), jnp.ones(())), {}
        log_ratio = self.log_ratio(policy, turns)
        weights = importance_weights(
            log_ratio, turns.timeline, self.clip, self.ratio_min, self.ratio_max
        )
        return weights, {
            "ratios_below": log_ratio < jnp.log(self.ratio_min),
            "ratios_above": log_ratio > jnp.log(self.ratio_max),
        }
