"""The contracts: all that dialrl asks of a domain, a simulator and an agent.

Simulators and agents are pytrees whose rates and tables are leaves and whose sizes are static, so
a new rate compiles nothing. Their methods are pure and written for one dialogue. A method that
raises `NotImplementedError` must be written; every other one has a default.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum
from itertools import accumulate
from typing import Any, ClassVar, NamedTuple, Protocol, Self, dataclass_transform

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PyTree

from dialrl.acts import Act, Heard, Record, format_act
from dialrl.backend.draws import Key
from dialrl.errors import UserError

Views = dict[str, Float[Array, "..."]]
Statistics = dict[str, Float[Array, ""]]


def static(**options: Any) -> Any:
    """A field that fixes a shape or a branch, so that changing it compiles again."""
    return struct.field(pytree_node=False, **options)


@dataclass_transform(field_specifiers=(static,))
class PyTreeNode(struct.PyTreeNode):
    """A frozen dataclass and a pytree, whose `static` fields type checkers understand."""


class Block(NamedTuple):
    """A named run of entries along the last axis of a view."""

    name: str
    start: int
    stop: int


class Label(NamedTuple):
    """What an action or an entry of a view is about, so that a network can share its weights.

    An agent may only compare the words: those of one `kind` are alike, whatever their domain and
    slot, and an action and an entry with equal domains and slots are about the same thing.
    """

    domain: str  # "" for an entry that is about no one domain
    kind: str  # such as "inform 1" for an action, or "user request" for an entry
    slot: str = ""  # "" for what is about the whole domain


class View(NamedTuple):
    """One way of seeing a dialogue's state, as an array of float32."""

    name: str
    shape: tuple[int, ...]
    blocks: tuple[Block, ...] = ()
    counts: tuple[str, ...] = ()  # the blocks that hold database counts, which may dwarf the rest
    labels: tuple[Label, ...] = ()  # optional: one for each entry of a vector
    on_request: bool = False  # whether `for_views` drops what the tracker keeps for it alone

    @classmethod
    def of(cls, name: str, sizes: dict[str, int], counts: tuple[str, ...] = ()) -> "View":
        """A vector made of these blocks, laid end to end."""
        edges = [0, *accumulate(sizes.values())]
        return cls(name, (edges[-1],), tuple(map(Block, sizes, edges, edges[1:])), counts)

    def block(self, name: str) -> slice:
        return {block.name: slice(block.start, block.stop) for block in self.blocks}[name]


class ActionSpace(Enum):
    """What a policy chooses on one turn."""

    ONE = "one action"  # an action is an index into `Spec.action_names`
    SET = "a set of actions"  # an action is a flag for each of them


class Spec(NamedTuple):
    """All that an agent may know of a simulator."""

    action_names: tuple[str, ...]
    views: tuple[View, ...]
    max_steps: int  # the most decisions in one dialogue
    success_reward: float  # dividing by it puts a return in `Dialogues` near [-1, 1]
    slot_actions: tuple[tuple[int, ...], ...] = ()  # for each row of the view `slots`
    action_space: ActionSpace = ActionSpace.ONE
    action_labels: tuple[Label, ...] = ()  # optional: one for each action

    @property
    def actions(self) -> int:
        return len(self.action_names)

    @property
    def action_shape(self) -> tuple[int, ...]:
        return () if self.action_space is ActionSpace.ONE else (self.actions,)

    def only(self, views: tuple[str, ...]) -> "Spec":
        return self._replace(views=tuple(view for view in self.views if view.name in views))

    def on_request(self, views: tuple[str, ...]) -> tuple[str, ...]:
        """Those of these views that a dialogue must be played for from its start."""
        return tuple(view.name for view in self.only(views).views if view.on_request)

    def view(self, name: str) -> View:
        return {view.name: view for view in self.views}[name]


class Observation(NamedTuple):
    """All that a policy sees at one decision."""

    views: Views
    legal: Bool[Array, "actions"]


class TimeStep(NamedTuple):
    """What a step paid, on the benchmark's own scale, and whether it ended the dialogue."""

    reward: Float[Array, ""]
    done: Bool[Array, ""]


class Outcome(NamedTuple):
    """How a dialogue went."""

    success: Bool[Array, "*dialogues"]
    reward: Float[Array, "*dialogues"]
    turns: Int[Array, "*dialogues"]  # counted as the original counts them
    failure: Int[Array, "*dialogues"]  # an index into `Simulator.failures`; -1 after a success
    measures: dict[str, Float[Array, "*dialogues"]] | None = None  # NaN where one is undefined


