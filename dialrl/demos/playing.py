"""Demonstrations played in a simulator: as arrays to learn from, or as records to write."""

from collections.abc import Iterator
from itertools import compress
from typing import Any

import jax
import numpy as np

from dialrl.acts import Record, Turn
from dialrl.backend.draws import seed_key
from dialrl.core import Simulator
from dialrl.demos.examples import Examples, joined
from dialrl.training.policies import Handcrafted, Policy
from dialrl.training.rollout import play, transcribe
from dialrl.training.streams import Keys, Stream, dialogue_keys

BLOCK = 256  # dialogues whose states are held at once


def key_blocks(dialogues: int, seed: int) -> Iterator[tuple[int, Keys]]:
    """The number of each block's first dialogue, and its keys. The last block runs past the end."""
    for first in range(0, dialogues, BLOCK):
        yield first, dialogue_keys(seed_key(seed), Stream.DEMONSTRATIONS, first + np.arange(BLOCK))


def demonstrate(simulator: Simulator, dialogues: int, views: tuple[str, ...]) -> Examples:
    """Every turn, with the action nearest to the teacher's act, whether legal or not."""
    parts = []
    for first, keys in key_blocks(dialogues, seed=0):
        block: Any = play(simulator, Handcrafted(), keys, views)[0]
        turns = np.nonzero(block.mask[: dialogues - first])
        shown = {view: block.views[view][turns] for view in views}
        parts.append(Examples(shown, block.legal[turns], block.action[turns], first + turns[0]))
    return joined(parts)


def record(simulator: Simulator, policy: Policy, dialogues: int, seed: int) -> Iterator[Record]:
    for first, keys in key_blocks(dialogues, seed):
        block = transcribe(simulator, policy, keys)
        leaves, structure = jax.tree.flatten((block.states, block.acts))
        for at in range(min(BLOCK, dialogues - first)):
            steps = range(block.dialogues.mask[at].sum())
            played = (
                jax.tree.unflatten(structure, [x[at, step] for x in leaves]) for step in steps
            )
            turns = tuple(logged_turn(simulator, *each) for each in played)
            success = bool(block.outcome.success[at])
            yield Record(turns, f"seed{seed}-{first + at}", simulator.domain.name, success)


def logged_turn(simulator: Simulator, state: Any, act: Any) -> Turn:
    names = simulator.spec.action_names
    action = tuple(compress(names, act.action)) if act.action.ndim else names[int(act.action)]
    return Turn(simulator.heard_in_words(state), simulator.act_in_words(act), action)
