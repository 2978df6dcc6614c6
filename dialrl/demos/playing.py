"""Demonstrations played in a simulator."""

from collections.abc import Iterator

import jax
import numpy as np

from dialrl.acts import Record
from dialrl.backend.draws import seed_key
from dialrl.core import Simulator
from dialrl.demos.dialects import as_records
from dialrl.demos.examples import Examples, joined
from dialrl.training.policies import Handcrafted, Policy
from dialrl.training.rollout import play, transcribe
from dialrl.training.streams import Keys, Stream, dialogue_keys

BLOCK = 240  # dialogues in one call, so that one program serves any number of them


def key_blocks(dialogues: int, seed: int) -> Iterator[tuple[int, Keys]]:
    """The number of each block's first dialogue, and its keys. The last block runs past the end."""
    keys_of = jax.jit(dialogue_keys, static_argnums=1)
    for first in range(0, dialogues, BLOCK):
        yield first, keys_of(seed_key(seed), Stream.DEMONSTRATIONS, first + np.arange(BLOCK))


def demonstrate(simulator: Simulator, dialogues: int, seed: int = 0) -> Examples:
    """Every turn, with the summary action nearest to the teacher's act, whether legal or not."""
    parts = []
    for first, keys in key_blocks(dialogues, seed):
        block, _ = jax.device_get(play(simulator, Handcrafted(), keys, views=("belief",)))
        turns = np.nonzero(block.mask[: dialogues - first])
        belief = block.views["belief"][turns]
        parts.append(Examples(belief, block.legal[turns], block.action[turns], first + turns[0]))
    return joined(parts)


def record(simulator: Simulator, policy: Policy, dialogues: int, seed: int) -> Iterator[Record]:
    for first, keys in key_blocks(dialogues, seed):
        block = as_records(
            simulator, jax.device_get(transcribe(simulator, policy, keys, views=("belief",)))
        )
        for number, dialogue in zip(range(first, dialogues), block, strict=False):
            yield dialogue._replace(id=f"seed{seed}-{number}")
