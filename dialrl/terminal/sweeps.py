"""A sweep of `train` or `eval` as the terminal sees it: one progress display, and a table."""

import os
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path

from rich import box
from rich.table import Table
from rich.text import Text

from dialrl.config.hydra import Launcher
from dialrl.config.limits import anchored
from dialrl.config.overrides import is_hydra_key, text_of
from dialrl.config.presets import Presets
from dialrl.errors import UserError
from dialrl.runs.folders import SETUP, claimed, locked, refuse_taken
from dialrl.runs.records import SCORES, config_text, score_text
from dialrl.runs.summaries import replaced_replies
from dialrl.signals import Stop
from dialrl.sweeps import launch, plan
from dialrl.sweeps.jobs import STOP_FLAG, CompilingMark, Status, failure_file, status_of
from dialrl.sweeps.plan import Job, Sweep
from dialrl.terminal.arguments import Arguments
from dialrl.terminal.console import (
    command_line,
    complain,
    console,
    measures_in,
    quoted,
    say,
    scores_text,
    short_path,
    with_interval,
)
from dialrl.terminal.display import progress_bar, say_stopped
from dialrl.text import printable

Report = Callable[[Path, str], None]  # given a folder of runs, and a title

_SECONDS_BETWEEN_LOOKS = 1.0


def start(arguments: Arguments, report: Report | None = None) -> int:
    command, presets = arguments.command, Presets(arguments.config_dir)
    out = text_of(arguments.overrides.get("out", "null"))
    out = out and str(Path(anchored(out)).absolute())
    launcher = launch.open_launcher(command, arguments.overrides, presets)
    if launcher.searches:
        return _search(arguments, launcher, out, presets)

    overrides = launch.swept_by(launcher) | arguments.overrides
    sweep = plan.plan(command, arguments.typed, overrides, presets)
    if arguments.only_print:
        for job in sweep.jobs:
            text = config_text(job.config or {"mistake": job.mistake})
            say(f"--- # {' '.join(job.label.splitlines())}\n{text.rstrip()}")
        return 0
    _refuse_taken(out, sweep.jobs)
    kept = command == "train" or out is not None
    with ExitStack() as stack:
        stack.enter_context(console.outliving_its_reader())
        if not kept:  # the jobs of a cluster see the working folder, and not this machine's /tmp
            place = "." if launcher.kind in ("SlurmLauncher", "RayLauncher") else None
            out = stack.enter_context(tempfile.TemporaryDirectory(prefix=".eval", dir=place))
        folder = stack.enter_context(claimed(out, overrides.get("experiment", "sweep")))
        plan.write(folder, sweep)
        say(f"Running {len(sweep.jobs)} jobs" + (f" in {short_path(folder)}" if kept else ""))
        return _run(sweep, folder, launcher, presets, report)


def _refuse_taken(out: str | None, jobs: list[Job]) -> None:
    """What an earlier sweep left in `out` must not pass for this one's results."""
    refuse_taken(out)
    names = {job.folder for job in jobs}
    for name in os.listdir(out) if out and os.path.isdir(out) else ():
        if name.removesuffix(".error.txt") in names or name.endswith(".trial.json"):
            raise UserError(f"{out} already holds the job {name}. Choose another out=.")


def resume(arguments: Arguments, folder: Path, report: Report) -> int:
    presets = Presets(arguments.config_dir)
    with locked(folder), console.outliving_its_reader():
        sweep = plan.read(folder)
        if sweep.command != "train":
            raise UserError(f"{folder} holds scores, not training. Run `dialrl eval` again.")
        if not sweep.jobs:
            raise UserError(f"{folder} holds a search. Resume its unfinished trials one at a time.")
        for name in ("report", ".submitit", *(job.folder for job in sweep.jobs)):
            if (folder / name).is_symlink():
                raise UserError(f"{folder / name} is a link. Put a plain copy there.")
        hydra = {key: text for key, text in arguments.overrides.items() if is_hydra_key(key)}
        changes = {key: text for key, text in arguments.overrides.items() if key not in hydra}
        settings = launch.resumed_launcher(sweep.launcher, hydra)
        launcher = launch.open_launcher("train", settings, presets)
        jobs = plan.amended_jobs(sweep.jobs, changes, presets)
        statuses = [status_of(folder, job) for job in jobs]
        jobs = plan.with_digests(jobs, [status.summary for status in statuses])
        domains: plan.Domains = {}
        for job, status in zip(jobs, statuses, strict=True):
            if not (status.finished or (folder / job.folder / SETUP).exists()):
                plan.unedited_domain(job, domains)  # a job that has begun holds its domain

        sweep = sweep._replace(jobs=jobs, launcher=settings)
        plan.write(folder, sweep)
        for job in jobs:
            failure_file(folder, job).unlink(missing_ok=True)
            CompilingMark(folder, job).advanced()
        say(f"Resuming {len(jobs)} jobs in {short_path(folder)}")
        return _run(sweep, folder, launcher, presets, report)


