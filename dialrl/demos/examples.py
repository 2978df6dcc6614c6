"""A corpus as arrays: its usable turns laid end to end, so that no long dialogue pads the rest."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from dialrl.agents.imitation import Pool
from dialrl.core import Dialogues

FEWEST_DIALOGUES = 6  # for a split of 4:1:1
_ROWS_ROUNDED_TO = 512  # corpora of similar sizes then share their compiled programs


class Examples(NamedTuple):
    belief: Float[np.ndarray, "turns features"]
    legal: Bool[np.ndarray, "turns actions"]
    action: Int[np.ndarray, "turns"]
    dialogue: Int[np.ndarray, "turns"]  # never falls

    @property
    def dialogues(self) -> Int[np.ndarray, "dialogues"]:
        return np.unique(self.dialogue)

    def where(self, kept: Bool[np.ndarray, "turns"]) -> "Examples":
        return Examples(*(field[kept] for field in self))


def joined(parts: list[Examples]) -> Examples:
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))


def split(examples: Examples, seed: int) -> tuple[Examples, Examples, Examples]:
    """The training, validation and test parts: 4:1:1, by dialogue."""
    shuffled = np.random.default_rng(seed).permutation(examples.dialogues)
    sixth = len(shuffled) // 6
    test, validation, training = (
        examples.where(np.isin(examples.dialogue, part))
        for part in np.split(shuffled, [sixth, 2 * sixth])
    )
    return training, validation, test


def as_pool(examples: Examples, steps: int) -> Pool:
    """A row of `steps` turns for each dialogue. A longer dialogue goes on in further rows."""
    first = np.searchsorted(examples.dialogue, examples.dialogue)
    step = (np.arange(len(first)) - first) % steps
    row = np.cumsum(step == 0) - 1
    size = int(row[-1]) + 1

    def spread(values: np.ndarray) -> np.ndarray:
        rows = size + -size % _ROWS_ROUNDED_TO
        padded = np.zeros((rows, steps, *values.shape[1:]), values.dtype)
        padded[row, step] = values
        return padded

    dialogues = Dialogues(
        views={"belief": spread(examples.belief)},
        legal=spread(examples.legal),
        action=spread(examples.action),
        reward=spread(np.zeros(len(row), np.float32)),
        played=spread(np.ones(len(row), bool)),
    )
    return Pool(dialogues, np.int32(size))
