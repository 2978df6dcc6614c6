"""A table of things, and what may be said about them."""

import hashlib
import json
import math
import re
from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, NamedTuple, Self, get_args

import numpy as np
from jaxtyping import Bool, Int

from dialrl.acts import Condition, reading
from dialrl.domains.column import SEPARATORS, Column, Kind, Reading, Rows
from dialrl.domains.readings import Habits, judge
from dialrl.errors import UserError
from dialrl.text import tidy

NAME = "name"
DONTCARE = "dontcare"
NOT_AVAILABLE = "not available"

MAX_ROWS = 50_000
MAX_COLUMNS = 100
MAX_SEARCH_SLOTS = 30
MAX_VALUES = 1_000  # of one search slot
MAX_MEGABYTES = 200  # of a table's file; of a workbook, once unpacked

Goals = Literal["pydial", "rows", "wishes"]

_MOST_LISTED = 20_000_000  # PyDial's goals are found by grouping the rows by every three slots
_OBEYED = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]")


def refuse_over(limit: int, count: float, what: str, where: object, mend: str) -> None:
    if count > limit:
        raise UserError(f"{where} has more than {limit:,} {what}, which is the limit. {mend}")


def harmless(text: str) -> str:
    """The text as it is, unless it holds something that a terminal would obey."""
    return text if text.isprintable() or not _OBEYED.search(text) else tidy(text)


class Ranges(NamedTuple):
    """How the values of a search slot divide a column of numbers or dates."""

    column: str  # the slot that holds the exact numbers
    edges: tuple[float, ...]  # where each value after the first begins


class Source(NamedTuple):
    """The column of a user's table that a slot was made from."""

    slot: str
    title: str
    reading: Reading
    typed: tuple[str, ...] = ()  # left out where the slot's cells are as they were typed


