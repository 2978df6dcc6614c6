"""From a table's columns and their roles to a `Domain`, noting what is amiss on the way."""

import re
from bisect import bisect_right
from collections import Counter
from itertools import compress
from typing import NamedTuple

from dialrl.domains.domain import (
    MAX_SEARCH_SLOTS,
    MAX_VALUES,
    NAME,
    NOT_AVAILABLE,
    Domain,
    Ranges,
    refuse_over,
)
from dialrl.domains.tables.columns import Column, read_columns
from dialrl.domains.tables.layout import Table, read_table
from dialrl.domains.tables.numbers import even_edges, range_names
from dialrl.domains.tables.roles import Role, assign_roles, find_column
from dialrl.domains.tables.settings import TableSettings
from dialrl.errors import UserError
from dialrl.text import fold, some, tidy, words


class Inference(NamedTuple):
    """A table's domain, with how it came about."""

    domain: Domain
    choices: TableSettings
    read_as: str
    roles: dict[str, Role]  # by column title
    slots: dict[str, str]  # the slot that each column in use is searched or asked by
    problems: list[str]


def infer_domain(choices: TableSettings) -> Inference:
    return _infer(read_table(choices), choices)


def _infer(table: Table, choices: TableSettings) -> Inference:
    columns = read_columns(table, choices)
    roles = assign_roles(columns, choices)
    naming = [find_column(title, "name", columns, choices) for title in choices.name or ()]
    naming = naming or [column for column in columns if roles[column.title].use == "name"]
    named = [any(parts) for parts in zip(*(column.cells for column in naming), strict=True)]
    if not all(named):
        return _infer(_only_rows(table, named), choices)

    parts = _Parts(_names(naming, table), choices, table.problems)
    # Slots are in alphabetical order, so that moving a column changes no score.
    for column in sorted(columns, key=lambda column: fold(column.title)):
        parts.add(column, roles[column.title])
    if empty := [column.title for column in columns if not column.filled]:
        table.problems.append(f"Empty columns are left out: {some(empty)}.")
    search_slots = tuple(sorted(parts.informable.keys() - {NAME}))
    refuse_over(MAX_SEARCH_SLOTS, len(search_slots), "search columns", choices.file, "List fewer.")
    domain = Domain(
        name=tidy(choices.file.stem),
        entity=tidy(
            choices.entity or _entity(choices.file.stem, [column.title for column in naming])
        ),
        requestable=tuple(parts.cells),
        informable=parts.informable,
        search_slots=search_slots,
        cells=parts.cells,
        goals="rows",
        labels=parts.labels,
        ranges=parts.ranges,
        synonyms=_synonyms(columns, parts),
    )
    slots = parts.slots | {title: NAME for title, role in roles.items() if role.use == "name"}
    return Inference(domain, choices, table.read_as, roles, slots, table.problems)


class _Parts:
    """The slots so far."""

    def __init__(self, names: tuple[str, ...], choices: TableSettings, problems: list[str]) -> None:
        self.choices, self.problems = choices, problems
        self.cells = {NAME: names}
        self.informable = {NAME: tuple(name.lower() for name in names)}
        self.labels: dict[str, str] = {}
        self.ranges: dict[str, Ranges] = {}
        self.slots: dict[str, str] = {}

    def add(self, column: Column, role: Role) -> None:
        label = column.title.replace("_", " ").lower()
        if role.use == "search" and not role.ranged:
            self.slots[column.title] = self._add_values(column, label)
        elif role.use in ("search", "ask"):
            self.slots[column.title] = self._add_slot(label, column.cells)
            if role.ranged:
                self.slots[column.title] = self._add_ranges(column, label)

    def _add_slot(self, label: str, cells: list[str]) -> str:
        stem = "_".join(words(label)) or "column"
        numbered = (f"{stem}_{count}" for count in range(2, len(self.cells) + 2))
        slot = next(name for name in (stem, *numbered) if name not in self.cells)
        self.cells[slot] = tuple(cell or NOT_AVAILABLE for cell in cells)
        self.labels[slot] = label
        return slot

    def _add_values(self, column: Column, label: str) -> str:
        where = f"The column {column.title}"
        refuse_over(MAX_VALUES, column.distinct, "values", where, "Move it from search to ask.")
        numbers = column.numbers()
        slot = self._add_slot(label, [column.spellings.get(cell, "") for cell in column.cells])
        in_order = sorted(column.spellings, key=lambda cell: numbers.get(cell, float("inf")))
        self.informable[slot] = tuple(dict.fromkeys(column.spellings[c].lower() for c in in_order))
        merged = [f"{cell} as {usual}" for cell, usual in column.spellings.items() if cell != usual]
        if merged and not numbers and not {"yes", "no"}.issuperset(self.informable[slot]):
            self.problems.append(f"{where} is spelt unevenly. Read: {some(merged)}.")
        return slot

    def _add_ranges(self, column: Column, label: str) -> str:
        numbers = column.numbers()
        known = [numbers[cell] for cell in column.cells if cell in numbers]
        edges = _wanted_ranges(column, self.choices) or (3 if len(known) < 100 else 4)
        if isinstance(edges, int):
            edges = even_edges(known, edges) or (max(known),)
        names = range_names(edges, column.unit)
        by_cell = {cell: names[bisect_right(edges, number)] for cell, number in numbers.items()}
        slot = self._add_slot(f"{label} range", [by_cell.get(cell, "") for cell in column.cells])
        self.informable[slot] = tuple(names)
        self.ranges[slot] = Ranges(self.slots[column.title], edges)
        if odd := [cell for cell in column.counts if cell not in numbers]:
            self.problems.append(
                f"These cells of {column.title} are not numbers, so they are in no range: "
                f"{some(odd)}."
            )
        return slot


