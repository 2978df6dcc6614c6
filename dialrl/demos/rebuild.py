"""Logged acts through a simulator's own tracker, to the beliefs and masks that they lead to."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, Protocol

import jax
import numpy as np
import optax
from jaxtyping import Array, Bool, Int, PyTree

from dialrl.core import Observation, Simulator
from dialrl.demos.examples import Examples, joined
from dialrl.demos.records import Record
from dialrl.demos.spelling import Spelling

BLOCK = 512  # turns in one call, so that one program serves a corpus of any size
NO_ACTION = -1

# From the tracker before a turn: the tracker after it, what the system saw, and its action.
Replay = Callable[[Any, PyTree, PyTree], tuple[PyTree, tuple[Observation, Int[Array, ""]]]]


class Coded(NamedTuple):
    """One turn as arrays."""

    turn: PyTree
    is_ambiguous: bool = False  # an offer, for which the state picks one of several actions


class Dialect(Protocol):
    """How one simulator's acts are written in logs."""

    replay: Replay
    spelling: Spelling

    def blank(self) -> PyTree:
        """The tracker before a dialogue."""

    def encode(self, record: Record) -> Iterator[Coded]:
        """Counts what it cannot place, and gives such a turn NO_ACTION."""


def rebuild(
    simulator: Simulator, dialect: Dialect, records: list[Record]
) -> tuple[Examples, Bool[np.ndarray, "turns"]]:
    """Every turn, whether usable or not, and which turns were ambiguous.

    Turns pass through as one stream, so the cost follows their number and not the longest dialogue.
    """
    stream = _encoded(dialect, records)
    tracker = blank = dialect.blank()
    parts, ambiguous = [], []
    while block := list(islice(stream, BLOCK)):
        size = len(block)
        numbers, opens, coded = zip(*block, *block[-1:] * (BLOCK - size), strict=True)
        turns = jax.tree.map(lambda *leaves: np.stack(leaves), *(each.turn for each in coded))
        tracker, found = _follow(dialect.replay, simulator, blank, tracker, np.array(opens), turns)
        seen, action = jax.device_get(found)
        whole = Examples(seen.views["belief"], seen.legal, action, np.array(numbers))
        parts.append(Examples(*(field[:size] for field in whole)))
        ambiguous += [each.is_ambiguous for each in coded[:size]]
    return joined(parts), np.array(ambiguous)


def _encoded(dialect: Dialect, records: list[Record]) -> Iterator[tuple[int, bool, Coded]]:
    """Each turn, with the number of its dialogue and whether it opens it."""
    for number, record in enumerate(records):
        dialect.spelling.begin(record)
        for at, coded in enumerate(dialect.encode(record)):
            yield number, at == 0, coded


@partial(jax.jit, static_argnums=0)
def _follow(
    replay: Replay,
    simulator: Simulator,
    blank: PyTree,
    tracker: PyTree,
    opens: Array,
    turns: PyTree,
) -> tuple[PyTree, tuple[Observation, Int[Array, "turns"]]]:
    def step(tracker: PyTree, given: tuple[Array, PyTree]) -> tuple[PyTree, Any]:
        return replay(simulator, optax.tree.where(given[0], blank, tracker), given[1])

    return jax.lax.scan(step, tracker, (opens, turns))
