"""A domain's columns as wishes see them: what each records, its scale, and the rows that fit."""

import re
from datetime import date
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from dialrl.acts import Bound, Condition, Limit
from dialrl.assistant import english
from dialrl.assistant.amounts import Number, numbers_in
from dialrl.assistant.concepts import CONCEPTS
from dialrl.domains import quantities
from dialrl.domains.column import Column, Rows
from dialrl.domains.domain import NAME, Domain

AMONG_WORDS = "*"  # after a value, makes it match wherever its words occur, as in `colour=blue*`

_MOST_CATEGORIES = 30
_MOST_WORDED_NUMBERS = 2_000  # different cells such as "256GB SSD" that are read for their numbers
_NONE = re.compile("^(non.?stop|direct|studio|ground)$", re.IGNORECASE)
_OPENING = re.compile(r"[$£€₹¥]? ?\d|(zero|one|two|three|four|five|six)(?![^\W_])", re.IGNORECASE)
_SHORT = {"yr": "year", "y": "year", "mo": "month", "amt": "amount", "qty": "quantity"}
_LABELS = {
    "addr": "address",
    "phone": "phone number",
    "pricerange": "price range",
    "openhours": "opening hours",
    "goodformeal": "meal",
    "batteryrating": "battery rating",
    "driverange": "drive range",
    "weightrange": "weight range",
    "processorclass": "processor class",
    "sysmemory": "memory",
    "isforbusinesscomputing": "business computing",
}


class Wish(NamedTuple):
    """What the user wants of one column."""

    slot: str
    condition: Condition | None  # None if the user does not mind
    p: float = 1.0
    otherwise: "Wish | None" = None  # a row may meet this one instead
    soft: bool = False  # as "cheap" is: it counts only while some row meets it

    @property
    def is_leaning(self) -> bool:
        """A soft wish for a value, as "a hotel" is among hotels and hostels. It breaks ties."""
        return self.soft and bool(self.condition and self.condition.any_of)

    @property
    def options(self) -> list["Wish"]:
        return [self._replace(otherwise=None), *(self.otherwise.options if self.otherwise else ())]


class Order(NamedTuple):
    """Rows whose number is nearest to `target` come first. The cheapest are nearest to -inf."""

    slot: str
    target: float
    firm: bool = True  # as "cheapest" is, and "cheap" is not


class Scale:
    """The numbers of a column: its own, those within cells such as `256GB SSD`, or its levels."""

    def __init__(
        self, column: Column, spans: dict[str, tuple[float, float]] | None = None, unit: str = ""
    ) -> None:
        self.column, self.spans = column, spans
        self.unit = column.unit if spans is None else unit
        self.numbers = self.tops = column.numbers
        if spans is not None:
            ends = np.array([spans.get(cell.lower(), (np.nan, np.nan)) for cell in column.typed])
            self.numbers, self.tops = ends.T
        self.known = np.unique(self.numbers[~np.isnan(self.numbers)])
        self.low, self.high = map(float, self.known[[0, -1]]) if len(self.known) else (0.0, 0.0)
        self.is_date, self.is_levels = column.kind == "date", self.unit == "level"
        self.is_whole = not (self.known % 1).any()
        # A few odd cells do not stop a column from being years.
        years = self.numbers[
            (self.numbers >= 1000) & (self.numbers <= 2100) & (self.numbers % 1 == 0)
        ]
        is_mostly = len(years) > 0.9 * np.count_nonzero(~np.isnan(self.numbers))
        is_titled = re.search("year|releas|publi|found|built|vintage", column.title.lower())
        is_modern = is_mostly and (is_titled or (np.median(years) >= 1900 and years.min() > 1700))
        self.is_year = bool(is_modern and self.unit in ("", "year") and not column.is_money)
        if self.is_year:
            self.low, self.high = float(years.min()), float(years.max())

    def is_plausible(self, number: float, slack: float = 1.5) -> bool:
        """Whether someone might state this number of this column."""
        if self.is_year or self.is_date:
            year = 365 if self.is_date else 1
            return self.low - 100 * year <= number <= self.high + 50 * year
        return self.low - abs(self.low) * (1 - 1 / slack**2) <= number <= self.high * slack + 1

    def limit(self, number: float) -> Limit:
        return quantities.date_of(number) if self.is_date else float(number)

    def number(self, limit: Limit) -> float:
        if isinstance(limit, date):
            return quantities.day_number(limit) if self.is_date else limit.year
        return 365.25 * (limit - 1970) if self.is_date else limit

    def show(self, number: float) -> str:
        if self.unit == "clock":
            return f"{int(number) // 60:02}:{int(number) % 60:02}"
        if self.spans is None:
            return self.column.show(number)
        spelt = quantities.spell(number)
        return self.unit + spelt if self.unit in "$£€₹¥" else f"{spelt} {self.unit}"

    def between(self, low: Bound | None, high: Bound | None) -> Condition:
        """The condition for these bounds. Levels have no numbers to show, so it lists them."""
        if not self.is_levels or self.spans is None:
            return Condition(low=low, high=high)
        steps = np.array([step for step, _ in self.spans.values()])
        kept = _within(steps, steps, low, high)
        levels = tuple(level for level, keep in zip(self.spans, kept, strict=True) if keep)
        return Condition(any_of=levels) if levels else Condition(none_of=tuple(self.spans))

    def distances(self, target: float) -> Float[np.ndarray, "rows"]:
        """How far each row is from a target, from 0 to 1. A row without a number gets 2."""
        if np.isinf(target):
            far = self._ranks if target < 0 else 1 - self._ranks
        else:
            far = abs(self.numbers - target) / (abs(self.known - target).max(initial=0) or 1)
        return np.where(np.isnan(self.numbers), 2, far)

    @cached_property
    def _ranks(self) -> Float[np.ndarray, "rows"]:
        return np.searchsorted(self.known, self.numbers) / max(len(self.known), 1)

    @cached_property
    def usual(self) -> list[float]:
        """The span that holds all but the most extreme numbers."""
        return np.nanquantile(self.numbers, [0.05, 0.99]).tolist()

    @cached_property
    def thirds(self) -> list[float]:
        return np.nanquantile(self.numbers, [1 / 3, 1 / 2, 2 / 3], method="nearest").tolist()


