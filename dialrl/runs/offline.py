"""A run that learns from a store's dialogues. The simulator only tests it."""

import math
from pathlib import Path

from jaxtyping import PyTree

from dialrl.core import Agent, Simulator
from dialrl.demos.ratings import RatedDialogues, read_rated
from dialrl.errors import UserError
from dialrl.runs import checkpoints
from dialrl.runs.records import Config
from dialrl.runs.seeds import LearningSeedRun
from dialrl.training import offline

_MOST_TESTS = 5


def read_logs(config: Config, agent: Agent, simulator: Simulator) -> RatedDialogues:
    if type(agent).offline_q is Agent.offline_q:
        raise UserError(
            f"algo={config['algo']['name']} cannot learn from logs=: it has no method offline_q. "
            "slotq, tracer and dqn can."
        )
    if not simulator.can_chat:
        raise UserError(f"sim={config['sim']['name']} cannot be served, so no logs= fit it.")
    views = tuple(dict.fromkeys(agent.views + offline.CRITIC_VIEWS))
    return read_rated(Path(config["logs"]), config, simulator, views)


def with_length(config: Config, logs: RatedDialogues) -> Config:
    """The run ends where the logs do. Each test costs a whole fit, so there are only a few."""
    dialogues, period = len(logs.ends) - 1, config["train"]["test_every"]
    period *= math.ceil(dialogues / period / _MOST_TESTS)
    return {**config, "train": {**config["train"], "dialogues": dialogues, "test_every": period}}


class OfflineSeedRun(LearningSeedRun):
    """Each test is of the weights from `init=`, fitted anew to the dialogues so far."""

    def _begin(self) -> None:
        assert self._initial_weights is not None
        self._start = self._fitted = checkpoints.unpack_weights(self._initial_weights, self._agent)

    def _advance(self) -> None:
        assert self._logs is not None
        until, settings = self._next_multiple(self._test_every), dict(self._config["offline"])
        del settings["unrated"]
        turns = self._logs.turns.first(self._logs.ends[until])
        self._fitted, loss = offline.fit(
            self._agent, self._start, turns, offline.Settings(**settings), self.seed
        )
        if not math.isfinite(loss):
            self._give_up("td_loss", until)
        self.log.dialogues, self.log.totals, self.log.counted = until, {"td_loss": loss}, 1
        self.has_learned = True

    def _weights(self) -> PyTree:
        return self._fitted
