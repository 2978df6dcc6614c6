"""Running a sweep of `train` or `eval` to its closing table, and going on with one."""

import shlex
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from dialrl.config.limits import anchored
from dialrl.config.overrides import is_hydra_key, is_swept, value_of
from dialrl.config.resuming import amended_jobs
from dialrl.errors import UserError, explain
from dialrl.runs.folders import claimed, locked, refuse_taken
from dialrl.runs.records import config_text
from dialrl.sweeps import plan as sweeps
from dialrl.sweeps.jobs import STOP_FLAG, failure_file, status_of
from dialrl.sweeps.launchers import Launcher
from dialrl.sweeps.plan import Sweep
from dialrl.terminal.arguments import Arguments
from dialrl.terminal.console import command_line, say, short_path
from dialrl.terminal.signals import Stop
from dialrl.terminal.sweep_display import say_failures, say_table, watching


def start(arguments: Arguments) -> int:
    command, config_dir = arguments.command, arguments.config_dir
    out = value_of("out", arguments.overrides.get("out", "null"))
    out = out and str(Path(anchored(out)).absolute())
    if is_swept("experiment", arguments.overrides.get("experiment", "")):
        raise UserError("Run one experiment at a time; `make reproduce` runs them all in turn.")
    launcher = Launcher(command, arguments.overrides, config_dir)
    if launcher.searches:
        from dialrl.sweeps.search import search

        return search(arguments, launcher, out)

    overrides = launcher.swept | arguments.overrides
    sweep = sweeps.plan(command, arguments.typed, overrides, config_dir)
    if arguments.only_print:
        for job in sweep.jobs:
            print(
                f"--- # {job.label}\n{config_text(job.config or {'mistake': job.mistake})}", end=""
            )
        return 0
    refuse_taken(out)
    kept = command == "train" or out is not None
    with ExitStack() as stack:
        if not kept:
            out = stack.enter_context(tempfile.TemporaryDirectory())
        folder = stack.enter_context(claimed(out, overrides.get("experiment", "sweep")))
        sweeps.write(folder, sweep)
        say(f"Running {len(sweep.jobs)} jobs" + (f" in {short_path(folder)}" if kept else ""))
        return _run(sweep, folder, launcher)


def resume(arguments: Arguments, folder: Path) -> int:
    with locked(folder):
        sweep = sweeps.read(folder)
        if sweep.command != "train":
            raise UserError(f"{folder} holds scores, not training. Run `dialrl eval` again.")
        if not sweep.jobs:
            raise UserError(f"{folder} holds a search. Resume its unfinished trials one at a time.")
        hydra = {key: text for key, text in arguments.overrides.items() if is_hydra_key(key)}
        changes = {key: text for key, text in arguments.overrides.items() if key not in hydra}
        jobs = amended_jobs(sweep.jobs, changes)
        settings = hydra if "hydra/launcher" in hydra else sweep.launcher | hydra
        sweep = sweep._replace(jobs=jobs, launcher=settings)
        launcher = Launcher("train", settings, arguments.config_dir)
        sweeps.write(folder, sweep)
        for job in jobs:
            failure_file(folder, job).unlink(missing_ok=True)
        say(f"Resuming {len(jobs)} jobs in {short_path(folder)}")
        return _run(sweep, folder, launcher)


def _run(sweep: Sweep, folder: Path, launcher: Launcher) -> int:
    for job in sweep.jobs:
        if job.mistake:
            say(f"{job.label} cannot run: {job.mistake.splitlines()[0]}")
    to_run = [job for job in sweep.jobs if job.config and not status_of(folder, job).finished]
    (folder / STOP_FLAG).unlink(missing_ok=True)
    stop, crash = Stop(folder / STOP_FLAG), None
    with stop.on_signals(), watching(folder, lambda: sweep.jobs, len(sweep.jobs)):
        try:
            if to_run:
                launcher.launch(sweep, folder, to_run)
        except Exception as error:  # such as a worker that the system killed
            crash = f"The launcher stopped. {explain(error).strip().splitlines()[0]}"

    statuses = [status_of(folder, job) for job in sweep.jobs]
    ended = all(status.finished or status.failure for status in statuses)
    if sweep.title and ended and any(status.finished for status in statuses):
        from dialrl.commands.report import report

        report([folder], folder / "report", sweep.title)
        return int(say_failures(statuses))

    say_table(statuses)
    failed = say_failures(statuses)
    if not ended:
        if stop() and sweep.command == "train":
            return stop.say_how_to_resume(folder)
        print(crash or "Some jobs were stopped.", file=sys.stderr)
        if sweep.command == "train":
            say(f"Go on with:\n  {command_line('train', 'resume', folder)}")
        return 1
    if sweep.command == "train" and any(status.finished for status in statuses):
        say(f"Plot them with:\n  dialrl report {shlex.quote(short_path(folder))}")
    return int(failed)
