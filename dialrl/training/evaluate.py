"""The one evaluator."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Int

from dialrl.backend.draws import Key, seed_key
from dialrl.backend.programs import cached_jit
from dialrl.core import Outcome, Simulator
from dialrl.training.policies import Policy
from dialrl.training.rollout import Lanes, Transcripts, blank_memories, take_turn, transcribe
from dialrl.training.streams import Stream, dialogue_keys

BLOCK = 4096  # dialogues in one call, so that one program serves any number of them


def evaluate(simulator: Simulator, policy: Policy, dialogues: int, seed: int) -> Outcome:
    """The outcome of each of a seed's first test dialogues, as NumPy arrays."""
    root = seed_key(seed)
    blocks = [
        jax.device_get(_play_block(simulator, policy, root, first, min(BLOCK, dialogues - first)))
        for first in range(0, dialogues, BLOCK)
    ]
    return jax.tree.map(lambda *parts: np.concatenate(parts)[:dialogues], *blocks)


def transcribe_tests(
    simulator: Simulator, policy: Policy, dialogues: int, seed: int, views: tuple[str, ...] = ()
) -> Transcripts:
    """The dialogues that `evaluate` scores, in full and as NumPy arrays."""
    keys = jax.jit(dialogue_keys, static_argnums=1)(
        seed_key(seed), Stream.TESTS, np.arange(dialogues)
    )
    return jax.device_get(transcribe(simulator, policy, keys, views=views))


@cached_jit
def _play_block(
    simulator: Simulator,
    policy: Policy,
    root: Key,
    first: Int[ArrayLike, ""],
    count: Int[ArrayLike, ""],
) -> Outcome:
    """A lane that falls free takes the next dialogue, so none waits for the longest.

    Every dialogue is played to its end from its own key, so short ones are not favoured.
    """
    width = simulator.test_batch
    reset = jax.jit(simulator.reset)
    blank = blank_memories(policy, width)

    def reopen(state: Any, key: Key, starts: Bool[Array, ""]) -> Any:
        return lax.cond(starts, lambda: reset(key), lambda: state)

    def take_turns(carry: tuple) -> tuple:
        lanes, numbers, started, outcomes = carry
        free = lanes.states.done
        numbers = jnp.where(free, started + jnp.cumsum(free) - 1, numbers)
        starts = free & (numbers < count)
        keys = dialogue_keys(root, Stream.TESTS, first + numbers)
        lanes = Lanes(
            keys,
            jnp.where(starts, 0, lanes.steps),
            simulator.batched(reopen)(lanes.states, keys, starts),
            jax.tree.map(jax.vmap(lax.select), _per_leaf(starts, blank), blank, lanes.memory),
        )
        lanes, _ = take_turn(simulator, policy, lanes, ())
        places = jnp.where(lanes.states.done & (numbers < count), numbers, BLOCK)
        outcomes = jax.tree.map(
            lambda kept, new: kept.at[places].set(new, mode="drop"),
            outcomes,
            simulator.batched(simulator.outcome)(lanes.states),
        )
        return lanes, numbers, started + starts.sum(), outcomes

    def unfinished(carry: tuple) -> Bool[Array, ""]:
        lanes, _, started, _ = carry
        return (started < count) | ~lanes.states.done.all()

    state = reset.eval_shape(root)
    zeros = jnp.zeros(width, jnp.int32)
    idle = jax.tree_util.tree_map_with_path(
        lambda path, x: jnp.full((width, *x.shape), _is_done(path), x.dtype), state
    )
    lanes = Lanes(dialogue_keys(root, Stream.TESTS, zeros), zeros, idle, blank)
    outcomes = jax.tree.map(
        lambda x: jnp.zeros(BLOCK, x.dtype), jax.eval_shape(simulator.outcome, state)
    )
    return lax.while_loop(unfinished, take_turns, (lanes, zeros, jnp.int32(0), outcomes))[3]


def _per_leaf(value: Any, tree: Any) -> Any:
    return jax.tree.map(lambda _: value, tree)


def _is_done(path: jax.tree_util.KeyPath) -> bool:
    return jax.tree_util.keystr(path, simple=True) == "done"
