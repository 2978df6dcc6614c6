"""The only vocabulary that agents and simulators share.

Both are pytrees whose rates and tables are leaves and whose sizes are static, so they are passed
to compiled functions as arguments and a new rate compiles nothing. Their methods are pure and
written for one dialogue.
"""

from collections.abc import Callable
from enum import Enum
from itertools import accumulate
from typing import Any, ClassVar, NamedTuple, Protocol, Self, dataclass_transform

import jax
from flax import struct
from jaxtyping import Array, Bool, Float, Int, PyTree

from dialrl.backend.draws import Key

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


class View(NamedTuple):
    """One way of seeing a dialogue's state, as an array of float32."""

    name: str
    shape: tuple[int, ...]
    blocks: tuple[Block, ...] = ()

    @classmethod
    def of(cls, name: str, sizes: dict[str, int]) -> "View":
        """A vector made of these blocks, laid end to end."""
        edges = [0, *accumulate(sizes.values())]
        return cls(name, (edges[-1],), tuple(map(Block, sizes, edges, edges[1:])))

    def block(self, name: str) -> slice:
        return {block.name: slice(block.start, block.stop) for block in self.blocks}[name]


class ActionSpace(Enum):
    ONE = "one action"  # an action is an index into `Spec.action_names`
    SET = "a set of actions"  # an action is a flag for each of them


class Spec(NamedTuple):
    """All that an agent may know of a simulator."""

    action_names: tuple[str, ...]
    views: tuple[View, ...]
    max_steps: int  # the most decisions in one dialogue
    success_reward: float  # dividing by it puts a dialogue's return near [-1, 1]
    slot_actions: tuple[tuple[int, ...], ...] = ()  # for each row of the view `slots`
    action_space: ActionSpace = ActionSpace.ONE

    @property
    def actions(self) -> int:
        return len(self.action_names)

    def view(self, name: str) -> View:
        return {view.name: view for view in self.views}[name]


class Observation(NamedTuple):
    views: Views
    legal: Bool[Array, "actions"]


class TimeStep(NamedTuple):
    """What a step paid, on the benchmark's own scale, and whether it ended the dialogue."""

    reward: Float[Array, ""]
    done: Bool[Array, ""]


class Outcome(NamedTuple):
    success: Bool[Array, "*dialogues"]
    reward: Float[Array, "*dialogues"]
    turns: Int[Array, "*dialogues"]  # counted as the original counts them
    failure: Int[Array, "*dialogues"]  # an index into `Simulator.failures`; -1 after a success
    measures: dict[str, Float[Array, "*dialogues"]] | None = None  # the simulator's own, by name


class Dialogues(NamedTuple):
    """Whole dialogues, padded with turns outside the `mask`, which hold zero reward.

    Every dialogue ends within its padding, and its last played turn is terminal.
    """

    views: Views  # each [dialogues, steps, ...]
    legal: Bool[Array, "dialogues steps actions"]
    action: Int[Array, "dialogues steps"]
    reward: Float[Array, "dialogues steps"]
    mask: Bool[Array, "dialogues steps"]
    extras: PyTree = None  # what `Agent.explore` noted of each choice


class Domain(Protocol):
    """What dialogues are about. Domains with equal digests are equal and hash alike."""

    @property
    def name(self) -> str: ...

    @property
    def digest(self) -> str:
        """A hash of all that a dialogue depends on."""

    def to_plain(self) -> dict[str, Any]:
        """Only dicts, lists, strings and numbers, for a checkpoint."""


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
        """The act of the simulator's own rule-based policy."""
        raise NotImplementedError

    def say(self, tracker: Any, act: Any) -> Any:
        """The tracker after the system's act."""
        raise NotImplementedError

    def batched(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """`function` over a batch of dialogues, in the way that suits these rules best."""
        return jax.vmap(function)


class Simulator(PyTreeNode):
    """A simulated user who talks to a `System`, and the reward for their dialogue.

    A state is any pytree with the system's `tracker` and a scalar `done`.
    """

    domain: Domain = static()
    system: System

    version: ClassVar[str]  # changes whenever behaviour does
    failures: ClassVar[tuple[str, ...]]  # why a dialogue can fail, in plain words
    test_batch: ClassVar[int] = 128  # how many test dialogues are best played side by side

    @property
    def spec(self) -> Spec:
        return self.system.spec

    def batched(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return self.system.batched(function)

    def with_noise(self, lowest: float, highest: float) -> Self:
        """The same simulator, with each dialogue's error rate drawn from this range."""
        raise NotImplementedError

    def reset(self, key: Key) -> Any:
        """The state at the first decision, when the user has already spoken."""
        raise NotImplementedError

    def play(self, state: Any, act: Any, key: Key) -> tuple[Any, TimeStep]:
        """Say `act` and hear the reply. A finished dialogue stays as it is and pays nothing."""
        raise NotImplementedError

    def outcome(self, state: Any) -> Outcome:
        """How a finished dialogue went."""
        raise NotImplementedError

    def describe_goal(self, state: Any) -> str:
        """On the host: what the user wants now."""
        raise NotImplementedError

    def describe_user(self, state: Any) -> tuple[str, str]:
        """On the host: what the user last said, and what the system heard."""
        raise NotImplementedError

    def describe_act(self, act: Any) -> str:
        """On the host: a system act."""
        raise NotImplementedError


class Agent(PyTreeNode):
    """A learning algorithm.

    Its *learner* is everything that training carries: weights, optimiser state and replay. Its
    *weights* are the part that acting needs, which is what a checkpoint holds. Its *memory* is
    what it carries from turn to turn within one dialogue.
    """

    spec: Spec = static()
    update_every: int = static()  # dialogues played between calls of `learn`

    @property
    def views(self) -> tuple[str, ...]:
        """The views that it reads. Only these are computed and stored."""
        return ("belief",)

    @property
    def warm_start_dialogues(self) -> int:
        """How many dialogues of the handcrafted policy `warm_start` wants."""
        return 0

    def init(self, key: Key) -> Any:
        """A new learner."""
        raise NotImplementedError

    def warm_start(self, learner: Any, dialogues: Dialogues, key: Key) -> Any:
        raise NotImplementedError

    def weights(self, learner: Any) -> PyTree:
        """Nested dicts of arrays."""
        raise NotImplementedError

    def with_weights(self, learner: Any, weights: PyTree) -> Any:
        """A new learner that starts from these weights, in its targets and averages too."""
        raise NotImplementedError

    def blank_memory(self) -> PyTree:
        return None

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
