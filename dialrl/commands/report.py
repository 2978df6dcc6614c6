"""Make tables, plots and one HTML page from runs and sweeps, or from a user trial.

Examples:
  dialrl report outputs/sweep
  dialrl report outputs/mine outputs/tracer baseline=tracer out=paper
  dialrl report outputs/sweep 'names={tracer: TRACER}' order=tracer,dqn ylim=0.8,1 size=3.3,2.5
  dialrl report talks.db

Runs that differ only in their seeds are pooled, and each result is named by the
keys that set it apart. Each option can be written as key=value.
"""

import re
from argparse import RawDescriptionHelpFormatter
from pathlib import Path
from typing import Any

from rich.cells import cell_len

from dialrl.analysis import report as reports
from dialrl.analysis import trial
from dialrl.analysis.markup import Table
from dialrl.analysis.options import Options, refuse_unknown
from dialrl.errors import UserError
from dialrl.terminal.console import Parser, console, say, short_path
from dialrl.text import parse_yaml


def main(argv: list[str]) -> None:
    parser = Parser(
        "dialrl report", description=__doc__, formatter_class=RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("folders", metavar="DIR", nargs="+", type=Path, help="a run, a folder of them, or a store")
    add("--out", help="where to write; by default report/ in the first DIR")
    add("--baseline", action="extend", type=_baselines, help="a method here, or a shipped one")
    add("--level", type=float, help="count the dialogues to this success rate (0.9)")
    add("--until", type=int, help="score each run as if it had ended at so many dialogues")
    add("--title", help="for the page and the plots")
    add("--names", type=_yaml, help="what to call methods and tasks: '{tracer: TRACER}'")
    add("--order", type=_listed, help="the methods and tasks to put first")
    add("--colors", type=_yaml, help="'{tracer: black}'")
    add("--xlim", type=_numbers, help="the lowest and highest training dialogues to draw")
    add("--ylim", type=_numbers, help="the same for success")
    add("--reward_ylim", type=_numbers, help="the same for reward")
    add("--size", type=_numbers, help="a figure's width and height, in inches")
    given = vars(parser.parse_intermixed_args(list(map(_as_flag, argv))))
    report(*given.pop("folders"), **{k: value for k, value in given.items() if value is not None})


def _as_flag(word: str) -> str:
    if not (found := re.match(r"(\w+)=", word)) or Path(word).is_dir():
        return word
    refuse_unknown("An option", [found[1]], ["out", *Options.__dataclass_fields__])
    return f"--{word}"


def _yaml(text: str) -> Any:
    return parse_yaml(text, text, as_text=True)


def _listed(text: str) -> Any:
    return _yaml(text if text.startswith("[") else f"[{text}]")


def _baselines(text: str) -> Any:
    return _yaml(text) if text.startswith("[") else [text]


def _numbers(text: str) -> list[float]:
    try:
        return [float(part) for part in text.strip("[]()").split(",")]
    except ValueError:
        raise UserError(f"Cannot read {text} as two numbers, such as 0.5,1.") from None


def report(*folders: Path, **options: Any) -> None:
    if not any(path.is_file() or (path.suffix == ".db" and not path.exists()) for path in folders):
        written = reports.report(*folders, **options)
    elif len(folders) > 1 or options.keys() - {"out", "title"}:
        raise UserError("A store is reported alone, and takes only the options out= and title=.")
    else:
        written = trial.report(folders[0], **options)
    _show(written.table)
    for note in written.notes:
        say(note)
    for statement in written.statements:
        say(f"\n{statement}")
    say(f"Wrote {short_path(written.page)}, with its other files beside it.")


def _show(table: Table) -> None:
    """A terminal too narrow for it gets each name above its figures, and one interval a row."""
    rows, names, headings = [table.header, *table.rows], table.names, [""] * (len(table.rows) + 1)
    if console.is_terminal and len(_aligned(rows, names)[0]) > console.width:
        headings[1:] = [" on ".join(filter(None, row[:names])) for row in table.rows]
        rows = [
            [
                cell if name in ("success", "rated success") else cell.partition(" [")[0]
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
