"""Dialogues in progress, side by side, which the host moves on one turn at a time.

The simulator is by far the slowest program to compile, so here it is a program of its own that
knows no policy. Fixed and outside policies, transcripts and Gymnasium all call that one.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, partial
from itertools import accumulate
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Int, PyTree

from dialrl.backend.draws import Draws, Key, fold
from dialrl.backend.native import NativeLoop
from dialrl.backend.programs import cached_jit, on_device
from dialrl.core import Observation, Outcome, Simulator, System
from dialrl.errors import UserError
from dialrl.training.policies import Policy
from dialrl.training.streams import Keys

WIDTH = 256  # one program of the simulator serves any number of lanes up to this

Rows = Int[Array, "lanes words"] | Int[np.ndarray, "lanes words"]


class Order(IntEnum):
    """What a lane does next."""

    RESOLVE = 0  # say the act that an action stands for
    SAY = 1  # say the act that the host has put in the lane
    HANDCRAFTED = 2
    OPEN = 3  # begin a new dialogue


class Report(NamedTuple):
    """What the host needs to know of a lane after every turn."""

    done: Bool[Array, "*lanes"]
    reward: Array
    action: Array  # the one nearest to the act that was said
    outcome: Outcome


class Lane(NamedTuple):
    """One dialogue in progress."""

    report: Report
    key: Key
    step: Int[Array, "*lanes"]  # decisions so far
    act: PyTree  # the last that was said
    state: PyTree


@jax.tree_util.register_static
@dataclass(frozen=True)
class Layout:
    """Where each leaf of a pytree lies in one row of int32. A call costs time for each array."""

    structure: Any
    types: tuple[tuple[tuple[int, ...], Any], ...]

    @classmethod
    def of(cls, tree: PyTree) -> "Layout":
        leaves, structure = jax.tree.flatten(tree)
        return cls(structure, tuple((leaf.shape, np.dtype(leaf.dtype)) for leaf in leaves))

    @cached_property
    def edges(self) -> list[int]:
        return [0, *accumulate(math.prod(shape) for shape, _ in self.types)]

    def shapes(self) -> PyTree:
        return self.structure.unflatten(jax.ShapeDtypeStruct(*each) for each in self.types)

    def part(self, name: str) -> tuple[slice, "Layout"]:
        """The words of a field, and their own layout."""
        places = getattr(self.structure.unflatten(range(len(self.types))), name)
        leaves, structure = jax.tree.flatten(places)
        words = slice(self.edges[leaves[0]], self.edges[leaves[-1] + 1])
        return words, Layout(structure, tuple(self.types[leaf] for leaf in leaves))

    def pack(self, tree: PyTree, xp: Any = jnp) -> Int[Array, "words"]:
        leaves = zip(self.structure.flatten_up_to(tree), self.types, strict=True)
        words = [xp.asarray(x, _wide(dtype)).ravel().view(np.int32) for x, (_, dtype) in leaves]
        return xp.concatenate(words)

    def unpack(self, rows: Any) -> Any:
        """From JAX's or NumPy's rows, with any leading axes."""

        def leaves() -> Iterator[Any]:
            for (shape, dtype), start, stop in zip(
                self.types, self.edges, self.edges[1:], strict=False
            ):
                words = rows[..., start:stop].view(_wide(dtype))
                yield words.reshape((*rows.shape[:-1], *shape)).astype(dtype)

        return self.structure.unflatten(leaves())


def _wide(dtype: np.dtype) -> Any:
    return dtype if dtype.itemsize == 4 else np.int32 if dtype.kind in "biu" else np.float32


def turn_keys(key: Key, step: Int[Array, ""]) -> tuple[Key, Key, Key]:
    """A dialogue's keys for choosing, speaking and hearing at one step."""
    draws = Draws(fold(key, step))
    return draws.key(), draws.key(), draws.key()


def is_native(simulator: Simulator) -> bool:
    """Whether its lanes are one native loop, in which those that are not in use cost nothing."""
    return isinstance(simulator.batched(id), NativeLoop)


def endless(simulator: Simulator) -> UserError:
    return UserError(
        f"A dialogue of {type(simulator).__name__} was not done after spec.max_steps="
        f"{simulator.spec.max_steps} decisions. Its `play` must end it by then."
    )


