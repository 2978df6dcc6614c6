"""Each simulator's way into and out of logs."""

from collections.abc import Iterator
from typing import Any

import jax

from dialrl.acts import Record
from dialrl.core import Simulator
from dialrl.demos.rebuild import LogCodec
from dialrl.demos.tally import Tally
from dialrl.simulators.pydial import logs as pydial_dialect
from dialrl.simulators.pydial.simulator import PyDial
from dialrl.simulators.tcbot import logs as tcbot_dialect
from dialrl.simulators.tcbot.simulator import TCBot
from dialrl.training.rollout import Transcripts

_DIALECTS: dict[type, Any] = {
    PyDial: (pydial_dialect.PyDialLogCodec, pydial_dialect.log_turn),
    TCBot: (tcbot_dialect.TCBotLogCodec, tcbot_dialect.log_turn),
}


def dialect_of(simulator: Simulator, records: list[Record], tally: Tally) -> LogCodec:
    return _DIALECTS[type(simulator)][0](simulator, records, tally)


def as_records(simulator: Simulator, transcripts: Transcripts) -> Iterator[Record]:
    """The transcripts must be on the host."""
    log_turn, domain = _DIALECTS[type(simulator)][1], simulator.domain
    leaves, structure = jax.tree.flatten((transcripts.states, transcripts.acts))
    for number, played in enumerate(transcripts.dialogues.mask):
        turns = (
            log_turn(simulator, *jax.tree.unflatten(structure, [x[number, step] for x in leaves]))
            for step in range(played.sum())
        )
        success = bool(transcripts.outcome.success[number])
        yield Record(tuple(turns), domain=domain.name, success=success)
