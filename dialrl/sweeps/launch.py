"""Handing a sweep's jobs to a Hydra launcher, or letting a sweeper search for the best."""

import json
import logging
import os
import re
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from dialrl.backend.runtime import available_cores
from dialrl.config.compose import compose_job, refuse_idle
from dialrl.config.hydra import Launcher, is_sweep, middle_of, sweep_values
from dialrl.config.overrides import Overrides, from_words, is_hydra_key
from dialrl.config.presets import Presets
from dialrl.errors import UserError, explain
from dialrl.files import read_json, write_atomically
from dialrl.sweeps.jobs import STOP_FLAG, Worker, status_of
from dialrl.sweeps.plan import Domains, Job, Sweep, domain_digest, job_folder, job_from, text_keys

_TRIAL = ".trial.json"
_REQUEUES = 100  # of one job that times out, which bounds the cost of one that never gets further
_READ_KEYS = re.compile(r"[+~]*hydra([./](launcher|sweeper)\b.*|\.job\.(name|env_set\..+))")
# The settings that a stored file may give a launcher: none runs a command or names a place.
_STORABLE = re.compile(
    r"(hydra/launcher|experiment)=[\w.-]+"
    r"|\+*hydra\.(job\.name|launcher\.(n_jobs|batch_size|verbose|timeout(_min)?|name|nodes|qos"
    r"|partition|account|comment|constraint|exclude|gres|(cpus|gpus|tasks|mem)_(per_[a-z]+|gb)"
    r"|signal_delay_s|max_num_timeout|array_parallelism|stderr_to_stdout"
    r"|ray\.(init|remote)\.(num_[cg]pus|include_dashboard)))=[\w.:,'-]+"
    r"|\+*hydra\.launcher\.ray\.init\.address=(local|auto)",
    re.ASCII,
)


def open_launcher(command: str, overrides: Overrides, presets: Presets) -> Launcher:
    """The launcher and sweeper that a command line and its experiment choose."""
    own = {key: text for key, text in overrides.items() if is_hydra_key(key) or key == "experiment"}
    if is_sweep(own.get("experiment", "")):
        raise UserError("Run one experiment at a time. `make reproduce` runs those of both papers.")
    for key in own.keys() - {"experiment"}:
        if not _READ_KEYS.fullmatch(key):
            raise UserError(f"Nothing reads {key}: dialrl makes its own folders and logs.")
    presets.defaults(command, {key: text for key, text in own.items() if presets.is_group(key)})
    launcher = Launcher(presets.loader.sweep_config(command, own))
    if launcher.settings.get("n_jobs") == 0 or launcher.sweeper.get("n_trials", 1) < 1:
        raise UserError("With n_jobs=0 or n_trials=0 nothing would run. Give at least 1.")
    if command == "train" and "hydra.launcher.max_num_timeout" not in own:
        launcher.set_default("launcher.max_num_timeout", _REQUEUES, replacing=0)
    if "hydra.sweeper.direction" not in own:
        launcher.set_default("sweeper.direction", "maximize")
    if "hydra.sweeper.max_failure_rate" not in own:
        launcher.set_default("sweeper.max_failure_rate", 1.0, replacing=0.0)
    return launcher


def resumed_launcher(stored: Overrides, typed: Overrides) -> Overrides:
    """The launcher's settings for a resumed sweep. Its file may be anyone's."""
    if "hydra/launcher" in typed:
        return typed
    retyped = {key.lstrip("+") for key in typed}
    kept = {key: text for key, text in stored.items() if key.lstrip("+") not in retyped}
    for key, text in kept.items():
        if not _STORABLE.fullmatch(f"{key}={text}"):
            raise UserError(
                f"The sweep's file sets {key[:80]}, which could run code or reach outside it.\n"
                "Type that setting yourself, or choose a launcher afresh with hydra/launcher=basic."
            )
    return kept | typed


def swept_by(launcher: Launcher) -> Overrides:
    """What an experiment sweeps over in Hydra's own way, under `hydra.sweeper.params`."""
    params = launcher.sweeper.get("params") or {}
    return from_words(f"{key}={text}".replace(" ", "") for key, text in params.items())


def _side_by_side(launcher: Launcher, jobs: int) -> int:
    """As in joblib, `n_jobs` of -1 means a process for each core, and -2 one fewer."""
    wanted = launcher.settings.get("n_jobs", jobs)
    return max(1, min(jobs, wanted if wanted > 0 else available_cores() + 1 + wanted))


