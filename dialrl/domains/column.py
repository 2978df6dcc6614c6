"""One column: what its cells mean, and which rows hold a value or lie within bounds."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from dialrl.acts import Condition
from dialrl.domains import quantities
from dialrl.domains.quantities import (
    CURRENCIES,
    MAGNITUDES,
    Amount,
    read_amount,
    read_cell,
    read_date,
)
from dialrl.text import fold, words

Kind = Literal["words", "yesno", "number", "date", "list", "text"]
Rows = Bool[np.ndarray, "rows"]

YES_OR_NO = {
    **dict.fromkeys(("yes", "y", "true", "1", "ja", "oui", "sim", "si", "sí", "✓", "✔"), "yes"),
    **dict.fromkeys(("no", "n", "false", "0", "nein", "nee", "non", "não", "nao", "✗", "✘"), "no"),
}
FREE = ("free", "gratis")  # among prices, these are 0
PRICE_TITLE = re.compile(
    r"\b(price[sd]?|costs?|rent|rental|fees?|fare|salary|wage|pay|msrp|mrp|preis|miete|prix|loyer"
    r"|precio|alquiler|pre[cç]o|valor|aluguel|aluguer|prezzo|prijs|pris|cena|цена|fiyat)\b|价格|価格"
)
_MAY_SPAN = re.compile(".([-\u2013]|to)")
SEPARATORS = {  # none of them splits a number, or a remark in brackets
    ";": re.compile(r";(?![^()]{0,80}\))"),
    "|": re.compile(r"\|"),
    ",": re.compile(r"(?:(?<!\d),|,(?!\d))(?![^()]{0,80}\))"),
    "/": re.compile(r"(?:(?<!\d)/|/(?!\d))(?![^()]{0,80}\))"),
}


class Reading(NamedTuple):
    """How a column's cells are read. It is stored, so that a checkpoint keeps its meaning."""

    kind: Kind = "words"
    missing: tuple[str, ...] = ()  # the cells, besides empty ones, that stand for no value
    unit: str = ""  # the one that all numbers are converted to
    bare: bool = True  # whether a number without a unit is in that unit
    decimal: str = "point"
    day_first: bool = False
    separator: str = ","  # of a list's items

    def number(self, cell: str, amount: Amount | None) -> float | None:
        """The worth of a cell, or of its lower end, from `read_cell(cell)`, if it has one."""
        if amount is None:
            return 0.0 if cell.lower() in FREE else None
        number = amount.comma if self.decimal == "comma" else amount.point
        if number is None:
            return None
        unit = amount.unit
        if amount.scale != 1:
            number = quantities.rounded(number * amount.scale / MAGNITUDES.get(self.unit, 1))
        if not unit:
            return number if self.bare or not number else None
        if not self.unit or self.unit in MAGNITUDES:  # `3 stars` or `$3` suits, and `3 kg` does not
            return number if unit in CURRENCIES or not quantities.unit_of(unit) else None
        if unit == self.unit.partition(" ")[0]:  # `$20` among `$20 per night`
            return number
        if unit == "m" and self.unit in ("min", "hour"):
            unit = "min"
        return quantities.convert(number, unit, self.unit)

    def items(self, cell: str) -> list[str]:
        """The items of a list, which may be written as JSON or Python write them."""
        parts = SEPARATORS[self.separator].split(cell)
        edges = " []{}'\"" if cell.startswith(("[", "{")) else " "
        return [item for part in parts if (item := part.strip(edges).removeprefix("and "))]


