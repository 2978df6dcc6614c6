"""All that one user wants so far, and the rows that it leaves, best first."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np
from jaxtyping import Int

from dialrl.acts import Bound, Condition
from dialrl.assistant.columns import Columns, Order, Wish
from dialrl.assistant.reading import Reading, either, values_of
from dialrl.domains.column import Rows
from dialrl.domains.domain import NAME

_TIE_BREAK = 1e-5  # the weight of an order beside the one before it


class Search:
    """It never changes. A line gives a new one."""

    def __init__(
        self, columns: Columns, wishes: tuple[Wish, ...] = (), orders: tuple[Order, ...] = ()
    ) -> None:
        self.columns, self.wishes, self.orders = columns, wishes, orders

    @cached_property
    def firm(self) -> list[Wish]:
        return [wish for wish in self.wishes if wish.condition and not wish.soft]

    @cached_property
    def applied(self) -> list[Wish]:
        """The firm wishes, and each soft one that some row meets with them."""
        applied = list(self.firm)
        for wish in self.wishes:
            if (
                wish.soft
                and not wish.is_leaning
                and self.columns.rows_of_all([*applied, wish]).any()
            ):
                applied.append(wish)
        return applied

    @cached_property
    def rows(self) -> Rows:
        return self.columns.rows_of_all(self.applied)

    @cached_property
    def count(self) -> int:
        return int(np.count_nonzero(self.rows))

    def says_of(self, slot: str) -> list[Wish]:
        return [wish for wish in self.wishes if wish.slot == slot and not wish.otherwise]

    def is_settled(self, slot: str) -> bool:
        """Whether the user has said something of a column. "A hotel" says nothing of its kind."""
        wishes = (wish for wish in self.wishes if not wish.is_leaning)
        spoken = [option.slot for wish in wishes for option in wish.options]
        return slot in (*spoken, *(order.slot for order in self.orders))

    def best(self, count: int, without: list[int] | None = None) -> list[int]:
        """The first rows that fit. Among equals, the table's own order holds."""
        fits = self.rows.copy()
        fits[without or []] = False
        rows: Int[np.ndarray, "fits"] = np.flatnonzero(fits)
        leanings = [wish for wish in self.wishes if wish.is_leaning]
        if not (self.orders or leanings) or not len(rows):
            return rows[:count].tolist()
        score, weight = np.zeros(len(rows)), 1.0
        for order in sorted(self.orders, key=lambda order: not order.firm):
            score += weight * self.columns.scales[order.slot].distances(order.target)[rows]
            weight *= _TIE_BREAK if order.firm else 1
        score += weight * _TIE_BREAK * ~self.columns.rows_of_all(leanings)[rows]
        if count < len(rows):
            near = score <= np.partition(score, count - 1)[count - 1]
            rows, score = rows[near], score[near]
        return rows[np.argsort(score, kind="stable")[:count]].tolist()

    def to_relax(self) -> tuple[Wish, Rows] | None:
        """Where nothing fits: a wish without which something does, and those rows.

        What the user refused comes last, since it may be an allergy. Then the latest comes first.
        """

        def reluctance(wish: Wish) -> tuple[bool, bool]:
            return bool(self.columns.rows(wish).any()), bool(
                wish.condition and wish.condition.none_of
            )

        latest_first = self.firm[::-1]
        for wish in sorted(latest_first, key=reluctance):
            rows = self.columns.rows_of_all([other for other in self.firm if other is not wish])
            if rows.any():
                return wish, rows
        return None

    def after(self, reading: Reading) -> tuple["Search", list[Wish]]:
        """The search once a line has been taken in, and the list items that had to make way."""
        old: list[Wish | None] = list(self.wishes)
        new = list(reading.wishes)
        for wish in reading.withdrawn:
            old = [each and _without(each, wish) for each in old]
            if not any(each and each.slot == wish.slot for each in (*old, *new)):
                new.append(Wish(wish.slot, None))
        for at, wish in enumerate(new):
            # "Or blue" and "blue too" widen a wish, but "also drama" adds to a list.
            is_list = self.columns[wish.slot].kind in ("list", "text")
            if values_of(wish) and (reading.has("widens") or (reading.has("also") and not is_list)):
                wider = [w for w in self.says_of(wish.slot) if values_of(w) and not w.soft]
                new[at], old = either([*wider, wish]), [each for each in old if each not in wider]
            old = [each and self._left_of(each, wish, reading.has("instead")) for each in old]
        kept = [each for each in old if each]
        wanted = {wish.slot for wish in new if wish.condition}
        new = [wish for wish in new if wish.condition or wish.slot not in wanted]

        # "A drama" after "a comedy" wants both if some row has both, and otherwise the later.
        dropped = [
            w for w in kept if values_of(w) and any(values_of(n) and n.slot == w.slot for n in new)
        ]
        if dropped and not reading.has("also", "and"):
            fewer = [wish for wish in kept if wish not in dropped]
            fits = [
                self.columns.rows_of_all([w for w in (*each, *new) if not w.soft]).any()
                for each in (kept, fewer)
            ]
            kept, dropped = (fewer, dropped) if fits == [False, True] else (kept, [])
        else:
            dropped = []

        changed = {each.slot for each in reading.orders} | {w.slot for w in new if not w.condition}
        softened = {wish.slot for wish in new}
        is_firm = any(order.firm for order in reading.orders)
        orders = [
            order
            for order in self.orders
            if order.slot not in changed and not (is_firm if order.firm else order.slot in softened)
        ]
        sorted_by = {order.slot for order in reading.orders if order.firm}
        kept = [wish for wish in kept if not (wish.soft and wish.slot in sorted_by)]
        wishes = tuple(dict.fromkeys((*kept, *new)))
        return Search(self.columns, wishes, (*reading.orders, *orders)), dropped

    def _left_of(self, old: Wish, new: Wish, replaces: bool) -> Wish | None:
        """What remains of an earlier wish, once there is a new one."""
        if not any(option.slot == new.slot for option in old.options):
            return old
        was, now = old.condition, new.condition
        if was is None or now is None or old.soft:
            return None
        if new.soft:
            return old
        column = self.columns[new.slot]
        if column.kind in ("list", "text") or new.slot == NAME:
            is_replaced = replaces and values_of(old) and values_of(new)
            return None if is_replaced else _without(old, new, opposite_only=True)
        if was.none_of and (now.none_of or not self.columns.rows(new).any()):
            return old
        if not ((self.columns.rows(old) & self.columns.rows(new)).any() or _leave_room(was, now)):
            return None
        if was.none_of or now.none_of or any(option.slot != new.slot for option in old.options):
            return old
        if old.otherwise or new.otherwise or was.any_of or now.any_of:
            are_words = not any(value in column.counts for value in (*was.any_of, *now.any_of)[:1])
            return old if are_words and column.kind == "words" and not replaces else None
        left = replace(was, low=None if now.low else was.low, high=None if now.high else was.high)
        return old._replace(condition=left) if left != Condition() else None

    def beyond(self, slot: str, way: int, row: int) -> Wish | None:
        """The wish for more or less than a row has, unless its cell is missing."""
        scale = self.columns.scales[slot]
        if math.isnan(number := scale.numbers[row]):
            return None
        bound = Bound(scale.limit(number), strict=True)
        return Wish(slot, scale.between(bound if way > 0 else None, bound if way < 0 else None))

    def without(self, wishes: list[Wish]) -> "Search":
        kept = tuple(wish for wish in self.wishes if wish not in wishes)
        return Search(self.columns, kept, self.orders)


def _leave_room(was: Condition, now: Condition) -> bool:
    """Whether two bounds make an interval, as "over 200" and "under 210" do."""
    if not ((was.low and now.high and not now.low) or (was.high and now.low and not now.high)):
        return False
    low, high = now.low or was.low, now.high or was.high
    return bool(low and high and low.limit < high.limit)  # type: ignore[operator]


def _without(old: Wish, new: Wish, opposite_only: bool = False) -> Wish | None:
    """An earlier wish, less the values that a new one speaks of."""
    was, now = old.condition, new.condition
    if not (was and now) or all(option.slot != new.slot for option in old.options):
        return old
    wanted, refused = {*now.any_of, *now.all_of}, {*now.none_of}
    unwanted = refused if opposite_only else wanted | refused
    if old.otherwise or not (wanted or refused or opposite_only):
        return old if opposite_only and not unwanted & {*was.any_of} else None
    left = replace(
        was,
        any_of=tuple(value for value in was.any_of if value not in unwanted),
        all_of=tuple(value for value in was.all_of if value not in unwanted),
        none_of=tuple(value for value in was.none_of if value not in wanted),
    )
    return old._replace(condition=left) if left != Condition() else None
