"""Every format of table, read into numbered rows of text."""

import csv
import io
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, time
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from dialrl.domains import database
from dialrl.domains.domain import MAX_COLUMNS, MAX_ROWS, refuse_over
from dialrl.domains.tables.settings import TableSettings
from dialrl.errors import UserError
from dialrl.text import fold, some, tidy

TOP_ROWS = 50  # a header is looked for among these

SEPARATORS = {
    "\t": "tabs",
    ";": "semicolons",
    "|": "bars",
    ",": "commas",
}  # a tie goes to the first

# No spreadsheet writes these, and plain text can pass for them.
_UNLIKELY_ENCODINGS = ("hz", "utf-7", "utf-16-be", "utf-16-le", "utf-32-be", "utf-32-le")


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


def gather(numbered: Iterable[tuple[int, Sequence[object]]], settings: TableSettings) -> list[Row]:
    """The rows that hold anything. Reading stops as soon as a limit is passed."""
    rows: list[Row] = []
    tidied = lru_cache(2**16)(tidy)  # cells that repeat then share one string
    for number, values in numbered:
        if settings.last_row and number > settings.last_row:
            break
        cells = [tidied(value if isinstance(value, str) else _as_text(value)) for value in values]
        while cells and not cells[-1]:
            cells.pop()
        if cells and number >= (settings.header_row or 0):
            rows.append(Row(number, cells))
            check_size(len(rows) - TOP_ROWS, max(rows[-1].filled, len(cells) // 3), settings)
    return rows


def check_size(rows: int, columns: int, settings: TableSettings) -> None:
    refuse_over(MAX_ROWS, rows, "rows", settings.file, "Keep only the rows that are on offer.")
    refuse_over(
        MAX_COLUMNS, columns, "columns", settings.file, "Delete those that nobody asks for."
    )


def choose(key: str, wanted: str | None, present: list[str], settings: TableSettings) -> str:
    """One of a file's sheets or tables. The likeliest one comes first in `present`."""
    if not present:
        raise UserError(f"{settings.file} holds no {key} with rows in it.")
    matching = [name for name in present if wanted is None or fold(tidy(name)) == fold(wanted)]
    if len(matching) == 1:
        return matching[0]
    listed = some([tidy(name) for name in present], 8)
    cause = f"no {key} called {wanted}" if wanted else f"{len(present)} {key}s"
    raise UserError(
        f"{settings.file} has {cause} ({'it has ' * bool(wanted)}{listed}). Say which one to read. "
        + settings.ask_for(f"{key}: {tidy(present[0])}")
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


def read_delimited(settings: TableSettings) -> Grid:
    text, encoding = _decode(settings)
    problems: tuple[str, ...] = ()
    if not settings.encoding and not encoding.startswith(("utf", "ascii")):
        problems = (
            f"{settings.file.name} is not UTF-8, and was read as {encoding}. If letters look "
            "wrong, save it as UTF-8 or set `encoding`.",
        )
    try:
        separator = settings.separator or max(SEPARATORS, key=lambda s: _regularity(text, s))
        rows = gather(_records(text, separator, settings), settings)
    except csv.Error as error:
        raise UserError(f"Cannot read {settings.file}: {error}. Is a quote left open?") from error
    parted_by = SEPARATORS.get(separator, repr(separator))
    read_as = f"{'plain' if encoding == 'ascii' else encoding} text separated by {parted_by}"
    return Grid(rows, read_as, decimal="point" if separator == "," else None, problems=problems)


def _decode(settings: TableSettings) -> tuple[str, str]:
    import chardet

    data = settings.file.read_bytes()
    encoding = (
        settings.encoding
        or chardet.detect(data, max_bytes=len(data) + 1, exclude_encodings=_UNLIKELY_ENCODINGS)[
            "encoding"
        ]
        or "utf-8"
    ).lower()
    try:
        return data.decode(encoding).removeprefix("\ufeff"), encoding
    except UnicodeError as error:
        raise UserError(
            f"{settings.file} is not {encoding} text. Save it as UTF-8, or name its encoding. "
            + settings.ask_for("encoding: NAME")
        ) from error


def _reader(text: str, separator: str) -> Any:
    lines = io.StringIO(text, newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _regularity(text: str, separator: str) -> tuple[int, int]:
    """How many of the first rows split into the same number of fields, and that number."""
    rows = islice(_reader(text[:100_000], separator), 200)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _records(text: str, separator: str, settings: TableSettings) -> Iterator[tuple[int, list[str]]]:
    """Rows are numbered as a spreadsheet would show them."""
    reader, lines_read = _reader(text, separator), 0
    lines = io.StringIO(text, newline="")
    for number, record in enumerate(reader, start=1):
        source = "".join(islice(lines, reader.line_num - lines_read))
        # Sloppy quotes within a line do no harm. One that is left open swallows the rows below.
        if reader.line_num - lines_read > 1 and source.count('"') % 2:
            raise UserError(
                f"In {settings.file}, a quote opens on line {lines_read + 1} and is not closed. "
                "Close it, or remove it."
            )
        lines_read = reader.line_num
        yield number, record


def read_sqlite(settings: TableSettings) -> Grid:
    present = database.table_names(settings.file, views=bool(settings.table))
    table = choose("table", settings.table, present, settings)
    header, rows = database.read_table(settings.file, table)
    return _grid(header, rows, f"the SQLite table {table}", settings)


def read_json(settings: TableSettings) -> Grid:
    """A list of records, an object that holds such a list, or one record a line."""
    data = settings.file.read_bytes()
    if settings.file.suffix.lower() == ".json":
        records = _parse(data, str(settings.file))
    else:
        lines = enumerate(data.splitlines(), start=1)
        records = [
            _parse(line, f"line {n} of {settings.file}") for n, line in lines if line.strip()
        ]
    if isinstance(records, dict):
        if "informable" in records:
            raise UserError(f"{settings.file} holds PyDial rules. End its name with -rules.json.")
        if present := [key for key, value in records.items() if _are_records(value)]:
            records = records[choose("table", settings.table, present, settings)]
    if not _are_records(records):
        raise UserError(f'{settings.file} must hold a list of records: [{{"name": ...}}, ...].')
    check_size(len(records), 0, settings)
    flat = [_flatten(record, "", settings) for record in records]
    header = list(dict.fromkeys(key for record in flat for key in record))
    check_size(0, len(header), settings)
    rows = [[record.get(key) for key in header] for record in flat]
    return _grid(header, rows, "JSON records", settings)


def _grid(header: list[str], rows: list[Any], read_as: str, settings: TableSettings) -> Grid:
    titles = Row(0, [tidy(title) for title in header])
    return Grid([titles, *gather(enumerate(rows, start=1), settings)], read_as, header_first=True)


def _parse(data: bytes, where: str) -> Any:
    try:
        return json.loads(data, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise UserError(f"Cannot read {where} as JSON: {error}.") from error


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"one record has the key {key!r} twice, so rename one of them")
    return record


def _are_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, dict) for v in value)


def _flatten(record: dict[str, Any], prefix: str, settings: TableSettings) -> dict[str, Any]:
    refuse_over(200, len(prefix), "characters in a nested key", settings.file, "Flatten it.")
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat |= _flatten(value, f"{prefix}{key} ", settings)
        else:
            flat[prefix + key] = ", ".join(map(str, value)) if isinstance(value, list) else value
    return flat
