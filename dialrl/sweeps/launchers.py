"""Handing jobs to Hydra's launchers and sweepers."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from hydra._internal.callbacks import Callbacks
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig, open_dict, read_write

from dialrl.backend.runtime import available_cores
from dialrl.config.hydra import library, plain_error
from dialrl.config.overrides import Overrides, is_hydra_key, without_interpolation
from dialrl.sweeps.jobs import run_job
from dialrl.sweeps.plan import Job, Sweep
from dialrl.terminal.signals import exit_with


class Launcher:
    """Hydra's own config for a sweep, from a command line and from any preset that it names."""

    def __init__(self, command: str, overrides: Overrides, config_dir: str | None) -> None:
        files = library(config_dir)
        own = {k: text for k, text in overrides.items() if is_hydra_key(k) or k == "experiment"}
        self.config = files.load(command, own, RunMode.MULTIRUN)
        self.context = HydraContext(files.hydra.config_loader, Callbacks(self.config))

    @property
    def kind(self) -> str:
        return self.config.hydra.launcher._target_.rpartition(".")[2]

    @property
    def searches(self) -> bool:
        """Whether its sweeper chooses the jobs as it goes, as Optuna does."""
        return not self.config.hydra.sweeper._target_.endswith(".BasicSweeper")

    @property
    def swept(self) -> Overrides:
        return {
            key.lstrip("+"): str(text).replace(" ", "")
            for key, text in (self.config.hydra.sweeper.get("params") or {}).items()
        }

    def cores_each(self, jobs: int) -> int | None:
        """So that jobs which run side by side do not fight over cores. None means all."""
        if self.kind in ("BasicLauncher", "SlurmLauncher"):  # Slurm confines each job to its own
            return None
        workers = self.config.hydra.launcher.n_jobs if self.kind == "JoblibLauncher" else jobs
        return max(1, available_cores() // min(jobs, workers if workers > 0 else jobs))

    def launch(self, sweep: Sweep, folder: Path, jobs: list[Job]) -> None:
        task = partial(_task, sweep, folder, jobs, self.cores_each(len(jobs)))
        with read_write(self.config.hydra):
            self.config.hydra.job.config_name = "_job"
        launcher = self.plugin(Plugins.instance().instantiate_launcher, folder, task)
        for result in launcher.launch([[f"job={n}"] for n in range(len(jobs))], initial_job_idx=0):
            if isinstance(result._return_value, Exception):  # it could not even record its failure
                raise result._return_value

    def plugin(self, instantiate: Callable[..., Any], folder: Path, task: Any) -> Any:
        with read_write(self.config.hydra), open_dict(self.config.hydra):
            self.config.hydra.mode = RunMode.MULTIRUN
            self.config.hydra.sweep.dir = without_interpolation(str(folder))
            # Each job makes its own folder, so Hydra is given one that it need not make.
            self.config.hydra.overrides.hydra.append("hydra.sweep.dir=.")
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        if self.kind == "JoblibLauncher":  # a cluster's jobs are meant to outlive their sender
            task = partial(_as_child_of, os.getpid(), task)
        try:
            return instantiate(hydra_context=self.context, task_function=task, config=self.config)
        except HydraException as error:
            raise plain_error(error) from error


def _as_child_of(parent: int, task: Callable[[DictConfig], Any], given: DictConfig) -> Any:
    if os.getpid() != parent:
        exit_with(parent)
    return task(given)


def _task(
    sweep: Sweep, folder: Path, jobs: list[Job], cores: int | None, given: DictConfig
) -> None:
    run_job(sweep.command, sweep.typed, folder, jobs[given.job], cores)