class Columns:
    """It holds nothing of any dialogue, so dialogues and threads share it."""

    def __init__(self, domain: Domain) -> None:
        self.domain = domain
        self._titles = {
            slot: _spelt_out(column.title)
            for slot, column in domain.columns.items()
            if slot != NAME
        }
        scales = {slot: _scale_of(domain.columns[slot]) for slot in self._titles}
        self.scales = {slot: scale for slot, scale in scales.items() if scale and len(scale.known)}
        self.asked_as = {self.real(slot): slot for slot in domain.search_slots}
        self.concepts = {name: self._ranked(name) for name in CONCEPTS}
        self.flags = {slot: pair for slot in self._titles if (pair := self._yes_and_no(slot))}
        self._labels = {slot: _label_of(column) for slot, column in domain.columns.items()}
        self._labels[NAME] = "title" if "title" in self[NAME].title.lower() else NAME
        self._meeting = lru_cache(256)(self._rows_meeting)

    def __getitem__(self, slot: str) -> Column:
        return self.domain.column(slot)

    def real(self, slot: str) -> str:
        """The slot of the exact numbers, for a slot of ranges."""
        return self.domain.ranges[slot].column if slot in self.domain.ranges else slot

    def label(self, slot: str) -> str:
        """What a sentence calls a column: `runtime` for `Runtime (Minutes)`."""
        return self._labels[self.real(slot)]

    def values(self, slot: str) -> tuple[str, ...]:
        """A rules file may list values that no row has."""
        listed = () if slot in self.domain.ranges else self.domain.informable.get(slot, ())
        return tuple(dict.fromkeys((*self[slot].values, *listed)))

    def title(self, slot: str) -> str:
        """In lower case, with one space between its words."""
        return self._titles.get(slot, NAME)

    def is_varied(self, slot: str) -> bool:
        """Whether a column has so many values that some are kinds of others, as `Deep Blue` is."""
        return self[slot].kind in ("words", "list") and len(self[slot].values) > _MOST_CATEGORIES

    def of_concept(self, concept: str) -> str | None:
        return next(iter(self.concepts[concept]), None)

    def is_concept(self, slot: str, *concepts: str) -> bool:
        return any(slot in self.concepts[concept] for concept in concepts)

    def best_way(self, slot: str) -> int:
        """1 if more is better, and -1 if less is."""
        ways = (CONCEPTS[name].best for name, slots in self.concepts.items() if slot in slots)
        return -1 if re.search(r"\brank", self._titles[slot]) else next(ways, 1)

    def rows(self, wish: Wish) -> Rows:
        rows = self._meeting(wish.slot, wish.condition)
        return rows | self.rows(wish.otherwise) if wish.otherwise else rows

    def rows_of_all(self, wishes: list[Wish]) -> Rows:
        return np.logical_and.reduce([self._meeting(NAME, None), *map(self.rows, wishes)])

    def _rows_meeting(self, slot: str, condition: Condition | None) -> Rows:
        if condition is None:
            return np.ones(self.domain.rows, bool)
        scale = self.scales.get(slot)
        if scale is None or scale.spans is None or not (condition.low or condition.high):
            return self[slot].meeting(condition)
        worded = Condition(condition.any_of, condition.all_of, condition.none_of)
        inside = _within(scale.numbers, scale.tops, condition.low, condition.high)
        return self[slot].meeting(worded) & inside

    def _ranked(self, name: str) -> dict[str, int]:
        """The columns that record a concept, each with the place of the pattern that it fits."""
        concept, ranks = CONCEPTS[name], dict[str, int]()
        for rank, pattern in enumerate(english.listed(concept.titles)):
            for slot, title in self._titles.items():
                scale = self.scales.get(slot)
                is_time = bool(scale and (scale.is_date or scale.is_year))
                if concept.is_measure:
                    suits = scale is not None and is_time == (name == "time")
                else:
                    suits = (
                        name not in ("place", "certificate") or not scale or scale.spans is not None
                    )
                whole = pattern if name == "time" else rf"(?<!\w)(?:{pattern})(?!\w)"
                if suits and re.search(whole, title):
                    ranks.setdefault(slot, rank)
        for slot, scale in self.scales.items():
            is_money = scale.column.is_money and not re.search("sal|reven|wage", self._titles[slot])
            if (name == "price" and is_money) or (name == "time" and scale.is_date):
                ranks.setdefault(slot, 9)
        return dict(sorted(ranks.items(), key=lambda each: (each[1], each[0] not in self.asked_as)))

    def _yes_and_no(self, slot: str) -> tuple[str, str] | None:
        """The two values of a column that answers a plain question, such as `not furnished`."""
        column = self[slot]
        if column.kind == "yesno":
            return "yes", "no"
        if column.kind == "words" and len(column.cells) <= 6 and len(column.values) == 2:
            for yes, no in (column.values, column.values[::-1]):
                if re.fullmatch(rf"(not?|non|un)[ -]?{re.escape(yes)}", no):
                    return yes, no
        return None


