"""One job of a sweep, in whichever process the launcher gives it."""

import gc
import json
import os
import signal
import threading
import time
import traceback
from contextlib import nullcontext, suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from dialrl.backend.runtime import few_collections, release_memory, telling_of_compiles
from dialrl.config.compose import memory_advice
from dialrl.config.presets import Presets
from dialrl.errors import UserError, explain, is_foreseen, is_out_of_memory
from dialrl.files import read_regular, write_atomically
from dialrl.registry import agent_name
from dialrl.runs.evaluate import score
from dialrl.runs.folders import SETUP
from dialrl.runs.listener import Listener, Stopped
from dialrl.runs.records import Config, Summary, flattened, read_summary
from dialrl.runs.resume import stored_config
from dialrl.runs.train import resume, train
from dialrl.signals import Stop
from dialrl.sweeps.plan import Job, unedited_domain

STOP_FLAG = ".stop"

_shapes: dict[Path, Config] = {}  # of the last job of each sweep that this process ran


class Status(NamedTuple):
    """How far a job has come."""

    job: Job
    summary: Summary | None
    failure: str | None

    @property
    def finished(self) -> bool:
        return bool(self.summary and self.summary["finished"] and not self.failure)


def failure_file(sweep_folder: Path, job: Job) -> Path:
    return sweep_folder / f"{job.folder}.error.txt"


class CompilingMark(Listener):
    """A file that tells the sweep's display that a job is waiting for the compiler."""

    def __init__(self, sweep_folder: Path, job: Job) -> None:
        self.path = sweep_folder / f".{job.folder}.compiling"

    def set(self) -> None:
        with suppress(OSError):
            write_atomically(self.path, b"")

    def advanced(self, seed: int = 0, dialogues: int = 0) -> None:
        with suppress(OSError):
            self.path.unlink()


def status_of(sweep_folder: Path, job: Job) -> Status:
    """Read from the sweep's folder, which is all that the jobs of some launchers share."""
    summary, failure = None, job.mistake
    with suppress(UserError, OSError):
        summary = read_summary(sweep_folder / job.folder)
    with suppress(UserError, OSError):
        report = read_regular(failure_file(sweep_folder, job), 2**20).decode(errors="replace")
        failure = report.partition("\n\n")[0]
    if summary and job.config and "train" in job.config:  # it may have been extended since
        summary["finished"] &= summary["dialogues"] == job.config["train"]["dialogues"]
    return Status(job, summary, failure)


class Worker(NamedTuple):
    """Runs a sweep's jobs. A launcher sends it to each of its processes."""

    command: str
    typed: str
    folder: Path
    launcher: str  # the name of its class
    cores: int | None
    config_dir: str | None
    working_folder: str
    leader: int  # the process that runs the sweep

    def run_sent(self, number: int, words: list[str]) -> None:
        """Run a job that a launcher has carried here as JSON."""
        self.run(Job(**json.loads(words[0])))

    def presets(self) -> Presets:
        """The presets as the leader found them, with a user's module where it found that."""
        if os.getcwd() != self.working_folder:
            with suppress(OSError):  # another machine may not have this folder, or need it
                os.chdir(self.working_folder)
        return _presets(self.config_dir, self.folder)

    @few_collections()
    def run(self, job: Job) -> None:
        """The outcome, a failure included, is left in the sweep's folder."""
        is_local = self.launcher in ("BasicLauncher", "JoblibLauncher")
        is_leader = is_local and os.getpid() == self.leader
        if self.launcher in ("SlurmLauncher", "LocalLauncher"):
            return self._run_until_requeued(job)
        if is_local and not is_leader:  # the jobs of a cluster are meant to outlive the leader
            _exit_with(self.leader)
        stop = Stop(self.folder / STOP_FLAG, leads=False)
        with nullcontext() if is_leader else stop.on_signals():
            self._attempt(job, stop)

    def _run_until_requeued(self, job: Job) -> None:
        """Save at each of Slurm's signals, and leave it to submitit to requeue the job.

        Slurm sends SIGTERM before it pre-empts or cancels a job, and submitit's own signal when
        time is nearly up. A job that ended at SIGTERM would count as done, so it trains on.
        """
        import submitit

        requeue = signal.Signals[f"SIG{submitit.JobEnvironment.USR_SIG}"]
        while True:
            stop = Stop(self.folder / STOP_FLAG, leads=False)
            # A test cannot be saved halfway, so submitit requeues it at once.
            with stop.on_signals(requeue) if self.command == "train" else nullcontext():
                if self._attempt(job, stop):
                    return
            if requeue in stop.signals:
                signal.raise_signal(requeue)
            if set(stop.signals) != {signal.SIGTERM}:
                return

    def _attempt(self, job: Job, stop: Stop) -> bool:
        """Whether the job came to an end, by finishing or by failing."""
        assert job.config is not None
        if stop():
            return False
        config = {**job.config, "out": str(self.folder / job.folder)}
        mark = CompilingMark(self.folder, job)
        try:
            with telling_of_compiles(mark.set):
                self._train_or_score(job, config, {"listener": mark, "stop": stop})
        except Stopped:
            return False
        except Exception as error:
            if type(error).__module__.startswith("submitit"):  # it would not requeue this job
                raise
            is_memory = is_out_of_memory(error) and self.command == "train"
            words = memory_advice(config, self.config_dir) if is_memory else explain(error)
            report = f"{words}\n\n{'' if is_foreseen(error) else traceback.format_exc()}"
            write_atomically(failure_file(self.folder, job), report.encode(errors="replace"))
        finally:
            mark.advanced()
        return True

    def _train_or_score(self, job: Job, config: Config, watch: dict[str, Any]) -> None:
        presets, classes = self.presets(), {"sim": config["sim"]["simulator"]}
        classes |= {"algo": agent_name(config["algo"])} if "algo" in config else {}
        for group, name in classes.items() if presets.folders else ():
            presets.named(group, name)  # this registers a user's class in this process
        _free_memory(self.folder, config)
        if ((folder := self.folder / job.folder) / SETUP).exists():
            # The run has filled in a domain that the job left to its `init=`.
            config["domain"] = config["domain"] or stored_config(folder)["domain"]
            resume(folder, config, cores=self.cores, **watch)
            return
        domain = unedited_domain(job, {})
        if self.command == "eval":
            score(config, command=self.typed)
        else:
            train(config, command=self.typed, domain=domain, cores=self.cores, **watch)


@lru_cache(maxsize=1)
def _presets(config_dir: str | None, sweep_folder: Path) -> Presets:
    """A process reads the presets once for each sweep."""
    return Presets(config_dir)


@cache
def _exit_with(parent: int) -> None:
    """End this worker if its parent is killed, so that it lets go of its run for `resume=`."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _free_memory(sweep_folder: Path, config: Config) -> None:
    """Drop what the job before left, and its programs too unless only rates and seeds differ."""
    shape = {
        key: value
        for key, value in flattened(config).items()
        if not isinstance(value, float) and key not in ("seed", "out", "checkpoint", "changed")
    }
    if sweep_folder in _shapes:
        if _shapes[sweep_folder] != shape:
            from dialrl.backend.programs import unload_programs

            unload_programs()
            gc.unfreeze()
        release_memory()
        gc.freeze()  # searching what survived again would cost a tenth of a second for each job
    _shapes[sweep_folder] = shape
