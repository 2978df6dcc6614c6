"""Reading SQLite files without ever writing to them."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from dialrl.domains.domain import MAX_MEGABYTES, MAX_ROWS, refuse_over
from dialrl.errors import UserError
from dialrl.text import tidy

_MOST_STEPS = 50_000_000  # of SQLite's machine; the largest table allowed takes a tenth of this
_LONGEST_CELL = 20_000_000  # bytes, which leaves room for a picture


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    # Even a read-only connection leaves files beside a database in WAL mode, unless immutable.
    # That flag would hide what a running program has not yet moved out of its log.
    in_use = path.with_name(f"{path.name}-wal").exists()
    address = f"{path.resolve().as_uri()}?mode=ro&immutable={int(not in_use)}"
    try:
        with closing(sqlite3.connect(address, uri=True)) as connection:
            # A view is a program, which may never end or may build a cell of any size.
            steps = iter(range(_MOST_STEPS // 1000))
            connection.set_progress_handler(lambda: next(steps, None) is None, 1000)
            connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _LONGEST_CELL)
            yield connection
    except (sqlite3.Error, UnicodeError) as error:
        cause = tidy(str(error)).replace("interrupted", "its query takes too long")
        raise UserError(f"Cannot read {path} as an SQLite database: {cause:.200}.") from error


def table_names(path: Path, views: bool = False) -> list[str]:
    query = "SELECT name FROM sqlite_master WHERE type = 'table' OR (? AND type = 'view')"
    with _opened(path) as connection:
        names = [name for (name,) in connection.execute(query, (views,))]
    return [name for name in names if isinstance(name, str) and not name.startswith("sqlite_")]


def read_table(path: Path, table: str) -> tuple[list[str], list[tuple[object, ...]]]:
    """The column names, and the rows in table order."""
    quoted = table.replace('"', '""')
    with _opened(path) as connection:
        cursor = connection.execute(f'SELECT * FROM "{quoted}"')
        rows, size = [], 0
        for row in cursor:
            rows.append(tuple(None if isinstance(cell, bytes) else cell for cell in row))
            size += sum(len(cell) if isinstance(cell, str) else 8 for cell in row)
            refuse_over(MAX_ROWS, len(rows), "rows", path, "Keep only the rows that are on offer.")
            refuse_over(MAX_MEGABYTES, size / 1e6, "MB of cells", path, "Drop rows or columns.")
        return [column[0] for column in cursor.description], rows
