"""Between acts and wishes: a caller's n-best list is checked, and a reading is written as one."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import reduce
from numbers import Real
from operator import and_
from typing import Any

from dialrl.acts import Act, Bound, Condition, Heard, Item, Value, n_best, parse_act, reading
from dialrl.assistant.columns import Columns, Order, Wish
from dialrl.assistant.reading import Reading, denied, either, values_of
from dialrl.domains import quantities
from dialrl.domains.domain import DONTCARE, NAME, NOT_AVAILABLE
from dialrl.errors import UserError
from dialrl.simulators.pydial.acts import USER_KINDS
from dialrl.text import fold, some, suggestion, tidy, words

Hypothesis = str | Act | Mapping[str, Any] | tuple[str | Act, float]
NBestList = Hypothesis | Iterable[Hypothesis]

_KINDS = [kind.name.lower() for kind in USER_KINDS]
_MOST_COUNTS = 30  # a column with so few different whole numbers counts something, such as rooms
_MOST_ITEMS = 32


class _RangeOf(str):
    """The name of the range that a number fell in. Rows near that number are offered first."""

    number: float


class Hearing:
    """Knows a domain's spelling of each slot and value, and what they want of the cells."""

    def __init__(self, columns: Columns) -> None:
        self.columns, self.domain = columns, columns.domain
        self._values = {
            slot: {fold(value): value for value in (NOT_AVAILABLE, DONTCARE, *values)}
            for slot, values in self.domain.informable.items()
        }

    def check(self, given: NBestList, skip_unknown: bool = False) -> tuple[Heard, ...]:
        """With the domain's own spelling of each slot and value."""
        with reading("The n-best list"):
            listed: Any = [given] if _is_one(given) else list(given)
            heard = n_best([_hypothesis(each) for each in listed] or [Heard(Act("null"))])
        return tuple(Heard(self._known(act, skip_unknown), p) for act, p in heard)

    def _known(self, act: Act, skip_unknown: bool) -> Act:
        if act.kind.lower() not in _KINDS:
            raise UserError(f"There is no act {act.kind!r:.40}. The acts are {', '.join(_KINDS)}.")
        items: list[Item] = []
        for slot, value in act.slots:
            try:
                items.append(self._item(slot, value))
            except UserError:
                if not skip_unknown:
                    raise
        # What is left of inform(food=martian) must not read as a search for anything.
        kind = act.kind.lower() if items or not act.slots else "null"
        # In deny(area!=north, area=north) the second item replaces the first.
        return Act(kind, tuple(items) if kind == "deny" else self._merged(items))

    def _merged(self, items: list[Item]) -> tuple[Item, ...]:
        """The tracker keeps a slot's last item, so its conditions and list items are made one."""
        for slot in {self.columns.real(slot) for slot, _ in items if slot in self.domain.cells}:
            own = [
                (s, v)
                for s, v in items
                if s and v and self.columns.real(s) == slot and v != DONTCARE
            ]
            is_joint = self.columns[slot].kind == "list" or any(
                isinstance(v, Condition) for _, v in own
            )
            if len(own) > 1 and is_joint and slot != NAME:
                wishes = [wish for item in own for wish in self.wishes(item)]
                if not any(wish.otherwise for wish in wishes):
                    items = [item for item in items if item not in own] + [self.item_of_all(wishes)]
        return tuple(items)

    def _item(self, given_slot: str | None, given: object) -> Item:
        value = given if given is None or isinstance(given, Condition) else tidy(str(given))
        if given_slot is None:
            if value == self.domain.entity:  # as simulated users say what they are looking for
                return None, value
            if not isinstance(value, str) or fold(value) != DONTCARE:
                raise UserError(f"Only dontcare can go without a slot, and not {given!r:.60}.")
            return None, DONTCARE
        slot = self._slot(given_slot)
        if value is None or slot not in self.domain.cells:
            return slot, None if isinstance(value, Condition) else value
        if isinstance(value, Condition):
            return self._condition(slot, value)
        searched = self.columns.asked_as.get(slot, slot)
        if known := self._values.get(searched, {}).get(fold(value)):
            return searched, known
        if value == "?" or fold(value) == DONTCARE:  # a simulated user's value for a phone number
            return slot, value.lower()
        if "|" in value and not self.columns[slot].rows_with(value).any():
            return self._condition(slot, Condition.of("=", *value.split("|")))
        return self._by_number(searched, value) or self._unlisted(slot, value)

    def _slot(self, given: str) -> str:
        name = given if given in self.domain.cells else "_".join(words(str(given)))
        titled = (slot for slot, column in self.domain.columns.items() if column.title == given)
        if name in self.domain.cells or name == "type":
            return name
        if slot := next(titled, None):
            return slot
        raise self._unknown(f"slot {given!r:.60}", name, self.domain.requestable)

    def _by_number(self, slot: str, value: str) -> Item | None:
        """`price=80` finds its range. `stars=4.0` finds its value, and `bedrooms=5` stays exact."""
        real = self.columns.real(slot)
        scale, number = self.columns.scales.get(real), self.columns[slot].number(value)
        if scale is None or scale.spans is not None or number is None or slot not in self._values:
            return None
        if slot not in self.domain.ranges:
            equal = (
                each for each in self.domain.informable[slot] if scale.column.number(each) == number
            )
            return (slot, found) if (found := next(equal, None)) else None
        counts = scale.is_whole and len(scale.known) <= _MOST_COUNTS and not scale.column.is_money
        if counts or scale.is_year or scale.is_date:
            return real, Condition(any_of=(value,))
        place = sum(edge <= number for edge in self.domain.ranges[slot].edges)
        name = _RangeOf(self.domain.informable[slot][place])
        name.number = number
        return slot, name

    def _unlisted(self, slot: str, value: str) -> Item:
        """A value that the tracker has no code for is a condition, if the table can have it."""
        column, real = self.columns[slot], self.columns.real(slot)
        if self.columns.asked_as.get(real) in self._values or slot in self._values:
            if fold(value) not in map(fold, column.values):
                listed = self.domain.informable[self.columns.asked_as.get(real, slot)]
                raise self._unknown(f"{slot} {value!r:.60}", value, listed)
            return real, Condition(any_of=(value.lower(),))
        self._condition(slot, Condition(any_of=(value,)))
        return slot, value

    def _condition(self, slot: str, condition: Condition) -> Item:
        column, real = self.columns[slot], self.columns.real(slot)
        scale = self.columns.scales.get(real)
        for bound in filter(None, (condition.low, condition.high)):
            is_dated = not isinstance(bound.limit, Real)
            if not scale or scale.is_levels or (is_dated and not (scale.is_date or scale.is_year)):
                kind = "dates" if is_dated else "numbers"
                raise UserError(
                    tidy(f"The column {column.title} holds no {kind}, so it takes no such bound.")
                )
        searched = self.columns.asked_as.get(real, real)
        known = self._values.get(searched, {})
        for value in (*condition.any_of, *condition.all_of, *condition.none_of):
            is_open = column.kind == "text" or (
                column.kind == "list" and value in condition.none_of
            )
            is_open = is_open or bool(
                scale and scale.spans is None and column.number(value) is not None
            )
            is_open = is_open or bool(scale and scale.is_date and column.days(value))
            if not (is_open or fold(value) in known or column.rows_with(value).any()):
                raise self._unknown(f"{slot} {value!r:.60}", value, self.columns.values(real))
        spelt = {
            part: tuple(
                known.get(fold(value), tidy(value).lower()) for value in getattr(condition, part)
            )
            for part in ("any_of", "all_of", "none_of")
        }
        return real, replace(condition, **spelt)  # type: ignore[arg-type]

    def _unknown(self, what: str, word: str, known: tuple[str, ...]) -> UserError:
        mend = suggestion(word, known[:1000]) or f" It has {some(list(known), 8)}."
        return UserError(tidy(f"{self.domain.name} has no {what}.{mend}"))

    def wishes(self, item: Item, p: float = 1.0) -> list[Wish]:
        """What a checked item wants of the real cells."""
        slot, value = item
        if slot not in self.domain.cells or value in (None, "?", NOT_AVAILABLE):
            return []
        real = self.columns.real(str(slot))
        if value == DONTCARE:
            return [Wish(real, None, p)]
        condition = value if isinstance(value, Condition) else Condition(any_of=(str(value),))
        ranges = self._ranges(real)
        if ranges.keys().isdisjoint((*condition.any_of, *condition.none_of)):
            return [Wish(real, condition, p)]
        each = {
            v: Wish(real, ranges.get(v, Condition(any_of=(v,))), p)
            for v in (*condition.any_of, *condition.none_of)
        }
        wishes = [either([each[v] for v in condition.any_of])] if condition.any_of else []
        wishes += [wish for v in condition.none_of for wish in denied(each[v], self.columns)]
        bounds = Condition(low=condition.low, high=condition.high)
        return wishes + [Wish(real, bounds, p)] * (bounds != Condition())

    def _ranges(self, real: str) -> dict[str, Condition]:
        """The bounds that each range of a column stands for, by its name."""
        slot = self.columns.asked_as.get(real, real)
        if slot not in self.domain.ranges or real not in self.columns.scales:
            return {}
        edges = [self.columns.scales[real].limit(edge) for edge in self.domain.ranges[slot].edges]
        lows, highs = [None, *map(Bound, edges)], [*(Bound(edge, True) for edge in edges), None]
        ends = zip(self.domain.informable[slot], lows, highs, strict=True)
        return {name: Condition(low=low, high=high) for name, low, high in ends}

    def item_of_all(self, wishes: list[Wish]) -> tuple[str, Value]:
        """One item for wishes on one column: a plain value wherever they come to that."""
        real = wishes[0].slot
        slot = self.columns.asked_as.get(real, real)
        if not (conditions := [wish.condition for wish in wishes if wish.condition]):
            return slot, DONTCARE
        if len(conditions) > 1 and self.columns[real].kind in ("list", "text"):
            conditions = [
                replace(each, any_of=(), all_of=each.all_of + each.any_of)
                if len(each.any_of) == 1
                else each
                for each in conditions
            ]
        whole = reduce(and_, conditions)
        if name := next((name for name, ends in self._ranges(real).items() if ends == whole), None):
            return slot, name
        if len(values := values_of(Wish(real, whole))) == 1 and slot not in self.domain.ranges:
            if plain := self._values.get(slot, {}).get(fold(values[0])):
                return slot, plain
            if item := self._by_number(slot, values[0]):
                return item  # type: ignore[return-value]
        return real, whole

    def n_best_of(self, reading: Reading) -> tuple[Heard, ...]:
        """A line as acts. A doubt about a column, or an "or" between columns, makes rivals."""
        if reading.kind in (None, "restart"):
            return ()
        kind, names = str(reading.kind), self.domain.cells[NAME]
        wishes, requested = [*reading.wishes, *reading.checks], list(reading.requested)
        wishes += [
            Wish(wish.slot, None)
            for wish in reading.withdrawn
            if self.columns[wish.slot].kind != "list"
        ]
        if reading.checks and all(wish.slot in self.columns.flags for wish in reading.checks):
            kind, wishes = "request", reading.wishes
            requested += [wish.slot for wish in reading.checks]
        plain = [wish for wish in wishes if not wish.otherwise and not wish.is_leaning]
        slots = dict.fromkeys(wish.slot for wish in plain)
        items: list[Item] = [(NAME, names[row].lower()) for row in reading.named[:1]]
        items += [self.item_of_all([wish for wish in plain if wish.slot == slot]) for slot in slots]
        items += [(slot, None) for slot in requested if kind == "request"]
        readings = [(tuple(items), math.prod(wish.p for wish in plain))]
        rivals = [wish.options for wish in wishes if wish.otherwise] + [
            each.wishes for each in reading.doubts
        ]
        for options in rivals[:2]:
            readings = [
                ((*said, self.item_of_all([wish])), p / len(options))
                for said, p in readings
                for wish in options[:8]
            ]
        return tuple(
            Heard(Act(kind, said[:_MOST_ITEMS]), math.floor(p * 1e4) / 1e4) for said, p in readings
        )

    def reading_of(self, heard: Heard) -> Reading:
        """A checked act, as if it had been typed in words."""
        (kind, items, _), result = heard.act, Reading(heard.act.kind)
        for at, (slot, value) in enumerate(items):
            wishes = self.wishes((slot, value), heard.p)
            if slot in self.domain.cells and value is None:
                result.requested += [self.columns.real(str(slot))] * (kind == "request")
            elif slot == NAME and isinstance(value, str) and value != DONTCARE and kind != "deny":
                result.named += self.columns[NAME].rows_with(value).nonzero()[0].tolist()
            elif kind == "confirm":
                result.checks += [wish for wish in wishes if wish.condition]
            elif kind == "deny" and slot not in dict(items[:at]):
                result.wishes += [each for wish in wishes for each in denied(wish, self.columns)]
            else:
                result.wishes += wishes
        result.orders = self.orders(heard.act)
        return result

    def orders(self, act: Act) -> list[Order]:
        return [
            Order(self.columns.real(str(slot)), quantities.rounded(value.number), firm=False)
            for slot, value in act.slots
            if isinstance(value, _RangeOf) and act.kind != "confirm"
        ]


def _is_one(given: Any) -> bool:
    is_pair = isinstance(given, tuple) and len(given) == 2 and isinstance(given[1], Real)
    return is_pair or isinstance(given, str | Act | Mapping)


def _hypothesis(given: Any) -> Heard:
    if isinstance(given, Mapping):
        if unknown := given.keys() - {"act", "slots", "p"}:
            raise ValueError(f"an act has the fields act, slots and p, and not {min(unknown)}")
        slots = given.get("slots", ())
        pairs = slots.items() if isinstance(slots, Mapping) else slots
        given = (Act(given["act"], tuple(pairs)), given.get("p", 1.0))
    act, confidence = (given, 1.0) if isinstance(given, str | Act) else given
    act = parse_act(act) if isinstance(act, str) else act
    items = tuple(
        (s, Condition.from_plain(v) if isinstance(v, Mapping) else v) for s, v in act.slots
    )
    return Heard(Act(str(act.kind), items), float(confidence))
