"""A corpus as arrays: its usable turns laid end to end, so that no long dialogue pads the rest."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Bool, Float, Int

from dialrl.agents.parts.imitation import Labelled, Pool

FEWEST_DIALOGUES = 6  # for a split of 4:1:1

# Rounded up to these, corpora of similar sizes share their compiled programs.
_TURNS, _DIALOGUES = 2048, 1024


class Examples(NamedTuple):
    """Turns to learn from."""

    views: dict[str, Float[np.ndarray, "turns ..."]]
    legal: Bool[np.ndarray, "turns actions"]
    action: Int[np.ndarray, "turns"] | Bool[np.ndarray, "turns actions"]
    dialogue: Int[np.ndarray, "turns"]  # never falls

    @property
    def dialogues(self) -> Int[np.ndarray, "dialogues"]:
        return np.unique(self.dialogue)

    def where(self, kept: Bool[np.ndarray, "turns"]) -> "Examples":
        return jax.tree.map(lambda field: field[kept], self)


def joined(parts: list[Examples]) -> Examples:
    return jax.tree.map(lambda *fields: np.concatenate(fields), *parts)


class Parts(NamedTuple):
    """They share one copy of the corpus, and one shape."""

    training: Pool
    validation: Pool
    test: Pool


def split(
    examples: Examples, seed: int, given: Sequence[str | None] = (), most: int | None = None
) -> Parts:
    """4:1:1 of the dialogues or `most` of them, but for the parts `given` by dialogue number."""
    fields = examples.views, examples.legal, examples.action
    corpus = Labelled(*jax.device_put(jax.tree.map(lambda x: _rounded_up(x, _TURNS), fields)))
    _, starts, lengths = np.unique(examples.dialogue, return_index=True, return_counts=True)
    shuffled = np.random.default_rng(seed).permutation(len(starts))[:most]

    def pool(chosen: Int[np.ndarray, "chosen"]) -> Pool:
        spans = np.zeros((len(starts), 2), np.int32)
        spans[: len(chosen)] = np.column_stack([starts, lengths])[chosen]
        padded = *_rounded_up(spans, _DIALOGUES).T, np.int32(len(chosen))
        return Pool(corpus, *jax.device_put(padded))

    named = np.array(given, object)[examples.dialogues] if given else np.full(len(starts), None)
    rest = shuffled[(named[shuffled] != "test") & (named[shuffled] != "validation")]
    sixth, held = len(rest) // 6, {}
    for part in ("test", "validation"):
        held[part] = np.flatnonzero(named == part)
        if not len(held[part]):
            held[part], rest = rest[:sixth], rest[sixth:]
    return Parts(pool(rest), pool(held["validation"]), pool(held["test"]))


def _rounded_up(rows: np.ndarray, multiple: int) -> np.ndarray:
    return np.pad(rows, [(0, -len(rows) % multiple), *[(0, 0)] * (rows.ndim - 1)])