def _run(
    sweep: Sweep, folder: Path, launcher: Launcher, presets: Presets, report: Report | None
) -> int:
    for job in sweep.jobs:
        if job.mistake:
            say(f"{job.label} cannot run: {job.mistake.splitlines()[0]}")
    to_run = [job for job in sweep.jobs if job.config and not status_of(folder, job).finished]
    crash = None
    with _watching(folder, lambda: sweep.jobs, len(sweep.jobs)) as stop:
        try:
            if to_run:
                launch.launch(launcher, sweep, folder, to_run, presets)
        except Exception as error:  # such as a worker that the system killed
            crash = f"The launcher stopped: {str(error).strip() or repr(error)}".splitlines()[0]

    statuses = [status_of(folder, job) for job in sweep.jobs]
    ended = all(status.finished or status.failure for status in statuses)
    any_finished = any(status.finished for status in statuses)
    if report and sweep.title and ended and any_finished:
        report(folder, sweep.title)
        return int(_say_failures(statuses))

    _say_table(statuses)
    failed = _say_failures(statuses)
    if not ended:
        if stop() and sweep.command == "train":
            return say_stopped(stop, folder)
        complain(crash or "Some jobs were stopped.")
        if sweep.command == "train":
            say(f"Go on with:\n  {command_line('train', 'resume', folder)}")
        return stop.exit_status if stop() else 1
    if sweep.command == "train" and any_finished:
        say(f"Plot them with:\n  dialrl report {quoted(short_path(folder))}")
    return int(failed)


def _search(arguments: Arguments, launcher: Launcher, out: str | None, presets: Presets) -> int:
    if arguments.only_print:
        raise UserError("--cfg cannot list the jobs of a search, which chooses them as it goes.")
    search = launch.Search.plan(arguments.command, arguments.overrides, launcher, presets)
    numbers = range(min(search.trials, plan.MOST_JOBS))
    _refuse_taken(out, [Job(plan.job_folder(n, search.trials, {}), {}, None) for n in numbers])
    sweep = Sweep(arguments.command, arguments.typed, [], {}, None)
    with claimed(out, "search") as folder, console.outliving_its_reader():
        say(f"Searching over {search.trials} trials in {short_path(folder)}")
        try:
            with _watching(folder, lambda: launch.trials(folder), search.trials) as stop:
                search.run(launcher, sweep, folder, presets)
        finally:
            if launch.trials(folder):  # otherwise the folder is removed again
                plan.write(folder, sweep)
        statuses = [status_of(folder, job) for job in launch.trials(folder)]
        _say_table(statuses)
        _say_failures(statuses)
        rewards = {s.job.label: s.summary["reward"] for s in statuses if s.finished and s.summary}
        if rewards:
            say(f"Highest reward: {max(rewards, key=rewards.__getitem__)}")
            say("The best of many scores is too high. Train those settings again on other seeds.")
    return stop.exit_status if stop() else int(not all(status.finished for status in statuses))


@contextmanager
def _watching(folder: Path, jobs: Callable[[], list[Job]], count: int) -> Iterator[Stop]:
    """Print a line as each job ends, above a bar if this is a terminal."""
    bar, over = progress_bar(), threading.Event()
    task = bar.add_task("", total=count)
    ended: set[str] = set()
    compiled: set[str] = set()

    def look() -> None:
        under_way, compiling = 0.0, 0
        names = {name.removesuffix(".error.txt") for name in os.listdir(folder)}
        for job in [job for job in jobs() if job.folder not in ended]:
            if CompilingMark(folder, job).path.name in names:
                compiling += 1
                if job.folder not in compiled and not console.is_interactive:
                    say(f"Compiling for {job.label}...")
                compiled.add(job.folder)
            if not (job.mistake or job.folder in names):
                continue
            status = status_of(folder, job)
            if status.finished or status.failure:
                ended.add(job.folder)
                outcome = "failed" if status.failure else scores_text(status.summary or {})
                say(f"[{len(ended)}/{count}] {job.label}: {outcome}")
            elif status.summary:
                under_way += status.summary.get("progress", 0.0)
        description = f"{len(ended)}/{count} jobs" + f", {compiling} compiling" * bool(compiling)
        bar.update(task, completed=len(ended) + under_way, description=description)

    def keep_looking() -> None:
        while not over.wait(_SECONDS_BETWEEN_LOOKS):
            look()

    (folder / STOP_FLAG).unlink(missing_ok=True)
    watcher, stop = threading.Thread(target=keep_looking, daemon=True), Stop(folder / STOP_FLAG)
    with stop.on_signals(), bar if console.is_interactive else nullcontext():
        look()
        watcher.start()
        try:
            yield stop
        finally:
            over.set()
            watcher.join()
            look()


def _say_table(statuses: list[Status]) -> None:
    keys = list(dict.fromkeys(key for status in statuses for key in status.job.settings))
    own = list(dict.fromkeys(m for status in statuses for m in measures_in(status.summary or {})))
    table = Table("job", *keys, *SCORES, *own, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for status in statuses:
        settings = [printable(short_path(status.job.settings.get(key, ""))) for key in keys]
        if status.finished and status.summary:
            scores = [with_interval(status.summary, name) for name in SCORES]
            scores += [score_text(m, status.summary[m]) if m in status.summary else "" for m in own]
        else:
            scores = ["failed" if status.failure else "unfinished", "", ""]
        table.add_row(*map(Text, (status.job.folder.partition("_")[0], *settings, *scores)))
    unlimited = console.options.update_width(10_000)
    table.width = console.measure(table, options=unlimited).maximum  # never cut a figure short
    console.print(table, crop=False)
    say("Means and 95% intervals: over seeds, or over dialogues for a single seed.", style="dim")
    for status in statuses:
        if status.summary and (replaced := replaced_replies([status.summary])):
            say(f"{status.job.label}: {replaced}")


def _say_failures(statuses: list[Status]) -> bool:
    """Jobs that failed in the same words are named together."""
    labels: dict[str, list[str]] = {}
    for status in statuses:
        if status.failure:
            labels.setdefault(status.failure, []).append(status.job.label)
    for failure, jobs in labels.items():
        complain(f"Failed: {'; '.join(jobs)}: {failure}")
    return bool(labels)
