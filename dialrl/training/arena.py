"""An agent's dialogues, played to their ends inside one program.

Calling the simulator from the host on every turn would cost more than the turns themselves. The
same program plays training rounds and tests, so that it holds the simulator only once, and it does
not hold the update, so that an edit to a loss leaves it as it is.
"""

from functools import cached_property, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Int, PyTree

from dialrl.backend.draws import Key, fold, seed_key
from dialrl.backend.programs import Program, cached_jit, on_device
from dialrl.core import Agent, Dialogues, Outcome, Simulator, Spec
from dialrl.errors import UserError
from dialrl.training import lanes
from dialrl.training.lanes import Decision, Layout, Order, Rows
from dialrl.training.policies import Exploring, Learned, Policy, with_own_views
from dialrl.training.streams import Stream

BLOCK = 1024  # the most test dialogues in one call, so that one program serves any number of them

_KEY: Any = np.zeros(2, np.uint32)
_NUMBER: Any = np.int32(0)


@partial(cached_jit, effort=0)
def new_learner(agent: Agent, key: Key) -> PyTree:
    return strongly_typed(agent.init(key))


@partial(cached_jit, donated=1)
def warm_started(agent: Agent, learner: PyTree, dialogues: Dialogues, key: Key) -> PyTree:
    return strongly_typed(agent.warm_start(learner, dialogues, key))


def strongly_typed(learner: PyTree) -> PyTree:
    """As it is once saved and restored, so that a resumed run has the same programs."""
    return jax.tree.map(lambda x: jnp.asarray(x, jnp.result_type(x)), learner)


@cached_jit
def _shapes(agent: Agent, *, report: Layout) -> Layout:
    """Of its learner in training, which a warm start may have added to, and of its weights."""
    learner, spec, said = jax.eval_shape(new_learner, agent, _KEY), agent.spec, report.shapes()
    if count := agent.warm_start_dialogues:
        views = {name: jnp.zeros(spec.view(name).shape) for name in agent.views}
        turn = Dialogues(views, jnp.ones(spec.actions, bool), said.action, said.reward, said.done)
        dialogues = _blank((count, spec.max_steps), turn)
        learner = jax.eval_shape(warm_started, agent, learner, dialogues, _KEY)
    return Layout.of((learner, jax.eval_shape(agent.weights, learner)))


class Arena:
    """Where an agent meets a simulator."""

    def __init__(self, agent: Agent, simulator: Simulator) -> None:
        self._agent, self._simulator = with_own_views(agent), simulator.for_views(agent.views)
        self._layout = lanes.layout_of(simulator.for_views(simulator.spec.on_request(agent.views)))
        self._report = self._layout.part("report")[1]
        self.learner_shapes, self._weight_shapes = _shapes(
            self._agent, report=self._report
        ).shapes()

    def _program(self, testing: bool) -> Program:
        """Lanes that are not native cost time even when idle, so they get a program for each."""
        agent, simulator, both = self._agent, self._simulator, lanes.is_native(self._simulator)
        exploring = Exploring(agent, self.learner_shapes, _NUMBER) if both or not testing else None
        learned = Learned(agent, self._weight_shapes) if both or testing else None
        sizes = {"layout": self._layout, "round_size": agent.update_every}
        return _play.program(simulator, exploring, learned, _KEY, _NUMBER, _NUMBER, **sizes)

    def prepare_rounds(self) -> Dialogues:
        """Begin to compile, and give the shapes of a round's dialogues."""
        return self._program(testing=False).prepare()[0]

    @cached_property
    def _for_rounds(self) -> tuple:
        both = lanes.is_native(self._simulator)
        learned = Learned(self._agent, _zeros(self._weight_shapes)) if both else None
        fixed = (self._simulator, self._agent), learned, _NUMBER
        return self._program(testing=False).callable(), *map(on_device, fixed)

    def play_round(self, learner: PyTree, seen: Array, stream: Any) -> tuple[Dialogues, Rows]:
        """The next `update_every` dialogues of the stream with this key, and how they ended."""
        play, tables, learned, no_tests = self._for_rounds
        dialogues, ends = play(tables, learner, seen, learned, stream, seen, no_tests)
        return dialogues, np.asarray(ends)[: self._agent.update_every].copy()

    def test(self, weights: PyTree, dialogues: int, seed: int) -> Outcome:
        play, exploring = self._program(testing=True).callable(), None
        if lanes.is_native(self._simulator):
            exploring = Exploring(self._agent, _zeros(self.learner_shapes), _NUMBER)
        given = self._simulator, exploring, Learned(self._agent, weights)
        stream = fold(seed_key(seed), int(Stream.TESTS))
        with jax.enable_x64(False):
            blocks = [
                play(*given, stream, np.int32(first), np.int32(min(BLOCK, dialogues - first)))[1]
                for first in range(0, dialogues, BLOCK)
            ]
        ends = np.concatenate([np.asarray(x)[:BLOCK] for x in blocks])[:dialogues]
        self.check_mask(ends, "act")
        return self.outcome(ends)

    def outcome(self, ends: Rows) -> Outcome:
        report = self._report.unpack(ends)
        if not report.done.all():
            raise lanes.endless(self._simulator)
        return report.outcome

    def check_mask(self, ends: Rows, method: str) -> None:
        """A simulator plays whatever it is given, so a user's agent could ignore the mask."""
        if ends[:, -1].any():
            raise UserError(
                f"{type(self._agent).__name__}.{method} chose an action that observation.legal "
                "does not allow. Mask its choice, as `self.log_policy(logits, observation.legal)` "
                "does."
            )