def _has_rules(system: System) -> bool:
    return type(system).handcrafted is not System.handcrafted


def _lane(simulator: Simulator, key: Key, step: Any, act: Any, state: Any, reward: Any) -> Lane:
    reward = jnp.asarray(reward, jnp.float32)
    report = Report(state.done, reward, act.action, simulator.outcome(state))
    return Lane(report, key, jnp.asarray(step, jnp.int32), act, state)


def _action(simulator: Simulator, words: Array) -> Array:
    return words > 0 if simulator.spec.action_shape else words[0]


@cached_jit
def layout_of(simulator: Simulator) -> Layout:
    def lane(key: Key) -> Lane:
        state = simulator.reset(key)
        action = _action(simulator, jnp.zeros(simulator.spec.actions, jnp.int32))
        act = simulator.system.resolve(state.tracker, action, key)
        return _lane(simulator, key, 0, act, state, 0)

    return Layout.of(jax.eval_shape(lane, np.zeros(2, np.uint32)))


@partial(cached_jit, donated=1, effort=1)
def step(
    simulator: Simulator, rows: Rows, orders: Rows, count: Any, *, layout: Layout, ways: int = 3
) -> Rows:
    """An order is the words of an `Order`, a new dialogue's key and an action.

    Only the first `ways` of speaking are compiled.
    """
    system = simulator.system

    def play(row: Array, order: Array) -> Array:
        lane = layout.unpack(row)
        _, speaking, hearing = turn_keys(lane.key, lane.step)
        tracker, action = lane.state.tracker, _action(simulator, order[3:])
        speak = [lambda: system.resolve(tracker, action, speaking), lambda: lane.act]
        speak += [lambda: system.handcrafted(tracker, speaking)] * _has_rules(system)
        act = lax.switch(order[0], speak[:ways])
        state, timestep = simulator.play(lane.state, act, hearing)
        return layout.pack(_lane(simulator, lane.key, lane.step + 1, act, state, timestep.reward))

    def reset(row: Array, order: Array) -> Array:
        key, act = order[1:3].view(jnp.uint32), layout.unpack(row).act
        return layout.pack(_lane(simulator, key, 0, act, simulator.reset(key), 0))

    def obey(function: Callable, opens: bool, row: Array, order: Array) -> Array:
        applies = (order[0] == Order.OPEN) == opens
        return lax.cond(applies, function, lambda row, _: row, row, order)

    # Two loops, since the time to compile one grows faster than its size.
    for loop in (
        simulator.batched(partial(obey, *each)) for each in ((play, False), (reset, True))
    ):
        rows = (partial(loop.update, count) if isinstance(loop, NativeLoop) else loop)(rows, orders)
    return rows


@partial(cached_jit, effort=1)
def _observe(
    system: System, rows: Rows, *, layout: Layout, count: int, views: tuple[str, ...]
) -> tuple[Observation, Keys, Bool[Array, "lanes"]]:
    """With each lane's key for choosing, and whether this is its first decision."""

    def observe(row: Array) -> tuple:
        lane = layout.unpack(row)
        observation = system.observe(lane.state.tracker, views)
        return observation, turn_keys(lane.key, lane.step)[0], lane.step == 0

    return system.batched(observe)(rows[:count])


class Decision(NamedTuple):
    """What a policy saw and chose in each lane."""

    observation: Observation
    action: Array
    memory: PyTree
    extras: PyTree


@partial(cached_jit, effort=1)
def decide(system: System, policy: Policy, rows: Rows, memory: PyTree, **static: Any) -> Decision:
    def choose(memory: PyTree, observation: Observation, key: Key, is_first: Array) -> tuple:
        memory = jax.tree.map(partial(jnp.where, is_first), policy.blank_memory(), memory)
        return policy.choose(memory, observation, key)

    observation, keys, are_first = _observe(system, rows, **static)
    return Decision(observation, *jax.vmap(choose)(memory, observation, keys, are_first))


