"""What every format is read into: numbered rows of text."""

from collections.abc import Iterable, Sequence
from datetime import datetime, time
from typing import NamedTuple

from dialrl.domains.domain import MAX_COLUMNS, MAX_ROWS, refuse_over
from dialrl.domains.tables.settings import TableSettings
from dialrl.errors import UserError
from dialrl.text import fold, some, tidy

TOP_ROWS = 50  # a header is looked for among these


class Row(NamedTuple):
    number: int  # as a spreadsheet or an editor counts it
    cells: list[str]  # without empty ones at the end

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")


class Grid(NamedTuple):
    rows: list[Row]  # without empty ones
    read_as: str
    header_first: bool = False  # the format itself says which row is the header
    decimal: str | None = "point"  # how to read 1.234 if no other number tells; None is to ask
    problems: tuple[str, ...] = ()


def gather(numbered: Iterable[tuple[int, Sequence[object]]], choices: TableSettings) -> list[Row]:
    """The rows that hold anything. Reading stops as soon as a limit is passed."""
    rows: list[Row] = []
    for number, values in numbered:
        if choices.last_row and number > choices.last_row:
            break
        cells = [tidy(value if isinstance(value, str) else _as_text(value)) for value in values]
        while cells and not cells[-1]:
            cells.pop()
        if cells and number >= (choices.header_row or 0):
            rows.append(Row(number, cells))
            check_size(len(rows) - TOP_ROWS, rows[-1].filled, choices)
    return rows


def check_size(rows: int, columns: int, choices: TableSettings) -> None:
    refuse_over(MAX_ROWS, rows, "rows", choices.file, "Keep only the rows that are on offer.")
    refuse_over(MAX_COLUMNS, columns, "columns", choices.file, "Delete those that nobody asks for.")


def choose(key: str, wanted: str | None, present: list[str], choices: TableSettings) -> str:
    """One of a file's sheets or tables."""
    if not present:
        raise UserError(f"{choices.file} holds no {key} with rows in it.")
    matching = [name for name in present if wanted is None or fold(tidy(name)) == fold(wanted)]
    if len(matching) == 1:
        return matching[0]
    listed = some([tidy(name) for name in present], 8)
    cause = f"no {key} called {wanted}" if wanted else f"{len(present)} {key}s"
    raise UserError(
        f"{choices.file} has {cause} ({'it has ' * bool(wanted)}{listed}). Say which one to read. "
        + choices.ask_for(f"{key}: {tidy(present[0])}")
    )


def _as_text(value: object) -> str:
    match value:
        case None | bytes():
            return ""
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.0f}" if value.is_integer() else f"{value:.15g}"
        case datetime() if value.time() == time():
            return value.date().isoformat()
    return str(value)
