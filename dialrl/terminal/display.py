"""What `dialrl train` shows of one run: a live picture on a terminal, plain lines elsewhere."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean

from rich.console import Group, RenderableType
from rich.live import Live
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from dialrl.runs.listener import Listener
from dialrl.runs.records import SCORES, Config, Row, Summary, score_text
from dialrl.terminal.baselines import Baselines
from dialrl.terminal.chart import chart
from dialrl.terminal.console import console, say, scores_text, short_path
from dialrl.terminal.signals import Stop

_COLOURS = {"handcrafted": "green", "random": "magenta"}
_SIDE_BY_SIDE = 78  # the narrowest terminal that has room for the scores beside the chart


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


@contextmanager
def run_display(stop: Stop) -> Iterator[Listener]:
    if not console.is_interactive:
        yield _Lines()
        return
    picture = _Picture(stop)
    with picture.references, Live(picture, console=console, refresh_per_second=2):
        yield picture


class _Lines(Listener):
    def started(self, folder: Path, config: Config, summary: Summary, notes: list[str]) -> None:
        seeds = summary["seeds"]
        which = f"seed {seeds[0]}" if len(seeds) == 1 else f"seeds {seeds[0]} to {seeds[-1]}"
        say(
            f"Training {summary['algo']} on {summary['domain']['name']} (sim={summary['sim']}, "
            f"noise={config['noise']:g}, {which}) in {short_path(folder)}"
        )
        for note in notes:
            say(note)

    def tested(self, row: Row) -> None:
        say(f"seed {row['seed']}  dialogues {row['dialogues']:>6}  {scores_text(row)}")


class _Picture(_Lines):
    def __init__(self, stop: Stop) -> None:
        self.references = Baselines()
        self._stop, self._bar = stop, progress_bar()
        self._task = self._bar.add_task("Loading", total=None)
        self._rows: list[Row] = []
        self._played: dict[int, int] = {}
        self._algo, self._end, self._total = "", 0, 0

    def started(self, folder: Path, config: Config, summary: Summary, notes: list[str]) -> None:
        super().started(folder, config, summary, notes)
        self._algo, self._end = summary["algo"], config["train"]["dialogues"]
        self._total = max(self._end * config["seeds"], 1)
        self._bar.update(self._task, description="Compiling", total=self._total)
        self.references.start(config, summary)

    def restored(self, rows: list[Row]) -> None:
        self._rows += rows

    def advanced(self, seed: int, dialogues: int) -> None:
        self._played[seed] = dialogues
        played = sum(self._played.values())
        self._bar.update(self._task, completed=played, description=f"{played}/{self._total}")

    def tested(self, row: Row) -> None:
        self._rows.append(row)

    def __rich__(self) -> RenderableType:
        by_point = defaultdict(list)
        for row in list(self._rows):
            by_point[row["dialogues"]].append(row)
        if not by_point:
            return self._bar
        means = {
            at: {name: fmean(row[name] for row in rows) for name in SCORES}
            for at, rows in by_point.items()
        }
        references = self.references.scores()

        scores = Table("", *SCORES, box=None, pad_edge=False)
        for column in scores.columns[1:]:
            column.justify = "right"
        for name, values in ({self._algo: means[max(means)]} | references).items():
            cells = (score_text(score, values[score]) for score in SCORES)
            scores.add_row(Text(name), *cells, style=_COLOURS.get(name, "cyan"))

        beside = console.width >= _SIDE_BY_SIDE
        curve = chart(
            {at: mean["success"] for at, mean in means.items()},
            self._end,
            {_COLOURS[name]: values["success"] for name, values in references.items()},
            width=min(console.width - 39 * beside, 70),
            height=9,
        )
        curve = Text("Test success\n", no_wrap=True) + curve
        layout = Table.grid(padding=(0, 2))
        layout.add_row(*([curve, scores] if beside else [Group(curve, scores)]))
        return Group(layout, self._bar, *([Text("Saving...")] if self._stop() else []))
