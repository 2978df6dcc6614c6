"""One process's work on a run: its seeds on their threads, and the files that they share."""

import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import fmean

from dialrl.backend.runtime import available_cores
from dialrl.backend.workers import Workers
from dialrl.errors import UserError
from dialrl.runs import checkpoints
from dialrl.runs.listener import Listener, Stopped
from dialrl.runs.manifests import Manifest
from dialrl.runs.records import (
    Config,
    MetricsFile,
    Row,
    RunRecord,
    Summary,
    read_run,
    write_config,
    write_summary,
)
from dialrl.runs.seeds import SeedRun
from dialrl.runs.summaries import Stopwatch, scores_of, setting_of, training_noise
from dialrl.runs.task import RunParts
from dialrl.runs.tensorboard import TensorBoardLog


class Run:
    def __init__(
        self,
        folder: Path,
        config: Config,
        setup: Manifest,
        task: RunParts,
        listener: Listener,
        stopwatch: Stopwatch,
    ) -> None:
        self._folder, self._config, self._task = folder, config, task
        self._listener, self._stopwatch, self._lock = listener, stopwatch, threading.Lock()
        self._end = config["train"]["dialogues"]
        self._setting = setting_of("train", setup.command, config, task.simulator)
        self._seeds = [
            SeedRun(folder, config, setup, task, config["seed"] + number)
            for number in range(config["seeds"])
        ]
        if (reached := max(seed.log.dialogues for seed in self._seeds)) > self._end:
            raise UserError(
                f"train.dialogues={self._end} is below the {reached} that the run has played. "
                "Raise it."
            )

        (folder / checkpoints.FOLDER).mkdir(exist_ok=True)
        write_config(folder, config)
        rows = [row for seed in self._seeds for row in seed.log.rows]
        self._metrics = MetricsFile(folder, rows)
        write_summary(folder, summary := self._summary(finished=False))
        self._boards = TensorBoardLog(folder, rows) if config["tensorboard"] else None
        listener.started(folder, config, summary, task.notes)
        listener.restored(rows)
        for seed in self._seeds:
            if seed.log.dialogues:
                listener.advanced(seed.seed, seed.log.dialogues)

    def run(self, stop: Callable[[], bool], cores: int | None) -> RunRecord:
        workers = Workers(self._config["cores"] or cores or available_cores())

        def report(seed: SeedRun, row: Row | None) -> None:
            if seed.has_learned:
                workers.compiled.set()
            self._record(seed, row)

        def stopping() -> bool:
            return workers.halting.is_set() or stop()

        try:
            workers.run([partial(s.run, stopping, report) for s in self._seeds if not s.finished])
        finally:
            if self._boards:
                self._boards.close()

        finished = all(seed.finished for seed in self._seeds)
        self._metrics.rewrite()
        write_summary(self._folder, self._summary(finished))
        if not finished:
            raise Stopped(self._folder)
        return read_run(self._folder)

    def _record(self, seed: SeedRun, row: Row | None) -> None:
        with self._lock:
            if seed.log.dialogues:
                self._listener.advanced(seed.seed, seed.log.dialogues)
            if row:
                self._metrics.add(row)
                write_summary(self._folder, self._summary(finished=False))
                if self._boards:
                    self._boards.add(row)
                self._listener.tested(row)

    def _summary(self, finished: bool) -> Summary:
        """An unfinished run is scored at the last test point that every seed has reached."""
        logs = [seed.log for seed in self._seeds]
        # By dialogues, not by position: an extended run keeps the tests at its earlier ends.
        tests = [{row["dialogues"]: row for row in list(log.rows)} for log in logs]
        last = max(set.intersection(*map(set, tests)), default=None)
        test_dialogues = self._config["train"]["test_dialogues"]
        summary = {
            "finished": finished,
            **scores_of([rows[last] for rows in tests if last in rows], test_dialogues),
            "progress": fmean(log.dialogues / self._end for log in logs) if self._end else 1.0,
            "seeds": [seed.seed for seed in self._seeds],
            "test_dialogues": test_dialogues,
            "train_noise": training_noise(self._config),
            **self._setting,
            **self._stopwatch.read(),
        }
        if course := self._task.course:
            measured = [log.pretraining for log in logs if log.pretraining]
            means = {key: fmean(each[key] for each in measured) for key in next(iter(measured), ())}
            summary["demos"] = {"digest": self._task.demos_digest, **means, **course.counts}
        return summary
