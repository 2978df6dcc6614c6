"""Playing a batch of dialogues, turn by turn."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Int, PyTree

from dialrl.backend.draws import Draws, Key, fold
from dialrl.backend.programs import cached_jit
from dialrl.core import Dialogues, Observation, Outcome, Simulator, TimeStep
from dialrl.training.policies import Policy
from dialrl.training.streams import Keys


class Lanes(NamedTuple):
    """Dialogues in progress, side by side."""

    keys: Keys
    steps: Int[Array, "dialogues"]
    states: PyTree
    memory: PyTree


class Turn(NamedTuple):
    observation: Observation
    act: PyTree
    extras: PyTree
    timestep: TimeStep


class Transcripts(NamedTuple):
    """All that happened in some dialogues. Leaves start with the axes [dialogues, steps]."""

    states: PyTree  # at each decision
    acts: PyTree
    memory: PyTree  # just after each decision
    dialogues: Dialogues
    final: PyTree  # the last states, without the axis of steps
    outcome: Outcome


def blank_memories(policy: Policy, count: int) -> PyTree:
    return jax.tree.map(lambda x: jnp.broadcast_to(x, (count, *x.shape)), policy.blank_memory())


def open_lanes(simulator: Simulator, policy: Policy, keys: Keys) -> Lanes:
    states = simulator.batched(simulator.reset)(keys)
    return Lanes(keys, jnp.zeros(len(keys), jnp.int32), states, blank_memories(policy, len(keys)))


def turn_keys(key: Key, step: Int[Array, ""]) -> tuple[Key, Key, Key]:
    """A dialogue's keys for choosing, speaking and hearing at one step."""
    draws = Draws(fold(key, step))
    return draws.key(), draws.key(), draws.key()


def take_turn(
    simulator: Simulator, policy: Policy, lanes: Lanes, views: tuple[str, ...]
) -> tuple[Lanes, Turn]:
    """One decision in every lane, observing `views` beside the policy's own."""

    def exchange(state: Any, action: Int[Array, ""], speaking: Key, hearing: Key) -> Any:
        act = policy.speak(simulator.system, state.tracker, action, speaking)
        return act, *simulator.play(state, act, hearing)

    choosing, speaking, hearing = jax.vmap(turn_keys)(lanes.keys, lanes.steps)
    wanted = tuple(dict.fromkeys(policy.views + views))
    observation = simulator.batched(partial(simulator.system.observe, views=wanted))(
        lanes.states.tracker
    )
    actions, memory, extras = jax.vmap(policy.choose)(lanes.memory, observation, choosing)
    acts, states, timestep = simulator.batched(exchange)(lanes.states, actions, speaking, hearing)
    return Lanes(lanes.keys, lanes.steps + 1, states, memory), Turn(
        observation, acts, extras, timestep
    )


def _as_stored(turn: Turn, mask: Bool[Array, "dialogues"]) -> Dialogues:
    views, legal = turn.observation
    return Dialogues(views, legal, turn.act.action, turn.timestep.reward, mask, turn.extras)


@partial(jax.jit, static_argnames="views")
def play(
    simulator: Simulator, policy: Policy, keys: Keys, views: tuple[str, ...] = ()
) -> tuple[Dialogues, Outcome]:
    """A whole dialogue for each key. It stops when the longest has ended."""

    @jax.jit  # traced once, for both the shapes and the loop
    def step(lanes: Lanes) -> tuple[Lanes, Dialogues]:
        after, turn = take_turn(simulator, policy, lanes, views)
        return after, _as_stored(turn, ~lanes.states.done)

    def store_turn(carry: tuple[Lanes, Dialogues]) -> tuple[Lanes, Dialogues]:
        lanes, dialogues = carry
        after, turn = step(lanes)
        write = partial(lax.dynamic_update_index_in_dim, index=lanes.steps[0], axis=1)
        return after, jax.tree.map(write, dialogues, turn)

    lanes = open_lanes(simulator, policy, keys)
    padding = jax.tree.map(
        lambda x: jnp.zeros((len(keys), simulator.spec.max_steps, *x.shape[1:]), x.dtype),
        step.eval_shape(lanes)[1],
    )
    padding = padding._replace(legal=~padding.legal)  # a softmax over no action is not finite
    lanes, dialogues = lax.while_loop(
        lambda carry: ~carry[0].states.done.all(), store_turn, (lanes, padding)
    )
    return dialogues, simulator.batched(simulator.outcome)(lanes.states)


@cached_jit
def transcribe(
    simulator: Simulator, policy: Policy, keys: Keys, *, views: tuple[str, ...] = ()
) -> Transcripts:
    """The dialogues that `play` would give, with every state and act kept."""

    def step(lanes: Lanes, _: None) -> tuple[Lanes, tuple]:
        after, turn = take_turn(simulator, policy, lanes, views)
        return after, (lanes.states, turn.act, after.memory, _as_stored(turn, ~lanes.states.done))

    lanes = open_lanes(simulator, policy, keys)
    lanes, kept = lax.scan(step, lanes, length=simulator.spec.max_steps)
    states, acts, memory, dialogues = jax.tree.map(lambda x: x.swapaxes(0, 1), kept)
    outcome = simulator.batched(simulator.outcome)(lanes.states)
    return Transcripts(states, acts, memory, dialogues, lanes.states, outcome)
