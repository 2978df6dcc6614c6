"""What `dialrl train` shows of one run: a live picture on a terminal, plain lines elsewhere."""

import itertools
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import fmean

from rich.console import Group, RenderableType
from rich.live import Live
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from dialrl.backend.runtime import telling_of_compiles
from dialrl.runs.listener import Listener
from dialrl.runs.records import SCORES, Config, Row, Summary, score_text
from dialrl.signals import Stop
from dialrl.terminal.baselines import Baselines
from dialrl.terminal.console import (
    command_line,
    console,
    measures_in,
    say,
    scores_text,
    short_path,
    task_in_words,
)

_COLOURS = {"handcrafted": "green", "random": "magenta"}
_SIDE_BY_SIDE = 78  # the narrowest terminal that has room for the scores beside the chart
_BRAILLE = 0x2800
_DOTS = ((0x01, 0x08), (0x02, 0x10), (0x04, 0x20), (0x40, 0x80))  # the bits of a cell, by row
_LABEL_WIDTH = 5


def progress_bar() -> Progress:
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=30),
        TextColumn("{task.percentage:3.0f}%"),
        TimeElapsedColumn(),
        TextColumn("spent"),
        TimeRemainingColumn(),
        TextColumn("left"),
        console=console,
    )


def say_stopped(stop: Stop, folder: Path) -> int:
    """Returns the exit status."""
    say(f"Stopped and saved. Go on with:\n  {command_line('train', 'resume', folder)}")
    return stop.exit_status


@contextmanager
def run_display(stop: Stop) -> Iterator[Listener]:
    if not console.is_interactive:
        with telling_of_compiles((lines := _Lines()).on_compile):
            yield lines
        return
    picture = _Picture(stop)
    live = Live(picture, console=console, refresh_per_second=2)
    with closing(picture.baselines), telling_of_compiles(picture.on_compile), live:
        yield picture


class _Lines(Listener):
    """A line for each test, and one when the run first has to wait for the compiler."""

    def __init__(self) -> None:
        self._first_compile = threading.Lock()  # programs compile on several threads

    def started(self, folder: Path, config: Config, summary: Summary, notes: list[str]) -> None:
        seeds = summary["seeds"]
        which = f"seed {seeds[0]}" if len(seeds) == 1 else f"seeds {seeds[0]} to {seeds[-1]}"
        task = task_in_words(summary["test_task"], which)
        say(f"Training {summary['algo']} on {task} in {short_path(folder)}")
        for note in notes:
            say(note)

    def on_compile(self) -> None:
        if self._first_compile.acquire(blocking=False):
            say("Compiling...")

    def tested(self, row: Row) -> None:
        say(f"seed {row['seed']}  dialogues {row['dialogues']:>6}  {scores_text(row)}")