def _spelt_out(title: str) -> str:
    """`yr_built` is the year built. A title that is only `y` is no year."""
    words = quantities.title_words(title)
    return " ".join(_SHORT.get(word, word) if len(title) > 1 else word for word in words)


def _label_of(column: Column) -> str:
    bare = re.sub(r"\s*[(\[][^()\[\]]*[)\]]", "", column.title) if column.unit else column.title
    words = quantities.title_words(bare) or [column.title.lower()]
    if len(words) > 1 and column.unit and quantities.unit_of(words[-1]) == column.unit:
        words = words[: -2 if words[-2] == "in" and len(words) > 2 else -1]
    title = _LABELS.get(column.title.lower(), " ".join(words))
    is_counted = column.kind == "number" and title.startswith(("num ", "no of ", "number of "))
    return core_of(title) if column.kind == "yesno" or is_counted else title


def core_of(title: str) -> str:
    """What people would say of `hasparking`, `dogs allowed` or `pricerange`."""
    start = r"^(has ?|is ?for ?|is |accepts |total |(allowed|good) ?for ?|(num|number|no|n)( of)? )"
    return re.sub(rf"{start}| ?(allowed|range|count|available)$", "", title).strip() or title


def _within(
    lows: Float[np.ndarray, "n"],
    highs: Float[np.ndarray, "n"],
    low: Bound | None,
    high: Bound | None,
) -> Rows:
    kept = ~np.isnan(lows)
    if low:
        kept &= lows > low.limit if low.strict else lows >= low.limit
    if high:
        kept &= highs < high.limit if high.strict else highs <= high.limit
    return kept


def _scale_of(column: Column) -> Scale | None:
    if column.kind in ("number", "date"):
        return Scale(column)
    if column.kind not in ("words", "text") or len(column.cells) > _MOST_WORDED_NUMBERS:
        return None
    cells = {cell.lower(): cell for cell in column.cells}
    for levels in english.LEVELS:
        steps = {cell: (at, at) for at, step in enumerate(levels) for cell in step if cell in cells}
        if len(steps) > 1 and len(steps) >= len(cells) - 1:
            return Scale(column, dict(steps), "level")
    cells = {key: re.sub(_NONE, "0", cell) for key, cell in cells.items()}
    opening = {key: cell for key, cell in cells.items() if re.match(_OPENING, cell)}
    if len(opening) < 0.8 * len(cells) or re.search(
        "addr|street|phone|code|zip", column.title, re.I
    ):
        return None
    read = {key: span for key, cell in opening.items() if (span := _span_of(cell))}
    units = [unit for *_, unit in read.values()]
    unit = max(sorted(set(units)), key=units.count, default="")
    spans = {
        key: (low, high)
        for key, (first, last, own) in read.items()
        if (low := quantities.convert(first, own, unit)) is not None
        and (high := quantities.convert(last, own, unit)) is not None
    }
    return Scale(column, spans, unit) if len(set(spans.values())) > 1 else None


def _span_of(cell: str) -> tuple[float, float, str] | None:
    """The number that a cell opens with, or both ends of a span such as `$53K-$91K`."""
    numbers: list[Number] = numbers_in(cell[:60])
    if not numbers or numbers[0].days:
        return None
    first, last = numbers[0], numbers[0]
    if len(numbers) > 1 and cell[first.stop : numbers[1].start].strip() in ("-", "\u2013", "to"):
        first, last = first.sharing(numbers[1]), numbers[1]
    return first.value, last.value, first.unit
