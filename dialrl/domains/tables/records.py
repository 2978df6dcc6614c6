"""Formats that name their own columns: JSON records and SQLite."""

import json
from collections import Counter
from typing import Any

from dialrl.domains import database
from dialrl.domains.tables.grid import Grid, Row, check_size, choose, gather
from dialrl.domains.tables.settings import TableSettings
from dialrl.errors import UserError
from dialrl.text import tidy


def read_sqlite(choices: TableSettings) -> Grid:
    present = database.table_names(choices.file, views=bool(choices.table))
    table = choose("table", choices.table, present, choices)
    header, rows = database.read_table(choices.file, table)
    return _grid(header, rows, f"the SQLite table {table}", choices)


def read_json(choices: TableSettings) -> Grid:
    """A list of records, an object that holds such a list, or one record a line."""
    data = choices.file.read_bytes()
    if choices.file.suffix.lower() == ".json":
        records = _parse(data, str(choices.file))
    else:
        lines = enumerate(data.splitlines(), start=1)
        records = [_parse(line, f"line {n} of {choices.file}") for n, line in lines if line.strip()]
    if isinstance(records, dict):
        if "informable" in records:
            raise UserError(f"{choices.file} holds PyDial rules. End its name with -rules.json.")
        if present := [key for key, value in records.items() if _are_records(value)]:
            records = records[choose("table", choices.table, present, choices)]
    if not _are_records(records):
        raise UserError(f'{choices.file} must hold a list of records: [{{"name": ...}}, ...].')
    check_size(len(records), 0, choices)
    flat = [_flatten(record) for record in records]
    header = list(dict.fromkeys(key for record in flat for key in record))
    check_size(0, len(header), choices)
    rows = [[record.get(key) for key in header] for record in flat]
    return _grid(header, rows, "JSON records", choices)


def _grid(header: list[str], rows: list[Any], read_as: str, choices: TableSettings) -> Grid:
    titles = Row(0, [tidy(title) for title in header])
    return Grid([titles, *gather(enumerate(rows, start=1), choices)], read_as, header_first=True)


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


def _flatten(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat |= _flatten(value, f"{prefix}{key} ")
        else:
            flat[prefix + key] = ", ".join(map(str, value)) if isinstance(value, list) else value
    return flat
