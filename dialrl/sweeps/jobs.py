"""One job of a sweep, in whichever process the launcher gives it."""

import traceback
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from dialrl.backend.runtime import release_memory
from dialrl.errors import UserError, explain, is_foreseen
from dialrl.files import write_atomically
from dialrl.runs.evaluate import score
from dialrl.runs.folders import SETUP
from dialrl.runs.listener import Stopped
from dialrl.runs.manifests import flattened
from dialrl.runs.records import Config, Summary, read_summary
from dialrl.runs.train import resume, train
from dialrl.sweeps.plan import Job
from dialrl.terminal.signals import Stop

STOP_FLAG = ".stop"

_shapes: dict[Path, Config] = {}  # of the last job of each sweep that this process ran


class Status(NamedTuple):
    job: Job
    summary: Summary | None
    failure: str | None

    @property
    def finished(self) -> bool:
        return bool(self.summary and self.summary["finished"] and not self.failure)


def failure_file(sweep_folder: Path, job: Job) -> Path:
    return sweep_folder / f"{job.folder}.error.txt"


def status_of(sweep_folder: Path, job: Job) -> Status:
    """Read from the sweep's folder, which is all that the jobs of some launchers share."""
    summary, failure = None, job.mistake
    with suppress(UserError, OSError):
        summary = read_summary(sweep_folder / job.folder)
    with suppress(OSError):
        failure = failure_file(sweep_folder, job).read_text(encoding="utf-8").partition("\n\n")[0]
    if summary and job.config and "train" in job.config:  # it may have been extended since
        summary["finished"] &= summary["dialogues"] == job.config["train"]["dialogues"]
    return Status(job, summary, failure)


def run_job(command: str, typed: str, sweep_folder: Path, job: Job, cores: int | None) -> None:
    """The outcome, a failure included, is left in the sweep's folder."""
    assert job.config is not None
    folder = sweep_folder / job.folder
    config = {**job.config, "out": str(folder)}
    stop = Stop(sweep_folder / STOP_FLAG)
    try:
        with stop.on_signals():
            if stop():
                return
            _free_memory(sweep_folder, config)
            if command == "eval":
                score(config, command=typed)
            elif (folder / SETUP).exists():
                resume(folder, config, stop=stop, cores=cores)
            else:
                train(config, command=typed, stop=stop, cores=cores)
    except Stopped:
        pass
    except Exception as error:
        details = "" if is_foreseen(error) else traceback.format_exc()
        report = f"{explain(error)}\n\n{details}"
        write_atomically(failure_file(sweep_folder, job), report.encode())


def _free_memory(sweep_folder: Path, config: Config) -> None:
    """Drop what the job before left, and its programs too unless only rates and seeds differ."""
    shape = {
        key: value
        for key, value in flattened(config).items()
        if not isinstance(value, float) and key not in ("seed", "out", "checkpoint")
    }
    if sweep_folder in _shapes:
        if _shapes[sweep_folder] != shape:
            from dialrl.backend.programs import unload_programs

            unload_programs()
        release_memory()
    _shapes[sweep_folder] = shape
