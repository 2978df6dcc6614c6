"""Which words a recogniser mistakes for which: those nearest in spelling."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, Int
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

NEIGHBOURS = 6
WIDTH = 32  # the most words that can share those places
_FLOOR = 0.15
_COMPARED = 1000  # a longer list is compared in alphabetical runs, so that time grows linearly

Table = tuple[Int[np.ndarray, "words width"], Float[np.ndarray, "words width"]]


def neighbour_table(words: Sequence[str]) -> Table:
    """For each word, the indices of its neighbours and the chance of each."""
    indices = np.zeros((len(words), WIDTH), np.int32)
    chances = np.zeros((len(words), WIDTH), np.float32)
    alphabetical = np.array(sorted(range(len(words)), key=words.__getitem__))
    for run in np.array_split(alphabetical, -(-len(words) // _COMPARED)):
        # Shuffled, so that no word is favoured when more are tied than there is room for.
        run = np.random.default_rng(0).permutation(run)
        nearest, shares = _nearest([words[index] for index in run])
        indices[run, : nearest.shape[1]] = run[nearest]
        chances[run, : nearest.shape[1]] = shares
    return indices, chances


def _nearest(words: list[str]) -> Table:
    distances = cdist(words, words, scorer=Levenshtein.distance, dtype=np.int16)
    np.fill_diagonal(distances, -1)
    nearest = np.argsort(distances, axis=1, kind="stable")[:, 1 : WIDTH + 1]
    distance = np.maximum(np.take_along_axis(distances, nearest, axis=1), 1)

    # PyDial draws which of the tied words get the last places; here they share them evenly.
    places = min(NEIGHBOURS, len(words) - 1)
    last = distance[:, [places - 1]]
    closer, tied = distance < last, distance == last
    share = closer + tied * (places - closer.sum(1, keepdims=True)) / tied.sum(1, keepdims=True)
    weights = share * (1 / distance / (share / distance).sum(1, keepdims=True) + _FLOOR)
    return nearest, weights / weights.sum(1, keepdims=True)
