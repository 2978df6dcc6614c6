"""Where the table lies in a file: its header and rows, without titles, totals and footnotes."""

from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from dialrl.domains.domain import MAX_MEGABYTES, refuse_over
from dialrl.domains.quantities import read_amount
from dialrl.domains.tables import formats
from dialrl.domains.tables.formats import TOP_ROWS, Grid, Row, check_size
from dialrl.domains.tables.settings import (
    JSON,
    SQLITE,
    TABLE_SUFFIXES,
    TEXT,
    WORKBOOKS,
    TableSettings,
)
from dialrl.errors import UserError
from dialrl.text import fold, some

LONGEST_TITLE = 1000

_TOTALS = {"total", "totals", "grand total", "subtotal", "sum", "summe", "gesamt", "totale"}


class Table(NamedTuple):
    """Each column's cells by its title, and what was noticed in reading them."""

    columns: dict[str, list[str]]
    row_numbers: list[int]
    read_as: str
    decimal: str | None
    problems: list[str]


def read_table(settings: TableSettings) -> Table:
    grid = _read_grid(settings)
    if len(grid.rows) < 2:
        raise UserError(
            f"{settings.file} has no rows. It needs a header, and a row for each thing."
        )
    problems, read_as = list(grid.problems), grid.read_as
    header, *rows = grid.rows
    if not grid.header_first:
        header, *rows = grid.rows[0 if settings.header_row else _header_index(grid.rows) :]
        read_as += f", with its header in row {header.number}"
        if header.filled < 2:
            raise UserError(
                f"Only one column was found in {settings.file}. It needs names, and a column to "
                "search by. If it has more: " + settings.ask_for("separator: CHARACTER")
            )
        _check_one_table(header, rows, settings)

    skipped = {row.number for row in rows if _is_remark(row, header) or _is_total(row)}
    if skipped:
        problems.append(
            "Rows that hold a total, or one cell alone, are left out: "
            f"{some([str(number) for number in sorted(skipped)])}."
        )
    width = max([len(header.cells), *settings.rename])
    shifted = [row.number for row in rows if len(row.cells) > width]
    if 0 < len(shifted) <= len(rows) / 100:  # more than that suggests a column without a title
        skipped.update(shifted)
        problems.append(
            f"Rows with more cells than the header are left out: {some(list(map(str, shifted)))}. "
            "Put quotes round any cell that holds the separator."
        )
    rows = [row for row in rows if row.number not in skipped]
    if len(rows) < 2:
        raise UserError(f"{settings.file} needs at least two rows below its header.")
    check_size(len(rows), header.filled, settings)
    columns = {
        title: [row.cells[at] if at < len(row.cells) else "" for row in rows]
        for at, title in _titles(header, rows, settings, problems).items()
    }
    return Table(columns, [row.number for row in rows], read_as, grid.decimal, problems)


def _read_grid(settings: TableSettings) -> Grid:
    path: Path = settings.file
    suffix = path.suffix.lower()
    if not path.is_file():
        raise UserError(f"There is no file {path}.")
    if suffix in (".yaml", ".yml"):
        raise UserError(f"{path} does not name its table. Add a line such as `file: hotels.csv`.")
    if suffix not in TABLE_SUFFIXES:
        raise UserError(
            f"{path} is not a kind of table that dialrl reads. Save it as .csv, .tsv, .xlsx, "
            ".json or .sqlite."
        )
    for key, suffixes in (
        ("sheet", WORKBOOKS),
        ("table", JSON + SQLITE),
        ("encoding", TEXT),
        ("separator", TEXT),
        ("header_row", TEXT + WORKBOOKS),
    ):
        if getattr(settings, key) and suffix not in suffixes:
            raise UserError(f"The setting {key} does not apply to {path.name}. Remove it.")
    if suffix not in SQLITE:
        refuse_over(MAX_MEGABYTES, path.stat().st_size / 1e6, "MB", path, "Drop rows or columns.")
    if suffix in WORKBOOKS:
        from dialrl.domains.tables.workbook import read_workbook

        return read_workbook(settings)
    if suffix in TEXT:
        return formats.read_delimited(settings)
    return formats.read_json(settings) if suffix in JSON else formats.read_sqlite(settings)


