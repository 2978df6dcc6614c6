"""PyDial's own format: `X-rules.json`, with `X-dbase.db` beside it."""

from pathlib import Path
from typing import Any

from dialrl.acts import reading
from dialrl.domains import database
from dialrl.domains.domain import (
    DONTCARE,
    MAX_COLUMNS,
    MAX_SEARCH_SLOTS,
    MAX_VALUES,
    NAME,
    NOT_AVAILABLE,
    Domain,
    harmless,
    refuse_over,
)
from dialrl.errors import UserError
from dialrl.files import read_json
from dialrl.text import some, tidy

RULES_SUFFIX = "-rules.json"
DATABASE_SUFFIX = "-dbase.db"


def load_rules(path: Path) -> Domain:
    name = path.name[: -len(RULES_SUFFIX)]
    rules = _read_rules(path)
    requestable = _words(rules["requestable"], "requestable", path)
    search_slots = _words(rules["system_requestable"], "system_requestable", path)
    informable = {
        harmless(slot).lower(): tuple(
            v for v in _words(values, f"informable.{harmless(slot)}", path) if v != DONTCARE
        )
        for slot, values in rules["informable"].items()
    }
    _check_slots(path, requestable, informable, search_slots)

    database_path = path.with_name(name + DATABASE_SUFFIX)
    cells = _read_cells(database_path, name, requestable)
    for slot, values in informable.items():
        cells[slot] = tuple(cell or NOT_AVAILABLE for cell in cells[slot])
        allowed = {*values} if slot == NAME else {*values, NOT_AVAILABLE}
        for row, cell in enumerate(cells[slot], start=1):
            if cell.lower() not in allowed:
                raise UserError(
                    f"{path.name} contradicts its database: row {row} of {database_path.name} has "
                    f"{slot}={cell!r}, which informable.{slot} does not list. List it, or mend the "
                    "row."
                )
    entity, search_slots = harmless(rules["type"]).lower(), tuple(sorted(search_slots))
    domain = Domain(harmless(name), entity, requestable, informable, search_slots, cells)
    with reading(harmless(str(path))):
        domain.check()
    return domain


def _read_rules(path: Path) -> dict[str, Any]:
    rules = read_json(path)
    for key, kind, wanted in (
        ("type", str, "a word, such as restaurant"),
        ("informable", dict, "each slot with its list of values"),
        ("requestable", list, "a list of slots"),
        ("system_requestable", list, "a list of slots"),
    ):
        if not isinstance(rules, dict) or not isinstance(rules.get(key), kind):
            raise UserError(f"{path} needs the key {key}, holding {wanted}.")
    return rules


def _words(listed: object, key: str, path: Path) -> tuple[str, ...]:
    if not isinstance(listed, list) or not all(isinstance(w, str | int) for w in listed):
        raise UserError(f"In {path}, {key} must be a list of strings.")
    return tuple(dict.fromkeys(harmless(str(word)).lower() for word in listed))


def _check_slots(
    path: Path,
    requestable: tuple[str, ...],
    informable: dict[str, tuple[str, ...]],
    search_slots: tuple[str, ...],
) -> None:
    if not search_slots or NAME in search_slots:
        raise UserError(f"In {path}, system_requestable must list some slots, and not name.")
    for slot in (NAME, *search_slots):
        if not informable.get(slot):
            raise UserError(f"{path} gives no values for {slot}. List them under informable.")
    for slot, values in informable.items():
        if slot not in requestable:
            raise UserError(f"In {path}, {slot} is informable. Add it to requestable too.")
        if not values:
            raise UserError(f"In {path}, informable.{slot} is empty. List values, or remove it.")
        if slot != NAME:
            refuse_over(MAX_VALUES, len(values), f"values of {slot}", path, "Merge some.")
    refuse_over(MAX_COLUMNS, len(requestable), "requestable slots", path, "Remove some.")
    refuse_over(MAX_SEARCH_SLOTS, len(search_slots), "search slots", path, "Remove some.")


def _read_cells(path: Path, name: str, slots: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    if not path.is_file():
        raise UserError(f"The database of {name} is missing. Put it at {path}.")
    tables = database.table_names(path)
    named = [table for table in tables if table.lower() == name.lower()] or tables
    if len(named) != 1:
        raise UserError(
            f"{path} needs a table called {name}. It has: {tidy(some(tables, 8)) or 'none'}."
        )
    header, rows = database.read_table(path, named[0])
    if not rows:
        raise UserError(f"The table {named[0]} of {path} has no rows.")
    columns = dict(zip(map(str.lower, header), zip(*rows, strict=True), strict=True))
    if missing := [slot for slot in slots if slot not in columns]:
        raise UserError(
            f"{name}{RULES_SUFFIX} contradicts its database: {path.name} has no column for "
            f"{', '.join(missing)}. Add the column, or take the slot out of the rules."
        )
    return {
        slot: tuple(
            NOT_AVAILABLE if cell is None else harmless(str(cell)) for cell in columns[slot]
        )
        for slot in slots
    }
