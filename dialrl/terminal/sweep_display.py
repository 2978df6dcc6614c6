"""One progress display for a whole sweep, and its closing table."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from rich import box
from rich.table import Table
from rich.text import Text

from dialrl.runs.records import SCORES
from dialrl.sweeps.jobs import Status, status_of
from dialrl.sweeps.plan import Job
from dialrl.terminal.console import console, say, scores_text, short_path, with_interval
from dialrl.terminal.display import progress_bar

_SECONDS_BETWEEN_LOOKS = 1.0


@contextmanager
def watching(folder: Path, jobs: Callable[[], list[Job]], count: int) -> Iterator[None]:
    """Print a line as each job ends, above a bar if this is a terminal."""
    bar, over = progress_bar(), threading.Event()
    task = bar.add_task("", total=count)
    ended: set[str] = set()

    def look() -> None:
        under_way = 0.0
        for status in [status_of(folder, job) for job in jobs() if job.folder not in ended]:
            if status.finished or status.failure:
                ended.add(status.job.folder)
                outcome = "failed" if status.failure else scores_text(status.summary or {})
                say(f"[{len(ended)}/{count}] {status.job.label}: {outcome}")
            elif status.summary:
                under_way += status.summary.get("progress", 0.0)
        bar.update(task, completed=len(ended) + under_way, description=f"{len(ended)}/{count} jobs")

    def keep_looking() -> None:
        while not over.wait(_SECONDS_BETWEEN_LOOKS):
            look()

    watcher = threading.Thread(target=keep_looking, daemon=True)
    with bar if console.is_interactive else nullcontext():
        look()
        watcher.start()
        try:
            yield
        finally:
            over.set()
            watcher.join()
            look()


def say_table(statuses: list[Status]) -> None:
    keys = list(dict.fromkeys(key for status in statuses for key in status.job.settings))
    table = Table("job", *keys, *SCORES, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for status in statuses:
        settings = [short_path(status.job.settings.get(key, "")) for key in keys]
        if status.finished and status.summary:
            scores = [with_interval(status.summary, name) for name in SCORES]
        else:
            scores = ["failed" if status.failure else "unfinished", "", ""]
        table.add_row(*map(Text, (status.job.folder.partition("_")[0], *settings, *scores)))
    unlimited = console.options.update_width(10_000)
    table.width = console.measure(table, options=unlimited).maximum  # never cut a figure short
    console.print(table, crop=False)
    say("Means and 95% intervals: over seeds, or over dialogues for a single seed.", style="dim")


def say_failures(statuses: list[Status]) -> bool:
    failures = [status for status in statuses if status.failure]
    for status in failures:
        print(f"Failed: {status.job.label}: {status.failure}", file=sys.stderr)
    return bool(failures)