class Column:
    """A column's cells as typed, and the look-ups on them. A missing cell matches nothing.

    Each different cell is read once, and only when a look-up needs it.
    """

    def __init__(self, title: str, typed: Sequence[str], reading: Reading) -> None:
        self.title, self.typed, self.reading = title, typed, reading
        self.kind: Kind = reading.kind
        self.unit = reading.unit

    @cached_property
    def cells(self) -> Counter[str]:
        """How many rows have each cell that is not missing, in the order of the table."""
        cells = Counter(self.typed)
        for cell in ("", *self.reading.missing):
            cells.pop(cell, None)
        return cells

    @cached_property
    def _cell_of_row(self) -> Int[np.ndarray, "rows"]:
        """An index into `cells`. Missing cells get the index after the last."""
        index = {cell: at for at, cell in enumerate(self.cells)}
        return np.array([index.get(cell, len(index)) for cell in self.typed], np.int32)

    @cached_property
    def known(self) -> Rows:
        return self._cell_of_row < len(self.cells)

    @cached_property
    def is_money(self) -> bool:
        title = " ".join(quantities.title_words(self.title))
        priced = not self.unit and PRICE_TITLE.search(title)
        return self.kind == "number" and bool(priced or self.unit.partition(" ")[0] in CURRENCIES)

    @cached_property
    def cell_numbers(self) -> dict[str, float]:
        """The number or the day of each cell that has one."""
        if self.kind == "date":
            days = {cell: read_date(cell, self.reading.day_first) for cell in self.cells}
            return {cell: float(day[0]) for cell, day in days.items() if day}
        if self.kind not in ("number", "yesno"):
            return {}
        numbers = {cell: self.reading.number(cell, read_cell(cell)) for cell in self.cells}
        return {cell: number for cell, number in numbers.items() if number is not None}

    @cached_property
    def numbers(self) -> Float[np.ndarray, "rows"]:
        """In `unit`, or in days since 1970. NaN where a cell is missing or is not a number."""
        by_cell = [self.cell_numbers.get(cell, np.nan) for cell in self.cells]
        return np.array([*by_cell, np.nan])[self._cell_of_row]

    @cached_property
    def _tops(self) -> Float[np.ndarray, "rows"]:
        """Like `numbers`, but with the upper end of a cell that holds a span."""
        tops = dict(self.cell_numbers)
        for cell in tops if self.kind == "number" else ():
            if _MAY_SPAN.search(cell) and (amount := read_cell(cell)) and amount.upto:
                tops[cell] = self.reading.number(cell, amount.upto) or tops[cell]
        return np.array([*(tops.get(c, np.nan) for c in self.cells), np.nan])[self._cell_of_row]

    @cached_property
    def spellings(self) -> dict[str, tuple[str, ...]]:
        """Each cell's value, or a list's items, in the spelling that is commonest in the column."""
        if self.kind == "yesno":
            return {cell: (YES_OR_NO.get(fold(cell), cell),) for cell in self.cells}
        split = self.reading.items if self.kind == "list" else lambda cell: [cell]
        parts = {cell: split(cell) for cell in self.cells}
        uses: Counter[str] = Counter()
        for cell, count in self.cells.items():
            for part in parts[cell]:
                uses[part] += count
        usual: dict[object, str] = {}
        affixes: dict[tuple[str, float], Amount] = {}
        spelt = {}
        for part in sorted(uses, key=lambda part: (-uses[part], len(part))):
            is_span = self.kind == "number" and _MAY_SPAN.search(part)
            key = fold(part) if is_span else self.cell_numbers.get(part, fold(part))
            if key not in usual:
                usual[key] = self._respelt(part, affixes)
            spelt[part] = usual[key]
        return {cell: tuple(dict.fromkeys(map(spelt.__getitem__, parts[cell]))) for cell in parts}

    def _respelt(self, part: str, affixes: dict[tuple[str, float], Amount]) -> str:
        """A number keeps its own unit, but is spelt alike whatever the file's decimal mark."""
        if part not in self.cell_numbers:
            return unicodedata.normalize("NFKC", part)
        if self.kind == "date" or not (amount := read_amount(part)):
            return part
        first = affixes.setdefault((amount.unit, amount.scale), amount)
        digits = quantities.spell(getattr(amount, self.reading.decimal))
        plus = "+" * amount.after.startswith("+")
        return f"{first.before}{digits}{plus}{first.after.lstrip('+')}"

    @cached_property
    def counts(self) -> dict[str, int]:
        """How many rows hold each value. Values are in lower case, and the commonest is first."""
        counts: Counter[str] = Counter()
        for cell, spellings in self.spellings.items():
            for spelling in spellings:
                counts[spelling.lower()] += self.cells[cell]
        return dict(counts.most_common())

    @cached_property
    def values(self) -> tuple[str, ...]:
        return tuple(self.counts)

    def values_of(self, row: int) -> tuple[str, ...]:
        return tuple(spelling.lower() for spelling in self.spellings.get(self.typed[row], ()))

    def spelling(self, value: str) -> str:
        return self._spellings.get(value, value)

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {each.lower(): each for spellings in self.spellings.values() for each in spellings}

    def number(self, text: str) -> float | None:
        """A number or date that someone typed, as `numbers` would hold it."""
        if self.kind == "date":
            days = self.days(text)
            return float(days[0]) if days else None
        if amount := read_amount(text):
            if amount.unit == "m" and (self.is_money or self.unit in ("", *MAGNITUDES)):
                amount = amount._replace(after="M")
            elif amount.unit == "lb" and self.is_money:
                amount = amount._replace(after="£")
        decimal = "comma" if amount and amount.point is None else "point"
        return self.reading._replace(bare=True, decimal=decimal).number(text, amount)

    def days(self, text: str) -> tuple[int, int] | None:
        """The first and last day of a date, a month or a year."""
        if not re.fullmatch(r"[12]\d{3}", text):
            return read_date(text, self.reading.day_first)
        first, last = read_date(f"{text}-01-01"), read_date(f"{text}-12-31")
        return first and last and (first[0], last[1])

    def show(self, number: float) -> str:
        if self.kind == "date":
            return quantities.date_of(number).isoformat()
        sign, _, rest = self.unit.partition(" ")
        if sign in CURRENCIES and sign != "CHF":
            return f"{sign}{quantities.spell(number)} {rest}".strip().replace(" /", "/")
        counted = self.unit in ("hour", "day", "week", "month", "year", "mile", "acre", "second")
        unit = f"{self.unit}s" if counted and number != 1 else self.unit
        return f"{quantities.spell(number)}{' ' * (unit != '%')}{unit}".strip()

    def meeting(self, condition: Condition) -> Rows:
        """The rows whose cell meets every part of a condition. All of a span must meet a bound."""
        rows = self.known.copy()
        if condition.any_of:
            rows &= np.logical_or.reduce([self.rows_with(value) for value in condition.any_of])
        for value in condition.all_of:
            rows &= self.rows_with(value)
        for value in condition.none_of:
            rows &= self.rows_without(value)
        if low := condition.low:
            limit = self._limit(low.limit, year_end=low.strict)
            rows &= self.numbers > limit if low.strict else self.numbers >= limit
        if high := condition.high:
            limit = self._limit(high.limit, year_end=not high.strict)
            rows &= self._tops < limit if high.strict else self._tops <= limit
        return rows

    def _limit(self, limit: float | date, year_end: bool) -> float:
        """A plain number that bounds dates is a year, and a date bounds numbers by its year."""
        if isinstance(limit, date):
            return quantities.day_number(limit) if self.kind == "date" else limit.year
        if self.kind != "date":
            return limit
        days = self.days(quantities.spell(limit))
        return days[year_end] if days else np.nan

    def rows_with(self, value: str) -> Rows:
        """The rows with this value, item, number or date, or else with these words in a row."""
        if self.kind == "yesno":
            value = YES_OR_NO.get(fold(value), value)
        elif self.kind == "date" and (days := self.days(value)):
            return (days[0] <= self.numbers) & (self.numbers <= days[1])
        elif self.kind == "number" and (number := self.number(value)) is not None:
            return (self.numbers <= number) & (number <= self._tops)
        if self.kind != "text" and (at := self._index.get(fold(value))) is not None:
            return self._rows_holding([at])
        if self.kind == "list" and len(items := self.reading.items(value)) > 1:
            return np.logical_and.reduce([self.rows_with(item) for item in items])
        return self._rows_saying(value)

    def rows_without(self, value: str) -> Rows:
        """Whoever wants no peanuts wants no `roasted peanut` either, so lists go by words."""
        allowed = self.known & ~self.rows_with(value)
        return allowed & ~self._rows_saying(value) if self.kind == "list" else allowed

    @cached_property
    def _index(self) -> dict[str, int]:
        return {fold(value): at for at, value in enumerate(self.values)}

    @cached_property
    def _holdings(self) -> Int[np.ndarray, "2 pairs"]:
        """Pairs of a cell and a value that it holds."""
        index = {value: at for at, value in enumerate(self.values)}
        held = enumerate(self.spellings.values())
        pairs = [(cell, index[each.lower()]) for cell, spellings in held for each in spellings]
        return np.array(pairs, np.int32).reshape(-1, 2).T.copy()

    def _rows_holding(self, values: Sequence[int] | Int[np.ndarray, "some"]) -> Rows:
        wanted, cells = np.zeros(len(self.values), bool), np.zeros(len(self.cells) + 1, bool)
        wanted[values] = True
        cells[self._holdings[0][wanted[self._holdings[1]]]] = True
        return cells[self._cell_of_row]

    @cached_property
    def _words(self) -> tuple[dict[str, int], Int[np.ndarray, "words"], Int[np.ndarray, "values"]]:
        """A code for each word, all values' words end to end, and where each value ends."""
        codes: dict[str, int] = {"": 0}
        run, ends = [], []
        for value in self.values:
            run += [codes.setdefault(word, len(codes)) for word in (*stems(value), "")]
            ends.append(len(run))
        return codes, np.array(run, np.int32), np.array(ends, np.int32)

    def _rows_saying(self, phrase: str) -> Rows:
        codes, run, ends = self._words
        first, *rest = [codes.get(word, -1) for word in stems(phrase)] or [-1]
        if first < 0:
            return np.zeros(len(self.typed), bool)
        starts = np.flatnonzero(run == first)
        for ahead, code in enumerate(rest, start=1):  # a value's closing 0 ends every match
            starts = starts[run[starts + ahead] == code]
        return self._rows_holding(np.searchsorted(ends, starts, side="right"))


def stems(text: str) -> Iterable[str]:
    """The words of a text, such that singular and plural, or `São` and `Sao`, are equal."""
    return map(_stem, re.findall("[a-z0-9]+", text.lower()) if text.isascii() else words(text))


@lru_cache(2**16)
def _stem(word: str) -> str:
    word = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", fold(word))) or word
    if len(word) < 4:
        return word
    singular = re.sub(r"(?<=ch|sh|ss|.x|.o)es?$|(?<![su])s$", "", word)
    return re.sub(r"(?:ie|y)$", "i", singular)
