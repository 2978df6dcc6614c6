"""Tables, plots and one HTML page from runs and sweeps.

Runs whose settings differ only in their seeds are pooled, and each result is named by the keys
that set it apart. Options may also be written as out=FOLDER, level=0.95 and title=TEXT.
"""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path

from rich import box
from rich.table import Table
from rich.text import Text

from dialrl.analysis import tables
from dialrl.analysis.results import group
from dialrl.commands.console import console, say
from dialrl.errors import UserError
from dialrl.runs.records import RunRecord, find_runs, read_run

LEVEL = 0.9


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser("dialrl report", description=__doc__)
    add = parser.add_argument
    add("folders", metavar="DIR", nargs="+", type=Path, help="a run, or a folder with runs in it")
    add("--out", type=Path, help="where to write; by default report/ in the first DIR")
    add("--level", type=float, default=LEVEL, help="count the dialogues to this success rate (0.9)")
    add("--title", help="for the page and the plots")
    given = parser.parse_intermixed_args([re.sub("^(?=(out|level|title)=)", "--", a) for a in argv])
    if not 0 <= given.level <= 1:
        raise UserError(f"level={given.level:g} is not a success rate between 0 and 1.")
    report(given.folders, given.out or given.folders[0] / "report", given.title, given.level)


def report(
    folders: Sequence[Path], out: Path, title: str | None = None, level: float = LEVEL
) -> None:
    runs, damaged = _read(folders)
    from dialrl.analysis.report import write_report  # matplotlib takes a second to import

    written = write_report(group(runs), out.expanduser(), title or "", level, damaged)
    _show(written.table)
    for line in (*written.notes, f"Wrote {written.page}, with the tables and plots beside it."):
        say(line)


def _read(folders: Sequence[Path]) -> tuple[list[RunRecord], list[str]]:
    """The runs, and a note for each that cannot be read."""
    found = {}
    for folder in folders:
        if not folder.is_dir():
            raise UserError(
                f"{folder} is not a folder. Name a run's folder, or one that holds runs."
            )
        inside = find_runs(folder)
        if not inside:
            raise UserError(f"{folder} holds no runs. `dialrl train out={folder}` would make one.")
        found |= {path.resolve(): path for path in inside}
    runs, damaged = [], []
    for path in found.values():
        try:
            runs.append(read_run(path))
        except UserError as error:
            damaged.append(error)
    if not runs:
        raise damaged[0]
    return runs, [f"Left out: {error}" for error in damaged]


def _show(table: tables.Table) -> None:
    """A narrow terminal leaves the intervals of reward and turns to the files."""
    widths = [max(map(len, column)) for column in zip(table.header, *table.rows, strict=True)]
    whole = sum(widths) + 2 * len(widths)
    narrow = console.is_terminal and whole > console.width
    shown = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, show_edge=False)
    rows = [
        [
            cell.partition(" [")[0] if narrow and name in ("reward", "turns") else cell
            for name, cell in zip(table.header, row, strict=True)
        ]
        for row in table.rows
    ]
    for at, name in enumerate(table.header):
        if at < table.names:
            shown.add_column(name, overflow="fold", min_width=min(widths[at], 12))
        else:
            width = max(map(len, [*name.split(), *(row[at] for row in rows)]))
            shown.add_column(name, justify="right", width=width if narrow else None)
    for row in rows:
        shown.add_row(*map(Text, row))
    shown.width = None if console.is_terminal else whole
    console.print(shown, crop=False)
    say(table.caption, style="dim")
