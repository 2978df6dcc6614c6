"""A sweep whose jobs a Hydra sweeper chooses as it goes, from the scores so far."""

import json
import logging
from functools import partial
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from omegaconf import DictConfig, read_write

from dialrl.config.compose import compose
from dialrl.config.hydra import plain_error
from dialrl.config.overrides import Overrides, from_words, is_hydra_key, is_literal, is_swept
from dialrl.errors import UserError, explain
from dialrl.files import write_atomically
from dialrl.runs.folders import claimed, refuse_taken
from dialrl.sweeps import plan as sweeps
from dialrl.sweeps.jobs import STOP_FLAG, Status, run_job, status_of
from dialrl.sweeps.launchers import Launcher
from dialrl.sweeps.plan import Job, Sweep, job_folder
from dialrl.terminal.arguments import Arguments
from dialrl.terminal.console import say, short_path
from dialrl.terminal.signals import Stop
from dialrl.terminal.sweep_display import say_failures, say_table, watching

_TRIAL = ".trial.json"


def search(arguments: Arguments, launcher: Launcher, out: str | None) -> int:
    """Each trial's score is its mean test reward at the last test point."""
    if arguments.only_print:
        raise UserError("--cfg cannot list the jobs of a search, which chooses them as it goes.")
    own = {key: text for key, text in arguments.overrides.items() if not is_hydra_key(key)}
    searched = [key for key, text in (launcher.swept | own).items() if is_swept(key, text)]
    if not searched:
        raise UserError("Name a key to search, such as 'algo.discount=interval(0.9,1)'.")
    fixed = {key: text for key, text in own.items() if key not in searched}
    if not {"algo", "sim", "demos"} & set(searched):
        compose(arguments.command, fixed, arguments.config_dir)
    refuse_taken(out)

    sweeper = launcher.config.hydra.sweeper
    with read_write(sweeper):
        for key, value in (("direction", "maximize"), ("max_failure_rate", 1.0)):
            if key in sweeper and f"hydra.sweeper.{key}" not in arguments.overrides:
                sweeper[key] = value
    words = [
        f"{'+' * (key == 'experiment')}{key}={text}"
        for key, text in own.items()
        if not is_literal(key, text)
    ]

    count, cores = sweeper.get("n_trials", 1), launcher.cores_each(sweeper.get("n_jobs", 1))
    with claimed(out, "search") as folder:
        task = partial(_trial, arguments, fixed, searched, folder, count, cores)
        plugin = launcher.plugin(Plugins.instance().instantiate_sweeper, folder, task)
        sweeps.write(folder, Sweep(arguments.command, arguments.typed, [], {}, None))
        say(f"Searching over {count} trials in {short_path(folder)}")
        stop = Stop(folder / STOP_FLAG)
        with stop.on_signals(), watching(folder, partial(_trials, folder), count):
            logging.disable(logging.WARNING)
            try:
                plugin.sweep(arguments=words)
            except HydraException as error:
                raise plain_error(error) from error
            except (KeyboardInterrupt, ValueError):  # the latter when no trial finished
                if not _trials(folder):
                    raise
            finally:
                logging.disable(logging.NOTSET)
    return _conclude([status_of(folder, job) for job in _trials(folder)])


def _conclude(statuses: list[Status]) -> int:
    say_table(statuses)
    say_failures(statuses)
    rewards = {s.job.label: s.summary["reward"] for s in statuses if s.finished and s.summary}
    if rewards:
        say(f"Highest reward: {max(rewards, key=rewards.__getitem__)}")
        say("The best of many scores is too high. Train those settings again on other seeds.")
    return int(not all(status.finished for status in statuses))


def _trials(folder: Path) -> list[Job]:
    return [Job(**json.loads(path.read_bytes())) for path in sorted(folder.glob(f"*{_TRIAL}"))]


def _trial(
    arguments: Arguments,
    fixed: Overrides,
    searched: list[str],
    folder: Path,
    count: int,
    cores: int | None,
    _: DictConfig,
) -> float | None:
    if (folder / STOP_FLAG).exists():
        raise KeyboardInterrupt
    hydra = HydraConfig.get()
    chosen = from_words(hydra.overrides.task)
    job = Job(job_folder(hydra.job.num, count, {}), {key: chosen[key] for key in searched}, None)
    try:
        job = job._replace(config=compose(arguments.command, fixed | chosen, arguments.config_dir))
    except UserError as error:
        job = job._replace(mistake=explain(error))
    write_atomically(folder / f"{job.folder}{_TRIAL}", json.dumps(job._asdict()).encode())
    if job.config:
        run_job(arguments.command, arguments.typed, folder, job, cores)
    status = status_of(folder, job)
    return status.summary["reward"] if status.finished and status.summary else None