@dataclass(frozen=True, eq=False)
class Domain:
    """Slots and values are lower case. Cells keep their own spelling, for showing to people."""

    name: str
    entity: str  # what a row is, such as "restaurant"
    requestable: tuple[str, ...]  # in file order; holds every informable slot
    informable: dict[str, tuple[str, ...]]  # values in file order, without dontcare; holds `name`
    search_slots: tuple[str, ...]  # in alphabetical order
    cells: dict[str, tuple[str, ...]]  # a column for each requestable slot
    goals: Goals = "pydial"  # how users' constraints are drawn
    labels: dict[str, str] = field(default_factory=dict)  # what people call a slot, if it differs
    ranges: dict[str, Ranges] = field(default_factory=dict)
    synonyms: dict[str, dict[str, str]] = field(default_factory=dict)  # slot, then phrase, to value
    sources: tuple[Source, ...] = ()  # none from a rules file, or in a checkpoint of format 1

    @property
    def rows(self) -> int:
        return len(self.cells[NAME])

    def label(self, slot: str) -> str:
        return self.labels.get(slot, slot.replace("_", " "))

    @cached_property
    def columns(self) -> dict[str, Column]:
        """Every real column, in the table's order. That of `name` holds the rows' full names."""
        columns = {NAME: Column(NAME, self.cells[NAME], Reading())}
        for slot, title, read, typed in self.sources:
            if slot == NAME:
                columns[NAME].title = title
            else:
                columns[slot] = Column(title, typed or self._as_typed(slot), read)
        for slot in self.requestable:
            if slot not in columns and slot not in self.ranges:
                columns[slot] = self._judged(slot)
        return columns

    def column(self, slot: str) -> Column:
        """A slot's column. For a slot of ranges, that of its exact numbers."""
        return self.columns[self.ranges[slot].column if slot in self.ranges else slot]

    def _as_typed(self, slot: str) -> tuple[str, ...]:
        return tuple("" if cell == NOT_AVAILABLE else cell for cell in self.cells[slot])

    def _judged(self, slot: str) -> Column:
        """A column that came without a reading."""
        title, typed = self.label(slot), self._as_typed(slot)
        found = judge(title, typed, Habits(decimal=None))
        read = found.reading
        if slot in self.informable:  # a listed value stays a value, even `-` or `-1`
            read = read._replace(missing=(), kind="words" if read.kind == "text" else read.kind)
        if found.doubt and read.kind == "date":
            read = read._replace(kind="words")
        column = Column(title, typed, read)
        for ranged, (exact, edges) in self.ranges.items():
            if exact == slot and found.doubt:  # its ranges show which decimal mark was meant
                codes = self.codes(ranged)
                if (np.searchsorted(edges, column.numbers, "right") != codes)[codes >= 0].any():
                    return Column(title, typed, read._replace(decimal="comma"))
        return column

    def row(self, row: int) -> dict[str, str]:
        """A row's cells as they were typed, by their columns' titles."""
        if not self.sources:
            return {column.title: column.typed[row] for column in self.columns.values()}
        cells = {s.title: (s.typed or self.cells[s.slot])[row] for s in self.sources}
        retyped = {source.title for source in self.sources if source.typed}
        return {t: "" if c == NOT_AVAILABLE and t not in retyped else c for t, c in cells.items()}

    def meeting(self, slot: str, wish: str | Condition) -> Rows:
        """The rows whose real cell meets a condition, or has a value, which may name a range."""
        if isinstance(wish, Condition):
            return self.column(slot).meeting(wish)
        if slot in self.ranges and wish in self.informable[slot]:
            return self.codes(slot) == self.informable[slot].index(wish)
        return self.column(slot).rows_with(wish)

    def codes(self, slot: str) -> Int[np.ndarray, "rows"]:
        """Each row's index into an informable slot's values; -1 where its cell is none of them.

        A list has several values. This gives the first of them, and `members` gives them all.
        """
        if slot not in self._codes:
            index = {value: code for code, value in enumerate(self.informable[slot])}
            if self._is_list(slot):
                first = {
                    cell: next((index[i] for i in map(str.lower, items) if i in index), -1)
                    for cell, items in self.columns[slot].spellings.items()
                }
                codes = [first.get(cell, -1) for cell in self.columns[slot].typed]
            else:
                codes = [index.get(cell.lower(), -1) for cell in self.cells[slot]]
            self._codes[slot] = np.array(codes, np.int32)
            self._codes[slot].flags.writeable = False
        return self._codes[slot]

    @cached_property
    def _codes(self) -> dict[str, Int[np.ndarray, "rows"]]:
        return {}

    def members(self, slot: str) -> Bool[np.ndarray, "values rows"]:
        """The rows that have each value of an informable slot."""
        if self._is_list(slot):
            return np.stack([self.columns[slot].rows_with(each) for each in self.informable[slot]])
        return self.codes(slot) == np.arange(len(self.informable[slot]))[:, None]

    def _is_list(self, slot: str) -> bool:
        return any(each.slot == slot and each.reading.kind == "list" for each in self.sources)

    def to_plain(self) -> dict[str, Any]:
        """Only dicts, lists, strings and numbers."""
        return json.loads(json.dumps(self._fields()))

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        """What `to_plain` gave. It may come from anyone, so all of it is checked."""
        with reading("The stored domain is damaged"):
            domain = cls(
                name=_text(plain["name"]),
                entity=_text(plain["entity"]),
                requestable=_texts(plain["requestable"]),
                informable={_text(s): _texts(plain["informable"][s]) for s in plain["slot_order"]},
                search_slots=_texts(plain["search_slots"]),
                cells={_text(slot): _texts(plain["cells"][slot]) for slot in plain["requestable"]},
                goals=plain["goals"],
                labels=_phrases(plain["labels"]),
                ranges={
                    slot: Ranges(_text(column), tuple(edges))
                    for slot, (column, edges) in plain["ranges"].items()
                },
                synonyms={slot: _phrases(each) for slot, each in plain["synonyms"].items()},
                sources=tuple(map(_source, plain.get("sources", ()))),
            )
            domain.check()
        return domain

    def check(self) -> None:
        """Raises ValueError unless its parts agree with each other, and keep within the limits."""
        slots, search = set(self.requestable), self.search_slots
        real, sourced = slots - self.ranges.keys(), [source.slot for source in self.sources]
        _require(self.goals in get_args(Goals), "its kind of goals is unknown")
        _require(NAME in self.informable and NAME in real, "its rows have no names")
        _require(len(slots) == len(self.requestable) <= 2 * MAX_COLUMNS + 1, "it has odd slots")
        _require(0 < len(set(search)) == len(search) <= MAX_SEARCH_SLOTS, "it has odd search slots")
        _require(
            {*search, *self.ranges} <= self.informable.keys() - {NAME}
            and {*self.informable, *self.labels, *self.synonyms} <= slots
            and len(real & {*sourced}) == len(sourced),
            "it speaks of a slot that it lacks",
        )
        lengths = {*map(len, self.cells.values()), *(len(s.typed) for s in self.sources if s.typed)}
        _require(lengths == {self.rows}, "its columns differ in length")
        _require(0 < self.rows <= MAX_ROWS, "it has no rows, or too many")
        listed = math.comb(len(search), 3) * self.rows * (self.goals == "pydial")
        _require(listed <= _MOST_LISTED, "it has too many rows for so many search slots")
        for slot, values in self.informable.items():
            most = 2 * MAX_ROWS if slot == NAME else MAX_VALUES
            _require(0 < len(set(values)) == len(values) <= most, f"{slot} has odd values")
        _require(bool((self.codes(NAME) >= 0).all()), "a row's name is not listed")
        for slot, (column, edges) in self.ranges.items():
            rising = all(map(math.isfinite, edges)) and all(a < b for a, b in pairwise(edges))
            fits = column in real and 1 < len(edges) + 1 == len(self.informable[slot])
            _require(rising and fits, f"{slot} has odd ranges")

    def _fields(self) -> dict[str, Any]:
        # Stores may sort a dict's keys, and the order of slots fixes the layout of the belief.
        named = {each.name: getattr(self, each.name) for each in fields(self)}
        if not self.sources:  # so that benchmarks and stored domains keep their digests
            del named["sources"]
        return {**named, "slot_order": list(self.informable)}

    @cached_property
    def digest(self) -> str:
        """A hash of all that a dialogue depends on, which leaves out how chat words things."""
        content = self._fields() | dict.fromkeys(("name", "entity", "labels", "synonyms"))
        if self.sources:
            content["sources"] = sorted((source.slot, source.reading) for source in self.sources)
        return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]

    def __hash__(self) -> int:
        return hash(self.digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Domain) and self.digest == other.digest


def _require(holds: bool, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def _text(value: Any) -> str:
    _require(isinstance(value, str), "it has something else where text belongs")
    return harmless(value)


def _texts(values: Any) -> tuple[str, ...]:
    _require(isinstance(values, list | tuple), "it has something else where a list belongs")
    return tuple(values) if "".join(values).isprintable() else tuple(map(harmless, values))


def _phrases(mapping: Any) -> dict[str, str]:
    return dict(zip(_texts(list(mapping)), _texts(list(mapping.values())), strict=True))


def _source(plain: Any) -> Source:
    slot, title, (kind, missing, unit, bare, decimal, day_first, separator), typed = plain
    known = kind in get_args(Kind) and decimal in ("point", "comma") and separator in SEPARATORS
    _require(known and {type(bare), type(day_first)} == {bool}, "a column's reading is unknown")
    read = Reading(kind, _texts(missing), _text(unit), bare, decimal, day_first, separator)
    return Source(_text(slot), _text(title), read, _texts(typed))
