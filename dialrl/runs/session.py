"""One process's work on a run: its seeds on their threads, and the files that they share."""

import math
import threading
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from pathlib import Path
from statistics import fmean

from dialrl.errors import UserError
from dialrl.runs import checkpoints
from dialrl.runs.boards import Boards
from dialrl.runs.listener import Listener, Stopped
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
from dialrl.runs.setups import Setup
from dialrl.runs.summaries import Stopwatch, scores_of, setting_of, training_noise
from dialrl.runs.task import Task
from dialrl.runtime import available_cores


class Session:
    def __init__(
        self,
        folder: Path,
        config: Config,
        setup: Setup,
        task: Task,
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
        self._boards = Boards(folder, rows) if config["tensorboard"] else None
        listener.started(folder, config, summary, task.notes)
        listener.restored(rows)
        for seed in self._seeds:
            if seed.log.dialogues:
                listener.advanced(seed.seed, seed.log.dialogues)

    def run(self, stop: Callable[[], bool], cores: int | None) -> RunRecord:
        halt = threading.Event()
        unfinished = [seed for seed in self._seeds if not seed.finished]
        threads = _threads(len(unfinished), self._config["cores"] or cores or available_cores())
        try:
            with ThreadPoolExecutor(threads) as pool:
                try:
                    work = [
                        pool.submit(seed.run, lambda: halt.is_set() or stop(), self._report)
                        for seed in unfinished
                    ]
                    wait(work, return_when=FIRST_EXCEPTION)
                finally:
                    halt.set()
            for done in work:
                done.result()
        finally:
            if self._boards:
                self._boards.close()

        finished = all(seed.finished for seed in self._seeds)
        self._metrics.rewrite()
        write_summary(self._folder, self._summary(finished))
        if not finished:
            raise Stopped(self._folder)
        return read_run(self._folder)

    def _report(self, seed: SeedRun, row: Row | None) -> None:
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
        tests = min(len(log.rows) for log in logs)
        test_dialogues = self._config["train"]["test_dialogues"]
        summary = {
            "finished": finished,
            **scores_of([log.rows[tests - 1] for log in logs] if tests else [], test_dialogues),
            "progress": fmean(log.dialogues / self._end for log in logs) if self._end else 1.0,
            "seeds": [seed.seed for seed in self._seeds],
            "test_dialogues": test_dialogues,
            "train_noise": training_noise(self._config),
            **self._setting,
            **self._stopwatch.read(),
        }
        if self._task.demos_digest:
            measured = [log.pretraining for log in logs if log.pretraining]
            means = {key: fmean(each[key] for each in measured) for key in next(iter(measured), ())}
            summary["demos"] = {"digest": self._task.demos_digest, **means}
        return summary


def _threads(seeds: int, cores: int) -> int:
    """A thread or two more than cores, where that saves a last round with cores idle.

    Threads share one compiled program, and JAX lets go of the interpreter while it runs.
    """
    return max(1, math.ceil(seeds / max(1, seeds // cores)))
