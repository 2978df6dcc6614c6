"""One column of a table: its cells, the values they spell, and its numbers if it has any."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from dialrl.domains.domain import DONTCARE, NOT_AVAILABLE
from dialrl.domains.tables.layout import Table
from dialrl.domains.tables.numbers import Amount, in_one_unit, proven_mark, read_amount, spell
from dialrl.domains.tables.settings import TableSettings
from dialrl.errors import UserError
from dialrl.text import fold, words

NUMERIC_SHARE = 0.8  # of its filled cells, for a column to count as numbers

_MISSING = {"", "-", "--", "\u2013", "\u2014", "?", "n/a", "null", "\\n", NOT_AVAILABLE, DONTCARE}
_MISSING |= {"#n/a", "#value!", "#ref!", "#div/0!", "#name?", "#num!", "#null!"}
_MISSING_NUMBERS = {"na", "n.a", "nan", "inf", "-inf", "infinity"}  # as text, NA may be Namibia
_BOOLEANS = {"yes": "yes", "true": "yes", "y": "yes", "no": "no", "false": "no", "n": "no"}


@dataclass(eq=False)
class Column:
    title: str
    cells: list[str]  # "" where nothing is known
    amounts: dict[str, Amount]  # by cell; empty unless the column holds numbers
    decimal: str | None  # None while nothing has told which mark it is
    choices: TableSettings

    @cached_property
    def plain_title(self) -> str:
        return " ".join(words(self.title))

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(filter(None, self.cells))

    @cached_property
    def filled(self) -> int:
        return self.counts.total()

    @cached_property
    def distinct(self) -> int:
        return len(set(self.spellings.values()))

    @cached_property
    def length(self) -> float:
        """Of a typical cell, in characters."""
        return sum(len(cell) * count for cell, count in self.counts.items()) / max(self.filled, 1)

    @cached_property
    def spellings(self) -> dict[str, str]:
        """For each cell, the one spelling of its value, which is the most common one."""
        keys = {cell: fold(cell) for cell in self.counts}
        if set(keys.values()) <= _BOOLEANS.keys():
            return {cell: _BOOLEANS[key] for cell, key in keys.items()}
        if self.amounts and len(self.amounts) == len(keys):
            unit = max(self.amounts.values(), key=lambda amount: bool(amount.unit))
            return {c: f"{unit.before}{spell(self._guess(c))}{unit.after}" for c in self.counts}
        usual: dict[str, str] = {}
        for cell in sorted(self.counts, key=lambda cell: (-self.counts[cell], len(cell))):
            usual.setdefault(keys[cell], unicodedata.normalize("NFKC", cell))
        return {cell: usual[key] for cell, key in keys.items()}

    @property
    def unit(self) -> str:
        return max((amount.unit for amount in self.amounts.values()), default="")

    def numbers(self) -> dict[str, float]:
        """By cell. Numbers that are searched by must not rest on a guess."""
        for cell, amount in self.amounts.items():
            if self.decimal is None and amount.point != amount.comma:
                raise UserError(
                    f"In {self.choices.file}, {cell} in the column {self.title} could mean "
                    f"{spell(amount.point or 0)} or {spell(amount.comma or 0)}. Say whether the "
                    "decimal mark is a point or a comma. " + self.choices.ask_for("decimal: comma")
                )
        return {cell: self._guess(cell) for cell in self.amounts}

    def _guess(self, cell: str) -> float:
        return getattr(self.amounts[cell], self.decimal or "point")


def read_columns(table: Table, choices: TableSettings) -> list[Column]:
    cells, amounts = {}, {}
    for title, raw in table.columns.items():
        cells[title], amounts[title] = _read(raw)
    # A program that writes NA for an unknown number writes it for an unknown word too.
    marks = {
        fold(raw)
        for title, column in table.columns.items()
        for raw in (set(column) - set(cells[title]) if amounts[title] else ())
    } & _MISSING_NUMBERS
    for title, column in cells.items():
        if marks and any(len(cell) > 2 and fold(cell) not in marks for cell in set(column)):
            cells[title] = [
                "" if len(cell) < 4 and fold(cell) in marks else cell for cell in column
            ]
    # A column whose numbers could be read either way follows the others.
    usual = proven_mark(amount for column in amounts.values() for amount in column.values())
    columns = []
    for title, found in amounts.items():
        mark = choices.decimal or proven_mark(found.values()) or usual or table.decimal
        readable = {cell: a for cell, a in found.items() if getattr(a, mark or "point") is not None}
        columns.append(Column(title, cells[title], readable, mark, choices))
    return columns


def _read(raw: list[str]) -> tuple[list[str], dict[str, Amount]]:
    counts = Counter(raw)
    missing = {cell for cell in counts if fold(cell) in _MISSING}
    missing_numbers = {cell for cell in counts if fold(cell) in _MISSING_NUMBERS}
    present = [cell for cell in counts if cell not in missing and cell not in missing_numbers]
    amounts = in_one_unit({cell: amount for cell in present if (amount := read_amount(cell))})
    has_codes = any(re.fullmatch(r"0\d+", cell) for cell in present)
    numeric, filled = (sum(counts[cell] for cell in cells) for cells in (amounts, present))
    if amounts and numeric >= NUMERIC_SHARE * filled and not has_codes:
        missing |= missing_numbers
    else:
        amounts = {}
    return ["" if cell in missing else cell for cell in raw], amounts
