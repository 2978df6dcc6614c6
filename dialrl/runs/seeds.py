"""Training one seed: compiled stretches, and between them the tests, checkpoints and saves."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

import jax
import numpy as np
from jaxtyping import PyTree

from dialrl.core import Agent
from dialrl.errors import UserError
from dialrl.runs import checkpoints, weights
from dialrl.runs.checkpoints import Checkpoint
from dialrl.runs.manifests import Manifest
from dialrl.runs.policies import LoadedPolicy
from dialrl.runs.records import Config, Row
from dialrl.runs.states import StateFile
from dialrl.runs.task import RunParts
from dialrl.training import loop
from dialrl.training.loop import TrainState

_STRETCH = 50  # dialogues between chances to stop
_SNAPSHOTS = 5  # checkpoints kept from along the way
_WORK_PER_SAVE = 50  # at least this many times the cost of a save passes before the next


class SeedRun:
    def __init__(
        self, folder: Path, config: Config, setup: Manifest, task: RunParts, seed: int
    ) -> None:
        self.seed = seed
        self._folder, self._config, self._setup, self._task = folder, config, setup, task
        self._end, self._test_every = config["train"]["dialogues"], config["train"]["test_every"]
        self._state = StateFile(folder, setup, seed)
        self.log = self._state.read_log()
        self.has_learned = False  # in this process, which has then compiled every program

    @property
    def finished(self) -> bool:
        return bool(self.log.rows) and self.log.rows[-1]["dialogues"] == self._end

    def run(
        self, stop: Callable[[], bool], report: Callable[["SeedRun", Row | None], None]
    ) -> None:
        """Train until the end or until `stop()`, then save. Each stretch and test is reported."""
        if stop():
            return
        course, trainee = self._task.course, self._task.agent
        if course:
            trainee = course.agent(self.seed)
        begin = self._restored if self.log.rows else self._fresh
        state = begin(trainee) if trainee else None

        pause = self._config["train"]["save_every"]
        save_at = time.monotonic() + pause
        while True:
            report(self, self._test(state) if self._test_is_due() else None)
            leaving = self.finished or stop()
            if leaving or time.monotonic() >= save_at:
                began = time.thread_time()
                self._state.write(self.log, state)
                save_at = time.monotonic() + max(
                    pause, _WORK_PER_SAVE * (time.thread_time() - began)
                )
            if leaving:
                return
            state = self._advance(trainee, state)

    def _fresh(self, trainee: Agent) -> TrainState:
        state = loop.start(trainee, self._task.training_simulator, self.seed)
        initial, course = self._setup.initial_weights, self._task.course
        if not (initial or course):
            return state
        start = trainee.weights(state.learner)
        if initial:
            number = self.seed - self._config["seed"]
            start = weights.from_bytes(initial[number % len(initial)], trainee)
        if course:
            start, accuracy = course.pretrain(self.seed, start)
            self.log.pretraining = dict(accuracy)
        return _owned(state._replace(learner=trainee.with_weights(state.learner, start)))

    def _restored(self, trainee: Agent) -> TrainState:
        template = jax.eval_shape(
            lambda: loop.start(trainee, self._task.training_simulator, self.seed)
        )
        return _owned(self._state.read_progress(template))

    def _advance(self, trainee: Agent | None, state: TrainState | None) -> TrainState | None:
        """Stretches end at fixed counts, so the clock never changes a figure."""
        log = self.log
        periods = (self._test_every, _STRETCH) if trainee else (self._test_every,)
        until = min(self._end, *((log.dialogues // period + 1) * period for period in periods))
        if trainee and state:
            before = int(state.dialogues_seen)
            state, means = loop.advance(trainee, self._task.training_simulator, state, until)
            learned_from = int(state.dialogues_seen) - before
            for name, mean in means.items():
                if not math.isfinite(mean):
                    self._give_up(name, until)
                log.totals[name] = log.totals.get(name, 0.0) + mean * learned_from
            log.counted += learned_from
            self.has_learned |= learned_from > 0
        log.dialogues = until
        return state

    def _test_is_due(self) -> bool:
        at, rows = self.log.dialogues, self.log.rows
        tested = bool(rows) and rows[-1]["dialogues"] == at
        return not tested and (at == self._end or at % self._test_every == 0)

    def _test(self, state: TrainState | None) -> Row:
        agent, log = self._task.agent, self.log
        current = agent.weights(state.learner) if agent and state else {}
        if name := weights.first_not_finite(current):
            self._give_up(f"the weights' {name}", log.dialogues)
        if agent or not log.rows:
            subject = LoadedPolicy(self._config, self._task.simulator, agent, current)
            scores, _ = subject.test(self._config["train"]["test_dialogues"], self.seed)
        else:  # a fixed policy plays the same dialogues at every test
            scores = log.rows[0]
        means = {name: float(f"{total / log.counted:.6g}") for name, total in log.totals.items()}
        row = {**scores, **means, "seed": self.seed, "dialogues": log.dialogues}
        self._write_checkpoints(current, row)
        log.rows.append(row)
        log.totals, log.counted = {}, 0
        return row

    def _write_checkpoints(self, current: PyTree, row: Row) -> None:
        at, tags = row["dialogues"], ["last"]
        if all(row["reward"] > earlier["reward"] for earlier in self.log.rows):
            tags.append("best")
        spacing = self._test_every * math.ceil(self._end / self._test_every / _SNAPSHOTS)
        if self._task.agent and at < self._end and at % spacing == 0:
            tags.append(f"at{at}")
        # Where a run lies and how it was scheduled are no part of what it learned.
        config = {**self._config, "out": None, "cores": None}
        checkpoint = Checkpoint(
            config, self._setup.domain, self.seed, at, weights.to_bytes(current)
        )
        for tag in tags:
            checkpoints.write(checkpoints.path_of(self._folder, self.seed, tag), checkpoint)

    def _give_up(self, name: str, dialogues: int) -> NoReturn:
        last = checkpoints.path_of(self._folder, self.seed, "last")
        raise UserError(
            f"Training stopped: {name} was no longer finite by dialogue {dialogues} of seed "
            f"{self.seed}. Try a smaller learning rate."
            + (f"\nThe last good checkpoint is {last}" if last.exists() else "")
        )


def _owned(state: TrainState) -> TrainState:
    """A buffer of its own for each leaf, since the loop writes over them."""
    return jax.device_put(jax.tree.map(np.array, state))
