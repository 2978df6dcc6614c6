"""Each simulator's way into and out of logs."""

from collections.abc import Iterator
from typing import Any

import jax

from dialrl.core import Simulator
from dialrl.demos import pydial_dialect, tcbot_dialect
from dialrl.demos.rebuild import Dialect
from dialrl.demos.records import Record
from dialrl.demos.tally import Tally
from dialrl.simulators.pydial.simulator import PyDial
from dialrl.simulators.tcbot.simulator import TCBot
from dialrl.training.rollout import Transcripts

_DIALECTS: dict[type, Any] = {
    PyDial: (pydial_dialect.PyDialDialect, pydial_dialect.log_turn),
    TCBot: (tcbot_dialect.TCBotDialect, tcbot_dialect.log_turn),
}


def dialect_of(simulator: Simulator, records: list[Record], tally: Tally) -> Dialect:
    return _DIALECTS[type(simulator)][0](simulator, records, tally)


def as_records(simulator: Simulator, transcripts: Transcripts) -> Iterator[Record]:
    """The transcripts must be on the host."""
    log_turn, domain = _DIALECTS[type(simulator)][1], simulator.domain  # type: ignore[attr-defined]
    leaves, structure = jax.tree.flatten((transcripts.states, transcripts.acts))
    for number, played in enumerate(transcripts.dialogues.played):
        turns = (
            log_turn(simulator, *jax.tree.unflatten(structure, [x[number, step] for x in leaves]))
            for step in range(played.sum())
        )
        success = bool(transcripts.outcome.success[number])
        yield Record(tuple(turns), domain=domain.name, success=success)