class Dialogues(NamedTuple):
    """Whole dialogues, padded with turns outside the `mask`, which hold zero reward.

    A dialogue's last turn in the mask is terminal, unless the dialogue is `truncated`. Then the
    step after that turn holds the observation to bootstrap from.
    """

    views: Views  # each [dialogues, steps, ...]
    legal: Bool[Array, "dialogues steps actions"]
    action: Int[Array, "dialogues steps *action"]
    reward: Float[Array, "dialogues steps"]  # times the simulator's `reward_factor`
    mask: Bool[Array, "dialogues steps"]
    extras: PyTree = None  # what `Agent.explore` noted of each choice
    truncated: Bool[Array, "dialogues"] | None = None  # never set by a simulator


class Domain(Protocol):
    """What dialogues are about. Domains with equal digests are equal and hash alike."""

    @property
    def name(self) -> str: ...

    @property
    def digest(self) -> str:
        """A hash of all that a dialogue depends on."""

    def to_plain(self) -> dict[str, Any]:
        """Only dicts, lists, strings and numbers, for a checkpoint."""


class DomainSource(Protocol):
    """How a simulator gets its domains."""

    names: tuple[str, ...] = ()  # what `domain=` takes beside paths
    keys: tuple[str, ...] = ()  # the keys of `sim` that go to `load`, and not to `build`
    data_sets: tuple[Any, ...] = ()  # each a `domains.datasets.DataSet`, for `dialrl data fetch`

    def load(self, name_or_path: str, **keys: Any) -> Any:
        """The `Domain` that `domain=` names. Raises `UserError` if there is none."""
        raise NotImplementedError

    def restore(self, plain: dict[str, Any]) -> Any:
        """The inverse of `Domain.to_plain`. A checkpoint may hold anything, so check it."""
        raise NotImplementedError


@dataclass(frozen=True)
class NoDomain:
    """The domain, and the source of it, of a simulator whose world is all in its code."""

    name: str = "none"
    digest: str = "none"
    names: tuple[str, ...] = ("none",)
    keys: tuple[str, ...] = ()
    data_sets: tuple[Any, ...] = ()

    def to_plain(self) -> dict[str, Any]:
        return {"name": self.name}

    def load(self, name_or_path: str, **keys: Any) -> Self:
        if name_or_path != self.name:
            raise UserError(f"This simulator reads no domain. Leave out domain={name_or_path}.")
        return self

    def restore(self, plain: dict[str, Any]) -> Self:
        return self


