"""Make tables, plots and one HTML page from runs and sweeps.

Examples:
  dialrl report outputs/sweep
  dialrl report outputs/tracer outputs/dqn out=paper level=0.95 title="No noise"

Runs whose settings differ only in their seeds are pooled, and each result is
named by the keys that set it apart.
"""

import os
import re
from argparse import RawDescriptionHelpFormatter
from collections.abc import Sequence
from pathlib import Path

from rich.cells import cell_len

from dialrl.analysis import tables
from dialrl.analysis.results import group
from dialrl.errors import UserError
from dialrl.runs.records import RunRecord, find_runs, read_run
from dialrl.terminal.console import console, say, short_path
from dialrl.terminal.flags import Parser

LEVEL = 0.9


def main(argv: list[str]) -> None:
    parser = Parser(
        "dialrl report", description=__doc__, formatter_class=RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("folders", metavar="DIR", nargs="+", type=Path, help="a run, or a folder with runs in it")
    add("--out", type=_path, help="where to write; by default report/ in the first DIR")
    add("--level", type=float, default=LEVEL, help="count the dialogues to this success rate (0.9)")
    add("--title", help="for the page and the plots")
    given = parser.parse_intermixed_args([re.sub("^(?=(out|level|title)=)", "--", a) for a in argv])
    if not 0 <= given.level <= 1:
        raise UserError(f"level={given.level:g} is not a success rate between 0 and 1.")
    report(given.folders, given.out or given.folders[0] / "report", given.title, given.level)


def _path(text: str) -> Path:
    return Path(os.path.expanduser(text))


def report(
    folders: Sequence[Path], out: Path, title: str | None = None, level: float = LEVEL
) -> None:
    runs, damaged = _read(folders)
    from dialrl.analysis.report import write_report  # matplotlib takes a second to import

    written = write_report(group(runs), out, title or "", level, damaged)
    _show(written.table)
    for note in written.notes:
        say(note)
    say(f"Wrote {short_path(written.page)}, with the tables and plots beside it.")


def _read(folders: Sequence[Path]) -> tuple[list[RunRecord], list[str]]:
    """The runs, and a note for each that cannot be read."""
    found: dict[Path, Path] = {}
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
    """A terminal too narrow for it gets each name above its figures, and one interval a row."""
    rows, names, headings = [table.header, *table.rows], table.names, [""] * (len(table.rows) + 1)
    if console.is_terminal and len(_aligned(rows, names)[0]) > console.width:
        headings[1:] = [" on ".join(filter(None, row[:names])) for row in table.rows]
        rows = [
            [
                cell if name == "success" else cell.partition(" [")[0]
                for name, cell in zip(table.header[names:], row[names:], strict=True)
            ]
            for row in rows
        ]
        names = 0
    for at, line in enumerate(_aligned(rows, names)):
        if at and headings[at] != headings[at - 1]:
            say(headings[at], style="bold")
        say(line, style=None if at else "underline")
    say(table.caption, style="dim")


def _aligned(rows: list[list[str]], names: int) -> list[str]:
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def padded(column: int, cell: str) -> str:
        gap = " " * (widths[column] - cell_len(cell))
        return cell + gap if column < names else gap + cell

    return ["  ".join(padded(*each) for each in enumerate(row)) for row in rows]
