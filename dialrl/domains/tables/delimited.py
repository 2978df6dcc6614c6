"""CSV and TSV files."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

import chardet

from dialrl.domains.tables.grid import Grid, gather
from dialrl.domains.tables.settings import TableSettings
from dialrl.errors import UserError

SEPARATORS = {
    "\t": "tabs",
    ";": "semicolons",
    "|": "bars",
    ",": "commas",
}  # a tie goes to the first

# No spreadsheet writes these, and plain text can pass for them.
_UNLIKELY_ENCODINGS = ("hz", "utf-7", "utf-16-be", "utf-16-le", "utf-32-be", "utf-32-le")


def read_delimited(choices: TableSettings) -> Grid:
    text, encoding = _decode(choices)
    problems: tuple[str, ...] = ()
    if not choices.encoding and not encoding.startswith(("utf", "ascii")):
        problems = (
            f"{choices.file.name} is not UTF-8, and was read as {encoding}. If letters look wrong, "
            "save it as UTF-8 or set `encoding`.",
        )
    try:
        separator = choices.separator or max(SEPARATORS, key=lambda s: _regularity(text, s))
        rows = gather(_records(text, separator, choices), choices)
    except csv.Error as error:
        raise UserError(f"Cannot read {choices.file}: {error}. Is a quote left open?") from error
    parted_by = SEPARATORS.get(separator, repr(separator))
    read_as = f"{'plain' if encoding == 'ascii' else encoding} text separated by {parted_by}"
    return Grid(rows, read_as, decimal="point" if separator == "," else None, problems=problems)


def _decode(choices: TableSettings) -> tuple[str, str]:
    data = choices.file.read_bytes()
    encoding = (
        choices.encoding
        or chardet.detect(data, max_bytes=len(data) + 1, exclude_encodings=_UNLIKELY_ENCODINGS)[
            "encoding"
        ]
        or "utf-8"
    ).lower()
    try:
        return data.decode(encoding).removeprefix("\ufeff"), encoding
    except UnicodeError as error:
        raise UserError(
            f"{choices.file} is not {encoding} text. Save it as UTF-8, or name its encoding. "
            + choices.ask_for("encoding: NAME")
        ) from error


def _reader(text: str, separator: str) -> Any:
    lines = io.StringIO(text, newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _regularity(text: str, separator: str) -> tuple[int, int]:
    """How many of the first rows split into the same number of fields, and that number."""
    rows = islice(_reader(text[:100_000], separator), 200)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _records(text: str, separator: str, choices: TableSettings) -> Iterator[tuple[int, list[str]]]:
    """Rows are numbered as a spreadsheet would show them."""
    reader, lines_read = _reader(text, separator), 0
    lines = io.StringIO(text, newline="")
    for number, record in enumerate(reader, start=1):
        source = "".join(islice(lines, reader.line_num - lines_read))
        # Sloppy quotes within a line do no harm. One that is left open swallows the rows below.
        if reader.line_num - lines_read > 1 and source.count('"') % 2:
            raise UserError(
                f"In {choices.file}, a quote opens on line {lines_read + 1} and is not closed. "
                "Close it, or remove it."
            )
        lines_read = reader.line_num
        yield number, record
