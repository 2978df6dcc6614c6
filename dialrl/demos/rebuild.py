"""Logged acts through a simulator's own tracker, to the beliefs and masks that they lead to."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple, Protocol

import jax
import numpy as np
import optax
from jaxtyping import Array, ArrayLike, Bool, Int, PyTree

from dialrl.acts import Record
from dialrl.backend.programs import cached_jit
from dialrl.core import Observation, Simulator
from dialrl.demos.examples import Examples, joined
from dialrl.demos.spelling import Spelling

BLOCK = 512  # turns in one call, so that one program serves a corpus of any size
NO_ACTION = -1


class Coded(NamedTuple):
    """One turn as arrays."""

    turn: PyTree
    is_ambiguous: bool = False  # an offer, for which the state picks one of several actions


class LogCodec(Protocol):
    """How one simulator's acts are written in logs."""

    spelling: Spelling

    @staticmethod
    def blank(simulator: Any) -> PyTree:
        """The tracker before a dialogue."""

    @staticmethod
    def replay(
        simulator: Any, tracker: PyTree, turn: PyTree
    ) -> tuple[PyTree, tuple[Observation, Int[Array, ""]]]:
        """The tracker after a turn, what the system saw in it, and the action to learn."""

    def encode(self, record: Record) -> Iterator[Coded]:
        """Counts what it cannot place, and gives such a turn NO_ACTION."""


def rebuild(
    simulator: Simulator, dialect: LogCodec, records: list[Record]
) -> tuple[Examples, Bool[np.ndarray, "turns"]]:
    """Every turn, whether usable or not, and which turns were ambiguous.

    Turns pass through as one stream, so the cost follows their number and not the longest dialogue.
    """
    stream = _encoded(dialect, records)
    tracker = _blank(simulator, dialect=type(dialect))
    parts, ambiguous = [], []
    while block := list(islice(stream, BLOCK)):
        size = len(block)
        numbers, opens, coded = zip(*block, *block[-1:] * (BLOCK - size), strict=True)
        turns = jax.tree.map(lambda *leaves: np.stack(leaves), *(each.turn for each in coded))
        tracker, found = _follow(simulator, tracker, np.array(opens), turns, dialect=type(dialect))
        observation, action = jax.device_get(found)
        whole = Examples(observation.views["belief"], observation.legal, action, np.array(numbers))
        parts.append(Examples(*(field[:size] for field in whole)))
        ambiguous += [each.is_ambiguous for each in coded[:size]]
    return joined(parts), np.array(ambiguous)


def _encoded(dialect: LogCodec, records: list[Record]) -> Iterator[tuple[int, bool, Coded]]:
    """Each turn, with the number of its dialogue and whether it opens it."""
    for number, record in enumerate(records):
        dialect.spelling.begin(record)
        for at, coded in enumerate(dialect.encode(record)):
            yield number, at == 0, coded


@cached_jit
def _blank(simulator: Simulator, *, dialect: type[LogCodec]) -> PyTree:
    return dialect.blank(simulator)


@cached_jit
def _follow(
    simulator: Simulator,
    tracker: PyTree,
    opens: Bool[ArrayLike, "turns"],
    turns: PyTree,
    *,
    dialect: type[LogCodec],
) -> tuple[PyTree, tuple[Observation, Int[Array, "turns"]]]:
    def step(tracker: PyTree, given: tuple[ArrayLike, PyTree]) -> tuple[PyTree, Any]:
        is_first, turn = given
        tracker = optax.tree.where(is_first, dialect.blank(simulator), tracker)
        return dialect.replay(simulator, tracker, turn)

    return jax.lax.scan(step, tracker, (opens, turns))