class Lanes:
    """`count` lanes. Give every one an order, and `step` carries them out.

    A view that is `on_request` can be observed only if it is among `views`.
    """

    def __init__(self, simulator: Simulator, count: int, views: tuple[str, ...] = ()) -> None:
        self.simulator, self.count = simulator, count
        bare = simulator.for_views(simulator.spec.on_request(views))
        width = WIDTH * math.ceil(count / WIDTH) if is_native(bare) else count
        self.layout = layout_of(bare)
        self._reported, self._report_layout = self.layout.part("report")
        self._said = self.layout.part("act")
        self._rows: Any = np.zeros((width, self.layout.edges[-1]), np.int32)
        self._orders = np.zeros((width, 3 + math.prod(simulator.spec.action_shape)), np.int32)
        self._tables, (self._count,) = on_device(bare), on_device(np.int32(count))
        self._program = step.program(
            bare, self._rows, self._orders, self._count, layout=self.layout
        )
        self._program.prepare()
        self._observers: dict[tuple, Any] = {}
        self.orders = self._orders[:count, 0]
        self.keys = self._orders[:count, 1:3].view(np.uint32)
        self.actions = self._orders[:count, slice(3, None) if simulator.spec.action_shape else 3]

    @cached_property
    def _step(self) -> Any:
        return self._program.callable()

    def step(self) -> Int[np.ndarray, "lanes words"]:
        """The words of each lane's `Report`, of which the first is `done`."""
        self._rows = self._step(self._tables, self._rows, self._orders, self._count)
        return np.asarray(self._rows)[: self.count, self._reported].copy()

    def open(self, keys: Keys) -> Int[np.ndarray, "lanes words"]:
        """Begin a dialogue in every lane."""
        self.orders[:], self.keys[:] = Order.OPEN, keys
        return self.step()

    def report(self, words: Int[np.ndarray, "*lanes words"]) -> Any:
        """A `Report` in NumPy, from the words that `step` gives, or from whole rows."""
        return self._report_layout.unpack(words)

    def rows(self) -> Int[np.ndarray, "lanes words"]:
        """A copy, which `layout` unpacks into a `Lane`."""
        return np.asarray(self._rows)[: self.count].copy()

    def say(self, acts: dict[int, Any]) -> None:
        """Order these lanes to say full acts."""
        self._rows, (words, layout) = np.array(self._rows), self._said
        for lane, act in acts.items():
            self._rows[lane, words], self.orders[lane] = layout.pack(act, np), Order.SAY

    def observe(self, views: tuple[str, ...], rows: Rows) -> Any:
        """The `Observation` of these rows, in NumPy."""
        if views not in self._observers:
            system = self.simulator.for_views(views).system
            static = {"layout": self.layout, "count": self.count, "views": views}
            observe = _observe.program(system, rows, **static).callable()
            self._observers[views] = partial(observe, on_device(system))
        return jax.tree.map(np.asarray, self._observers[views](rows)[0])


class Player:
    """A policy at some lanes. It observes `views` beside its own."""

    def __init__(self, lanes: Lanes, policy: Policy, views: tuple[str, ...] = ()) -> None:
        views = tuple(dict.fromkeys(policy.views + views))
        system = lanes.simulator.for_views(views).system
        policy = policy.for_programs(system.spec)
        if policy.is_handcrafted and not _has_rules(system):
            system.handcrafted(None, lanes.keys[0])  # which says that there is no such policy
        self.lanes, self._tables, self._policy = lanes, on_device(system), on_device(policy)
        self._order = Order.HANDCRAFTED if policy.is_handcrafted else Order.RESOLVE
        self._memory = jax.tree.map(
            lambda x: np.zeros((lanes.count, *x.shape), x.dtype), memory_shapes(policy)
        )
        static = {"layout": lanes.layout, "count": lanes.count, "views": views}
        self._decide = decide.program(
            system, policy, lanes._rows, self._memory, **static
        ).callable()

    def decide(self) -> Decision:
        """Choose in every lane, and order it to say so."""
        lanes = self.lanes
        decision = self._decide(self._tables, self._policy, lanes._rows, self._memory)
        lanes.actions[:], lanes.orders[:] = decision.action, self._order
        self._memory = decision.memory
        return decision


def memory_shapes(policy: Policy) -> PyTree:
    with jax.enable_x64(False):
        return jax.eval_shape(policy.blank_memory)