class System(PyTreeNode):
    """The system's side of a dialogue, which needs no simulated user.

    Training, chat and log import all call `blank`, then `hear`, `observe`, `resolve` and `say` on
    every turn. A tracker is any pytree. An act is any pytree with an `action`, the one nearest to
    it.
    """

    spec: Spec = static()

    def blank(self) -> Any:
        """The tracker before the user has spoken."""
        raise NotImplementedError

    def hear(self, tracker: Any, heard: Any) -> Any:
        """The tracker after a turn of the user, as it was heard."""
        raise NotImplementedError

    def observe(self, tracker: Any, views: tuple[str, ...]) -> Observation:
        """The named views of the tracker, and the actions that it allows."""
        raise NotImplementedError

    def resolve(self, tracker: Any, action: Int[Array, ""], key: Key) -> Any:
        """The full act that an action stands for."""
        raise NotImplementedError

    def handcrafted(self, tracker: Any, key: Key) -> Any:
        """The act of the simulator's own rule-based policy, if it has one."""
        raise UserError(
            f"{type(self).__name__} has no method handcrafted, which algo=handcrafted,"
            " demos=simulated and an agent's warm start need."
        )

    def say(self, tracker: Any, act: Any) -> Any:
        """The tracker after the system's act."""
        raise NotImplementedError

    def for_views(self, views: tuple[str, ...]) -> Self:
        """As `Simulator.for_views`."""
        return self

    def batched(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """`function` over a batch of dialogues, in the way that suits these rules best."""
        return jax.vmap(function)


class Simulator(PyTreeNode):
    """A simulated user who talks to a `System`, and the reward for their dialogue.

    A state is any pytree with the system's `tracker` and a scalar `done`. The methods from
    `meaning` on run on the host, on the NumPy leaves of one dialogue.
    """

    domain: Domain = static()
    system: System

    domains: ClassVar[DomainSource] = NoDomain()  # type: ignore[assignment]
    version: ClassVar[str] = "1"  # changes whenever behaviour does
    failures: ClassVar[tuple[str, ...]] = ("the dialogue failed",)  # the causes, in plain words
    test_batch: ClassVar[int] = 128  # how many test dialogues are best played side by side
    can_chat: ClassVar[bool] = False  # whether it has a table for a domain, and a `codec` for chat

    @classmethod
    def build(cls, domain: Any, *, noise: float) -> Self:
        """The simulator for tests. The keys of its preset come as further keywords."""
        raise NotImplementedError

    @property
    def spec(self) -> Spec:
        return self.system.spec

    def batched(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return self.system.batched(function)

    @property
    def reward_factor(self) -> Float[ArrayLike, ""]:
        """What brings its rewards to the scale of `spec.success_reward`, for learning only."""
        return 1.0

    def for_training(self) -> Self:
        """The same simulator without whatever it keeps for tests, such as some goals."""
        return self

    def for_views(self, views: tuple[str, ...]) -> Self:
        """The copy that programs get. It may drop static fields that these views do not need."""
        return self

    def with_noise(self, lowest: float, highest: float) -> Self:
        """The same simulator, with each dialogue's error rate drawn from this range."""
        raise UserError(
            f"{type(self).__name__} has no method with_noise, so its error rate is always that of"
            " noise=. Leave out train.noise_range and demos.noise."
        )

    def reset(self, key: Key) -> Any:
        """The state at the first decision, when the user has already spoken."""
        raise NotImplementedError

    def play(self, state: Any, act: Any, key: Key) -> tuple[Any, TimeStep]:
        """Say `act` and hear the reply. A finished dialogue stays as it is and pays nothing."""
        raise NotImplementedError

    def outcome(self, state: Any) -> Outcome:
        """How a finished dialogue went."""
        raise NotImplementedError

    def meaning(self, view: str) -> Any:
        """What a view's entries stand for beyond its blocks, such as the order of a slot's values.

        Weights fit another simulator or domain only where this is equal. It must be JSON.
        """
        return None

    def heard_in_words(self, state: Any) -> tuple[Heard, ...]:
        """The user's last turn as the system heard it. It must show nothing that is hidden."""
        return ()

    def heard_from_words(self, heard: tuple[Heard, ...]) -> Any:
        """The inverse of `heard_in_words`: what `System.hear` takes."""
        raise UserError(f"{type(self).__name__} reads no logs: it has no method heard_from_words.")

    def act_in_words(self, act: Any) -> Act:
        """A system act with its slots and values."""
        taken = np.flatnonzero(act.action) if self.spec.action_shape else [int(act.action)]
        return Act("+".join(self.spec.action_names[action] for action in taken))

    def act_from_words(self, tracker: Any, act: Act) -> Any:
        """The inverse of `act_in_words`. Raises `UserError` for what the system cannot say."""
        raise UserError(f"{type(self).__name__} takes only the names of its actions.")

    def matches(self, tracker: Any) -> list[dict[str, str]]:
        """The database's rows that meet what the tracker believes, each as slots and values."""
        return []

    def log_codec(self, records: list[Record], tally: Any) -> Any:
        """A `simulators.logs.LogCodec`, if logs need more than `heard_from_words`."""
        return None

    def describe_actions(self) -> Mapping[str, str]:
        """What each action does, in a phrase that a language model can act on."""
        return {}

    def describe_belief(self, state: Any) -> list[str]:
        """What the system believes, in a few short lines."""
        return []

    def describe_goal(self, state: Any) -> str:
        """What the user wants now."""
        return ""

    def describe_user(self, state: Any) -> tuple[str, str]:
        """What the user last said, and what the system heard."""
        return "", " | ".join(format_act(heard.act) for heard in self.heard_in_words(state))

    def describe_act(self, act: Any) -> str:
        return format_act(self.act_in_words(act))


class Agent(PyTreeNode):
    """A learning algorithm.

    Its *learner* is everything that training carries: weights, optimiser state and replay. Its
    *weights* are the part that acting needs, which is what a checkpoint holds. Its *memory* is
    what it carries from turn to turn within one dialogue.
    """

    spec: Spec = static()
    update_every: int = static()  # dialogues played between calls of `learn`

    action_spaces: ClassVar[tuple[ActionSpace, ...]] = (ActionSpace.ONE,)  # that it can act in
    learns_from_truncated: ClassVar[bool] = False  # whether `learn` heeds `Dialogues.truncated`
    fits_any_actions: ClassVar[bool] = False  # whether its weights serve any list of actions

    @classmethod
    def demonstration_refusal(cls, use: str) -> str | None:
        """Why it cannot `pretrain` on demonstrations, or `replay` them; None if it can.

        For `replay`, dialrl sets the field `extra_loss`, and `learn` must add the result of
        `extra_loss.gradient(agent, weights, key)` to its own gradient and statistics.
        """
        if cls.logits is Agent.logits:
            return "it has no softmax policy (a method `logits`) to fit to them"
        for parent in cls.__mro__ if use == "replay" else ():
            if "extra_loss" in vars(parent):
                break
            if "learn" in vars(parent):
                return "the class that has its `learn` declares no field `extra_loss` to add"
        return None

    def check(self) -> None:
        """Raise `UserError` for a spec, settings or sizes that it cannot work with."""

    @property
    def views(self) -> tuple[str, ...]:
        """The views that it reads. Only these are computed and stored."""
        return ("belief",)

    @property
    def reads_labels(self) -> bool:
        """Whether its weights are tied by the spec's labels, and so fit no other labels."""
        return False

    @property
    def warm_start_dialogues(self) -> int:
        """How many dialogues of the handcrafted policy `warm_start` wants."""
        return 0

    def init(self, key: Key) -> Any:
        """A new learner."""
        raise NotImplementedError

    def warm_start(self, learner: Any, dialogues: Dialogues, key: Key) -> Any:
        return learner

    def weights(self, learner: Any) -> PyTree:
        """Nested dicts of arrays."""
        raise NotImplementedError

    def with_weights(self, learner: Any, weights: PyTree) -> Any:
        """A new learner that starts from these weights, in its targets and averages too."""
        raise NotImplementedError

    def blank_memory(self) -> PyTree:
        return None

    @property
    def acts_at_random(self) -> bool:
        """Whether `act` draws from the `probability` that `action_values` gives."""
        return False

    def act(
        self, weights: PyTree, memory: PyTree, observation: Observation, key: Key
    ) -> tuple[Int[Array, ""], PyTree]:
        """The action in a test or in use, and the next memory."""
        raise NotImplementedError

    def explore(
        self,
        learner: Any,
        memory: PyTree,
        observation: Observation,
        dialogues_seen: Int[Array, ""],
        key: Key,
    ) -> tuple[Int[Array, ""], PyTree, PyTree]:
        """The action in training, the next memory, and extras for `learn`."""
        raise NotImplementedError

    def learn(
        self, learner: Any, fresh: Dialogues, dialogues_seen: Int[Array, ""], key: Key
    ) -> tuple[Any, Statistics]:
        """Take in `update_every` dialogues, which `dialogues_seen` already counts, and update.

        The statistics are averaged between test points. Training stops if one is not finite.
        """
        raise NotImplementedError

    def logits(self, weights: PyTree, views: Views) -> Float[Array, "*turns actions"]:
        """Optional: its policy before any mask, which demonstrations can then teach.

        They go into a softmax or, where an action is a set, each into a sigmoid.
        """
        raise NotImplementedError

    def log_policy(
        self, logits: Float[Array, "*turns actions"], legal: Bool[Array, "*turns actions"]
    ) -> Float[Array, "*turns actions"]:
        """The policy as losses see it. A forbidden action is very unlikely, but finite."""
        return jax.nn.log_softmax(jnp.where(legal, logits, -1e9))

    def policy_weights(self, weights: PyTree) -> PyTree:
        """The entries of `weights` on which `logits` depends."""
        return weights

    def action_values(
        self, weights: PyTree, memory: PyTree, observation: Observation
    ) -> dict[str, Float[Array, "actions"]]:
        """What `act` goes by, given the same memory, under names such as `probability` or `Q`."""
        if type(self).logits is Agent.logits:
            return {}
        logits = self.logits(weights, observation.views)
        if self.spec.action_shape:
            return {"probability": jax.nn.sigmoid(logits) * observation.legal}
        return {"probability": jax.nn.softmax(logits, where=observation.legal)}

    def offline_q(
        self, weights: PyTree, observation: Observation
    ) -> tuple[Float[Array, "*turns actions"], Bool[Array, "*turns actions"]]:
        """Optional, for `logs=`: Q in successes, and the actions of which `act` takes the best."""
        raise NotImplementedError