def _header_index(rows: list[Row]) -> int:
    """The first row that has a cell above nearly every column that is in regular use."""
    sample = rows[: 10 * TOP_ROWS]
    widest = sorted(row.filled for row in sample)[len(sample) * 3 // 4]
    body = [row for row in sample if 2 * row.filled > widest]
    used = Counter(at for row in body for at, cell in enumerate(row.cells) if cell)
    regular = sorted(at for at, count in used.items() if 2 * count > len(body))
    needed = regular[1:] if len(regular) > 2 else regular  # an exported index has no title
    top = enumerate(rows[:TOP_ROWS])
    full = [i for i, row in top if all(at < len(row.cells) and row.cells[at] for at in needed)]
    for index, later in pairwise(full):
        # A title with commas in it fills a row too, but a gap or its width sets it apart.
        row, below, body = rows[index], rows[later], rows[later + 1 :]
        set_apart = below.number > row.number + 1 or len(below.cells) != len(row.cells)
        is_title = set_apart or any(map(read_amount, row.cells))
        if not (is_title and body and _data_like_cells(body[0], body[1:])):
            return index
        if _data_like_cells(below, body):
            return index
    return full[-1] if full else 0


def _check_one_table(header: Row, rows: list[Row], settings: TableSettings) -> None:
    numeric = _numeric_columns(rows[: 2 * TOP_ROWS])
    if not settings.header_row and rows:
        if 2 * _data_like_cells(header, rows) >= header.filled:
            raise UserError(
                f"Cannot find the header of {settings.file}: row {header.number} looks like data. "
                "Add a row that names every column, or say which row does. "
                + settings.ask_for("header_row: NUMBER")
            )
        if _titles_numbers(rows[0], numeric) and rows[0].filled >= header.filled:
            raise UserError(
                f"In {settings.file}, both row {header.number} and row {rows[0].number} look like "
                "headers. " + settings.ask_for(f"header_row: {rows[0].number}")
            )
    if settings.last_row:
        return
    titles = {fold(cell) for cell in header.cells if cell}
    for index, row in enumerate(rows[:-1]):
        above, below = rows[index - 1] if index else header, rows[index + 1 : index + 4]
        after_gap = index > 1 and (row.number > above.number + 1 or above.filled == 1)
        repeats = (after_gap or row.cells[0] == header.cells[0]) and sum(
            fold(cell) in titles for cell in row.cells
        ) >= max(2, row.filled / 2)
        new_table = (
            after_gap
            and row.filled > 1
            and not any(map(read_amount, row.cells))
            and (
                _titles_numbers(row, numeric)
                or _titles_numbers(row, _numeric_columns(below))
                or _has_another_width([row, *below], rows[:index])
            )
        )
        if repeats or new_table:
            raise UserError(
                f"{settings.file} seems to hold two tables: row {row.number} looks like another "
                f"header. Delete it, or say where the table ends. "
                + settings.ask_for(f"last_row: {above.number}")
            )


def _numeric_columns(rows: list[Row]) -> list[int]:
    columns = defaultdict(list)
    for row in rows:
        for at, cell in enumerate(row.cells):
            if cell:
                columns[at].append(read_amount(cell) is not None)
    return [at for at, found in columns.items() if sum(found) >= max(2, 0.75 * len(found))]


def _titles_numbers(row: Row, numeric: list[int]) -> bool:
    """Whether it has words where the other rows have numbers. One such cell is not enough."""
    cells = [row.cells[at] if at < len(row.cells) else "" for at in numeric]
    worded = [cell for cell in cells if len(cell) > 3 and not read_amount(cell)]
    return len(set(worded)) == len(cells) > 1


def _has_another_width(block: list[Row], above: list[Row]) -> bool:
    widths = {len(row.cells) for row in block}
    return len(block) > 2 and len(widths) == 1 and all(len(r.cells) not in widths for r in above)


def _data_like_cells(row: Row, below: list[Row]) -> int:
    """How many of its cells are numbers above numbers, or come again in their column."""
    others = [other for other in below[: 10 * TOP_ROWS] if other.cells != row.cells]
    seen = {(at, fold(cell)) for other in others for at, cell in enumerate(other.cells) if cell}
    numeric = _numeric_columns(others[: 2 * TOP_ROWS])
    return sum(
        (at, fold(cell)) in seen or (at in numeric and read_amount(cell) is not None)
        for at, cell in enumerate(row.cells)
    )


def _is_remark(row: Row, header: Row) -> bool:
    return row.filled == 1 and header.filled > 2


def _is_total(row: Row) -> bool:
    label, *others = [cell for cell in row.cells if cell]
    return label.lower().rstrip(":") in _TOTALS and all(map(read_amount, others))


def _titles(
    header: Row, rows: list[Row], settings: TableSettings, problems: list[str]
) -> dict[int, str]:
    """Each column's title, by its position."""
    width = max(len(row.cells) for row in (header, *rows))
    if beyond := [at for at in settings.rename if at > width]:
        raise UserError(f"rename names column {beyond[0]}, but {settings.file} has only {width}.")
    titles = {at: cell for at, cell in enumerate(header.cells) if cell}
    titles |= {position - 1: title for position, title in settings.rename.items()}
    last = max(titles, default=0)
    for row in rows:
        if len(row.cells) > last + 1:
            raise UserError(
                f"Row {row.number} of {settings.file} has more cells than its header. Put quotes "
                "round any cell that holds the separator, or name the last column. "
                + settings.ask_for(f"rename: {{{len(row.cells)}: NAME}}")
            )
    for at in range(last):
        if at not in titles and any(at < len(row.cells) and row.cells[at] for row in rows):
            titles[at] = f"column {at + 1}"
            if at or not all(row.cells[0].isdigit() for row in rows):  # else an exported index
                problems.append(f"Column {at + 1} has no title. Give it one with `rename`.")
    first_at: dict[str, int] = {}
    for at, title in sorted(titles.items()):
        refuse_over(
            LONGEST_TITLE, len(title), "characters", f"The title of column {at + 1}", "Cut it."
        )
        if first_at.setdefault(fold(title), at) != at:
            raise UserError(
                f"Columns {first_at[fold(title)] + 1} and {at + 1} of {settings.file} are both "
                f"called {title}. " + settings.ask_for(f"rename: {{{at + 1}: {title} 2}}")
            )
    return dict(sorted(titles.items()))
