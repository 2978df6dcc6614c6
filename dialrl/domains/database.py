"""Reading SQLite files without ever writing to them."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from dialrl.domains.domain import MAX_ROWS, refuse_over
from dialrl.errors import UserError


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    # Even a read-only connection leaves files beside a database in WAL mode, unless immutable.
    # That flag would hide what a running program has not yet moved out of its log.
    in_use = path.with_name(f"{path.name}-wal").exists()
    address = f"{path.resolve().as_uri()}?mode=ro&immutable={int(not in_use)}"
    try:
        with closing(sqlite3.connect(address, uri=True)) as connection:
            yield connection
    except sqlite3.Error as error:
        raise UserError(f"Cannot read {path} as an SQLite database: {error}.") from error


def table_names(path: Path, views: bool = False) -> list[str]:
    query = "SELECT name FROM sqlite_master WHERE type = 'table' OR (? AND type = 'view')"
    with _opened(path) as connection:
        names = [name for (name,) in connection.execute(query, (views,))]
    return [name for name in names if not name.startswith("sqlite_")]


def read_table(path: Path, table: str) -> tuple[list[str], list[tuple[object, ...]]]:
    """The column names, and the rows in table order."""
    quoted = table.replace('"', '""')
    with _opened(path) as connection:
        cursor = connection.execute(f'SELECT * FROM "{quoted}"')
        rows = cursor.fetchmany(MAX_ROWS + 1)
        refuse_over(MAX_ROWS, len(rows), "rows", path, "Keep only the rows that are on offer.")
        return [column[0] for column in cursor.description], rows