def _zeros(shapes: PyTree) -> PyTree:
    """For the policy that is not playing. Pages that nothing touches take no memory."""
    return jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), shapes)


class _Progress(NamedTuple):
    turn: Int[Array, ""]
    rows: Int[Array, "lanes words"]
    done: Bool[Array, "lanes"]  # apart from the rows, which XLA can then update in place
    memory: PyTree
    numbers: Int[Array, "lanes"]  # of each lane's dialogue
    started: Int[Array, ""]
    ends: Int[Array, "dialogues words"]  # each dialogue's last `Report`, then its `forbidden`
    forbidden: Int[Array, "lanes 1"]  # how many actions of a lane's dialogue were outside the mask
    dialogues: Dialogues | None


@partial(cached_jit, effort=1)
def _play(
    simulator: Simulator,
    exploring: Exploring | None,
    learned: Learned | None,
    stream: Key,
    first: Int[Array, ""],
    tests: Int[Array, ""],
    *,
    layout: Layout,
    round_size: int,
) -> tuple[Dialogues | None, Rows]:
    """So many `tests`, or if that is 0 a round of training, from dialogue `first` of a stream.

    A lane that falls free takes the next dialogue, so no test waits for the longest.
    """
    sizes = round_size * (exploring is not None), simulator.test_batch * (learned is not None)
    width, testing, max_steps = max(sizes), tests > 0, simulator.spec.max_steps
    count, in_use = jnp.where(testing, tests, round_size), jnp.where(testing, *sizes[::-1])
    reported, report_layout = layout.part("report")
    steps = layout.part("step")[0].start

    def decide(policy: Policy, size: int, rows: Rows, memory: PyTree) -> Decision:
        """Each action's words are followed by whether the mask forbids it."""
        memory = jax.tree.map(lambda x: x[:size], memory)
        where = {"layout": layout, "count": size, "views": policy.views}
        decision = lanes.decide(simulator.system, policy, rows, memory, **where)
        action = decision.action.astype(jnp.int32).reshape(size, -1)
        is_forbidden = ~_is_allowed(action, decision.observation.legal, simulator.spec)
        action = jnp.concatenate([action, is_forbidden[:, None]], axis=1)
        action, memory = jax.tree.map(partial(_padded, width), (action, decision.memory))
        return decision._replace(action=action, memory=memory)

    # Each is traced once, for both the shapes and the loop. As an argument, a policy would bring
    # all of its learner into the loop, and each test would have to pass a replay.
    explore = jax.jit(partial(decide, exploring, sizes[0]))  # type: ignore[arg-type]
    act = jax.jit(partial(decide, learned, sizes[1]))  # type: ignore[arg-type]

    def choose(now: _Progress) -> Decision:
        """Only the exploring policy's observations and extras are kept."""

        def test() -> Decision:
            tested = act(now.rows, now.memory)
            return idle._replace(action=tested.action, memory=tested.memory)

        ways = [lambda: idle, lambda: explore(now.rows, now.memory) if exploring else idle]
        return lax.switch((now.turn > 0) * (1 + testing), ways + [test] * (learned is not None))

    def take_turn(now: _Progress) -> _Progress:
        decision, was_done = choose(now), now.done
        free = (was_done | (now.turn == 0)) & (np.arange(width) < in_use)
        numbers = jnp.where(free, now.started + jnp.cumsum(free) - 1, now.numbers)
        opens = free & ((numbers < count) | (now.turn == 0))
        order = jnp.where(opens, Order.OPEN, Order.RESOLVE)[:, None]
        keys = fold(stream, first + numbers).view(jnp.int32)
        orders = jnp.concatenate([order, keys, decision.action[:, :-1]], axis=1)
        rows: Any = lanes.step(simulator, now.rows, orders, in_use, layout=layout, ways=1)
        forbidden = (now.forbidden + decision.action[:, -1:] * ~was_done[:, None]) * ~opens[:, None]
        ends = now.ends.at[numbers].set(jnp.hstack([rows[:, reported], forbidden]), mode="drop")
        dialogues = now.dialogues
        if dialogues is not None:
            report = report_layout.unpack(rows[:round_size, reported])
            turn = stored(decision, report.action, report.reward, ~was_done[:round_size])
            write = partial(
                lax.dynamic_update_index_in_dim, index=jnp.maximum(now.turn - 1, 0), axis=1
            )
            dialogues = jax.tree.map(write, dialogues, turn)
        started = now.started + free.sum()
        done = rows[:, 0] != 0
        return _Progress(
            now.turn + 1, rows, done, decision.memory, numbers, started, ends, forbidden, dialogues
        )

    def stored(decision: Decision, action: Array, reward: Array, mask: Array) -> Dialogues:
        reward = reward * simulator.reward_factor
        return Dialogues(*decision.observation, action, reward, mask, decision.extras)

    def goes_on(now: _Progress) -> Array:
        playing = ~now.done & (now.numbers < count)
        is_endless = (playing & (now.rows[:, steps] >= max_steps)).any()
        return ((now.started < count) | playing.any()) & ~is_endless

    rows = jnp.zeros((width, layout.edges[-1]), jnp.int32)
    policy, first_choice = (exploring, explore) if exploring else (learned, act)
    assert policy is not None
    memory = _blank((width,), lanes.memory_shapes(policy))
    idle = _blank((), first_choice.eval_shape(rows, memory))
    idle = idle._replace(observation=idle.observation._replace(legal=~idle.observation.legal))
    dialogues = None
    if exploring:  # padding allows every action, since a softmax over none is not finite
        report = report_layout.unpack(rows[:round_size, reported])
        turn = stored(idle, report.action, report.reward, report.done)
        dialogues = jax.tree.map(lambda x: jnp.repeat(x[:, None], max_steps, axis=1), turn)
    ends = jnp.zeros((max(round_size, BLOCK * (learned is not None)), reported.stop + 1), jnp.int32)
    numbers, zero = jnp.full(width, len(ends), jnp.int32), jnp.int32(0)
    last = lax.while_loop(
        goes_on,
        take_turn,
        _Progress(zero, rows, rows[:, 0] != 0, memory, numbers, zero, ends, rows[:, :1], dialogues),
    )
    return last.dialogues, last.ends


def _is_allowed(action: Rows, legal: Bool[Array, "lanes actions"], spec: Spec) -> Array:
    if spec.action_shape:
        return (legal | (action == 0)).all(1)
    return (legal & (action == jnp.arange(spec.actions))).any(1)


def _padded(length: int, array: Array) -> Array:
    return jnp.pad(array, [(0, length - len(array))] + [(0, 0)] * (array.ndim - 1))


def _blank(leading: tuple[int, ...], shapes: PyTree) -> PyTree:
    return jax.tree.map(lambda x: jnp.zeros((*leading, *x.shape), x.dtype), shapes)