class _Picture(_Lines):
    """The learning curve, the latest scores beside the baselines', and a progress bar."""

    def __init__(self, stop: Stop) -> None:
        super().__init__()
        self._stop, self._bar, self.baselines = stop, progress_bar(), Baselines()
        self._task = self._bar.add_task("Loading", total=None)
        self._rows: list[Row] = []
        self._dialogues_seen: dict[int, int] = {}
        self._algo, self._end, self._total = "", 0, 0

    def started(self, folder: Path, config: Config, summary: Summary, notes: list[str]) -> None:
        super().started(folder, config, summary, notes)
        self._algo, self._end = summary["algo"], config["train"]["dialogues"]
        self._total = max(self._end * config["seeds"], 1)
        self._bar.update(self._task, total=self._total)
        self.baselines.start(folder, config, summary, console.config_dir)

    def restored(self, rows: list[Row]) -> None:
        self._rows += rows

    def on_compile(self) -> None:
        self._bar.update(self._task, description="Compiling")

    def advanced(self, seed: int, dialogues: int) -> None:
        self._dialogues_seen[seed] = dialogues
        seen = sum(self._dialogues_seen.values())
        self._bar.update(self._task, completed=seen, description=f"{seen}/{self._total}")

    def tested(self, row: Row) -> None:
        self._rows.append(row)
        if not self._end:  # nothing will be trained
            self._bar.update(self._task, completed=self._total, description="Tested")

    def __rich__(self) -> RenderableType:
        by_point = defaultdict(list)
        for row in list(self._rows):
            by_point[row["dialogues"]].append(row)
        saving = [Text("Saving...")] if self._stop() else []
        if not by_point:
            return Group(self._bar, *saving)
        means = {
            at: {name: fmean(row[name] for row in rows) for name in SCORES}
            for at, rows in by_point.items()
        }
        baselines = {k: v for k, v in dict(self.baselines.scores).items() if k != self._algo}

        scores = Table("", *SCORES, box=None, pad_edge=False)
        for column in scores.columns[1:]:
            column.justify = "right"
        for name, values in ({self._algo: means[max(means)]} | baselines).items():
            cells = (score_text(score, values[score]) for score in SCORES)
            scores.add_row(
                Text(name), *cells, style=_COLOURS[name] if name in baselines else "cyan"
            )

        beside = console.width >= _SIDE_BY_SIDE
        curve = chart(
            {at: mean["success"] for at, mean in means.items()},
            self._end,
            {_COLOURS[name]: values["success"] for name, values in baselines.items()},
            width=min(console.width - 39 * beside, 70),
            height=9,
            ascii_only=console.options.ascii_only,
        )
        curve = Text("Test success\n", no_wrap=True) + curve
        layout = Table.grid(padding=(0, 2))
        layout.add_row(*([curve, scores] if beside else [Group(curve, scores)]))
        latest = by_point[max(by_point)]
        own = [name for name in measures_in(latest[0]) if all(name in row for row in latest)]
        measured = {name: fmean(row[name] for row in latest) for name in own}
        below = [Text(scores_text(measured, own), "cyan")] if own else []
        return Group(layout, *below, self._bar, *saving)


def chart(
    curve: dict[int, float],
    end: int,
    levels: dict[str, float],
    width: int,
    height: int,
    ascii_only: bool = False,
) -> Text:
    """Values from 0 to 1 against 0 to `end`. `levels` maps a colour to a dotted line's height.

    Braille dots give each cell 2 x 4 points.
    """
    columns = max(width - _LABEL_WIDTH, 10)
    dots = [[0] * columns for _ in range(height)]
    styles = [[""] * columns for _ in range(height)]

    def plot(x: int, y: int, style: str) -> None:
        row, column = y // 4, x // 2
        if styles[row][column] != style:
            dots[row][column], styles[row][column] = 0, style
        dots[row][column] |= _DOTS[y % 4][x % 2]

    def down(value: float) -> int:
        return round((1 - value) * (4 * height - 1))

    for style, level in levels.items():
        for x in range(0, 2 * columns, 2):
            plot(x, down(level), style)
    points = [
        (round(at / max(end, 1) * (2 * columns - 1)), down(curve[at])) for at in sorted(curve)
    ]
    for (x0, y0), (x1, y1) in itertools.pairwise(points[:1] + points):
        steps = max(abs(x1 - x0), abs(y1 - y0), 1)
        for step in range(steps + 1):
            plot(round(x0 + (x1 - x0) * step / steps), round(y0 + (y1 - y0) * step / steps), "cyan")

    text, (axis, tick) = Text(no_wrap=True), "|+" if ascii_only else "│┤"
    for row in range(height):
        label = {0: "1.0", height // 2: "0.5", height - 1: "0.0"}.get(row)
        text.append((f"{label} {tick}" if label else axis).rjust(_LABEL_WIDTH), "dim")
        for cell, style in zip(dots[row], styles[row], strict=True):
            mark = ("*" if style == "cyan" else "-") if ascii_only else chr(_BRAILLE + cell)
            text.append(mark if cell else " ", style)
        text.append("\n")
    text.append(f"{'0':>{_LABEL_WIDTH + 1}}{f'{end} dialogues':>{columns - 1}}", "dim")
    return text