def _worker(launcher: Launcher, sweep: Sweep, folder: Path, jobs: int, presets: Presets) -> Worker:
    """Jobs that run side by side divide the cores. Slurm confines each to its own."""
    cores = None
    if launcher.kind not in ("BasicLauncher", "SlurmLauncher"):
        cores = max(1, available_cores() // _side_by_side(launcher, jobs))
    here = presets.config_dir, os.getcwd(), os.getpid()
    return Worker(sweep.command, sweep.typed, folder, launcher.kind, cores, *here)


def launch(
    launcher: Launcher, sweep: Sweep, folder: Path, jobs: list[Job], presets: Presets
) -> None:
    """Returns when every job has finished, failed or been stopped."""
    worker = _worker(launcher, sweep, folder, len(jobs), presets)
    if launcher.kind == "BasicLauncher":  # Hydra's would only add its own cost to each job
        for job in jobs:
            worker.run(job)
        return
    if launcher.kind == "JoblibLauncher":  # so each process pays that cost once, and takes turns
        with tempfile.TemporaryDirectory() as claims:
            processes = [claims] * _side_by_side(launcher, len(jobs))
            return launcher.launch(folder, partial(_run_unclaimed, worker, jobs), processes)
    try:
        launcher.launch(folder, worker.run_sent, [json.dumps(job._asdict()) for job in jobs])
    except Exception:
        if launcher.kind == "SlurmLauncher":
            _wait_for_slurm(launcher.settings["submitit_folder"])
        raise


def _run_unclaimed(worker: Worker, jobs: list[Job], number: int, words: list[str]) -> None:
    for job in jobs:
        with suppress(FileExistsError):
            Path(words[0], job.folder).touch(exist_ok=False)
            worker.run(job)


def _wait_for_slurm(folders: str) -> None:
    """Hydra gives up at the first job that is cancelled or killed, while the others run on."""
    import submitit

    for submitted in Path(folders).parent.glob("*/*_submitted.pkl"):
        submitit.SlurmJob(folders, submitted.parent.name).wait()


class Search(NamedTuple):
    """A sweep whose jobs a sweeper chooses as it goes, by their mean test reward at the end."""

    fixed: Overrides
    searched: Overrides
    trials: int
    domain_digest: str | None  # unless the domain is itself searched

    @classmethod
    def plan(
        cls, command: str, overrides: Overrides, launcher: Launcher, presets: Presets
    ) -> "Search":
        """Some values of each searched key are tried now, so that a mistake costs no trial."""
        own = {k: text for k, text in overrides.items() if not is_hydra_key(k) and k != "out"}
        own = swept_by(launcher) | own
        texts = text_keys(command, own, presets)
        searched = {key: text for key, text in own.items() if key not in texts and is_sweep(text)}
        if not searched:
            raise UserError("Name a key to search, such as 'algo.discount=interval(0.9,1)'.")
        some = {key: sweep_values(text, 8) or [middle_of(text)] for key, text in searched.items()}
        first = own | {key: values[0] for key, values in some.items()}
        composed, mistakes = [], []
        for trial in (first | {key: value} for key, values in some.items() for value in values):
            try:
                composed.append(compose_job(command, trial, presets))
            except UserError as error:
                mistakes.append(error)
        if not composed:
            raise mistakes[0]
        refuse_idle(composed)
        known: Domains = {}
        digest, *others = {domain_digest(each.config, known) for each in composed}
        fixed = {key: text for key, text in own.items() if key not in searched}
        is_one_domain = not others and not searched.keys() & {"sim", "demos"}
        count = launcher.sweeper.get("n_trials", 1)
        return cls(fixed, searched, count, digest if is_one_domain else None)

    def run(self, launcher: Launcher, sweep: Sweep, folder: Path, presets: Presets) -> None:
        worker = _worker(launcher, sweep, folder, launcher.sweeper.get("n_jobs", 1), presets)
        words = [f"{key}={text}" for key, text in self.searched.items()]
        logging.disable(logging.WARNING)
        try:
            launcher.search(folder, partial(_trial, self, worker), words)
        except (KeyboardInterrupt, UserError):  # the sweeper also raises when no trial finished
            if not trials(folder):
                raise
        finally:
            logging.disable(logging.NOTSET)


def _trial(search: Search, worker: Worker, number: int, words: list[str]) -> float | None:
    folder = worker.folder
    if (folder / STOP_FLAG).exists():
        raise KeyboardInterrupt  # the only way to end a sweeper's loop
    chosen = {key: text for key, text in from_words(words).items() if key not in search.fixed}
    job = Job(job_folder(number, search.trials, {}), chosen, None, None, search.domain_digest)
    try:
        composed = compose_job(worker.command, search.fixed | chosen, worker.presets())
        job = job._replace(config=composed.config)
    except UserError as error:
        job = job._replace(mistake=explain(error))
    write_atomically(folder / f"{job.folder}{_TRIAL}", json.dumps(job._asdict()).encode())
    if job.config:
        worker.run(job)
    status = status_of(folder, job)
    return status.summary["reward"] if status.finished and status.summary else None


def trials(folder: Path) -> list[Job]:
    """The jobs that a search has chosen so far, without any whose file is damaged."""
    jobs = []
    for path in sorted(folder.glob(f"*{_TRIAL}")):
        with suppress(UserError, OSError, ValueError, TypeError, AttributeError):
            jobs.append(job_from(read_json(path)))
    return jobs