def _wanted_ranges(column: Column, choices: TableSettings) -> int | tuple[float, ...] | None:
    wanted = {tuple(words(title)): ranges for title, ranges in choices.ranges.items()}
    return wanted.get(tuple(words(column.title)))


def _only_rows(table: Table, kept: list[bool]) -> Table:
    dropped = [
        str(number) for number, keep in zip(table.row_numbers, kept, strict=True) if not keep
    ]
    return table._replace(
        columns={title: list(compress(cells, kept)) for title, cells in table.columns.items()},
        row_numbers=list(compress(table.row_numbers, kept)),
        problems=[*table.problems, f"Rows without a name are left out: {some(dropped)}."],
    )


def _names(naming: list[Column], table: Table) -> tuple[str, ...]:
    """A different name for every row, since a question about a name must have one answer."""
    if not naming:
        table.problems.append(
            "No column names the rows, so they are numbered. Set `name` if one does."
        )
        return tuple(f"number {row}" for row in range(1, len(table.row_numbers) + 1))
    rows = zip(*(column.cells for column in naming), strict=True)
    given = [" ".join(filter(None, parts)) for parts in rows]
    if all(map(str.isdigit, given)):  # a bare number would not read as a name in a sentence
        given = [f"number {name}" for name in given]
    uses = Counter(map(fold, given))
    taken = {*uses, "none"}  # in a dialogue act, name=none says that nothing was found
    copies: Counter[str] = Counter()
    names, repeated = [], []
    for name in given:
        key = fold(name)
        if uses[key] > 1 or key == "none":
            repeated += [name] * (key not in copies and uses[key] > 1)
            copies[key] += 1
            while f"{key} #{copies[key]}" in taken:
                copies[key] += 1
            name = f"{name} #{copies[key]}"
        names.append(name)
    if repeated:
        table.problems.append(f"Repeated names get #1, #2 and so on: {some(repeated)}.")
    return tuple(names)


def _entity(stem: str, titles: list[str]) -> str:
    """`city_hotels` holds hotels, and so does a table whose rows go by their `hotel name`."""
    for title in titles:
        match words(title):
            case [thing, "name" | "title" | "id"] if thing not in ("first", "last", "full"):
                return thing
    spaced = re.sub(r"(?<=[a-z])(?=[0-9])|(?<=.)(?=[A-Z][a-z])", " ", stem)
    plurals = [word for word in words(spaced) if re.fullmatch(r".{2,}[^sui]s", word)]
    if not plurals:
        return "item"
    if re.search("[cdlnrt]ies$", plurals[-1]) and plurals[-1] not in ("series", "species"):
        return f"{plurals[-1][:-3]}y"
    return re.sub("(?:(?<=ch|sh|ss)|(?<=x))es$|(?<!serie)(?<!specie)s$", "", plurals[-1])


def _synonyms(columns: list[Column], parts: _Parts) -> dict[str, dict[str, str]]:
    synonyms: dict[str, dict[str, str]] = {}
    for title, phrases_by_value in parts.choices.synonyms.items():
        slot = parts.slots.get(find_column(title, "synonyms", columns, parts.choices).title, "")
        values = {fold(value): value for value in parts.informable.get(slot, ())}
        for value, phrases in phrases_by_value.items():
            if fold(value) not in values:
                raise UserError(
                    f"synonyms names {value}, which is not a value that {title} is searched by. "
                    f"Those are: {some(list(values.values()), 8) or 'none'}."
                )
            synonyms.setdefault(slot, {}).update(dict.fromkeys(phrases, values[fold(value)]))
    return synonyms
