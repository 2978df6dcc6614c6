"""What a line was understood to say, and the logic of its wishes."""

from dataclasses import dataclass, field
from typing import NamedTuple

from dialrl.acts import Bound, Condition
from dialrl.assistant.columns import AMONG_WORDS, Columns, Order, Wish
from dialrl.domains.domain import NAME


class Note(NamedTuple):
    """A sentence that is not worded yet."""

    template: str
    fields: dict[str, object]


class Doubt(NamedTuple):
    """A phrase that may be about any of several columns."""

    phrase: str
    wishes: list[Wish]


class Step(NamedTuple):
    """A wish for more or less than some row has, as "cheaper" is."""

    slot: str
    way: int
    row: int | None = None  # None for the row on offer


@dataclass
class Reading:
    """All that one line says."""

    kind: str | None = None  # of the user's act; None if nothing was understood
    cues: frozenset[str] = frozenset()
    wishes: list[Wish] = field(default_factory=list)
    withdrawn: list[Wish] = field(default_factory=list)  # "I don't mind peanuts"
    orders: list[Order] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    checks: list[Wish] = field(default_factory=list)  # "is it under 100?"
    requested: list[str] = field(default_factory=list)
    named: list[int] = field(default_factory=list)  # rows
    place: int | None = None  # of an earlier offer, from 1, or -1 for the last
    count: int | None = None  # of the rows to show
    topic: str | None = None  # a column that is named, with nothing said of it
    unknown: list[str] = field(default_factory=list)  # phrases, as they were typed
    guesses: dict[Wish, str] = field(default_factory=dict)  # words that some text happens to have
    asides: list[str] = field(default_factory=list)  # unknown, but unlikely to be wishes
    notes: list[Note] = field(default_factory=list)

    @property
    def searches(self) -> bool:
        return bool(self.wishes or self.withdrawn or self.orders or self.steps or self.doubts)

    @property
    def graded(self) -> list[str]:
        """The columns of its orders and steps."""
        return [order.slot for order in self.orders] + [step.slot for step in self.steps]

    @property
    def wants_rows(self) -> bool:
        """Whether the user wants to see rows now, rather than answer more questions."""
        is_sorted = self.steps or any(order.firm for order in self.orders)
        is_counted = self.count or self.place or self.has("show", "all", "details")
        return bool(is_sorted or is_counted or (self.requested and self.searches))

    def has(self, *cues: str) -> bool:
        return not self.cues.isdisjoint(cues)


def either(wishes: list[Wish]) -> Wish:
    """One wish that any of these meets."""
    options: list[Wish] = []
    for wish in (option for each in wishes for option in each.options):
        same = (at for at, old in enumerate(options) if old.slot == wish.slot and values_of(old))
        if values_of(wish) and (at := next(same, None)) is not None:
            values = tuple(dict.fromkeys(values_of(options[at]) + values_of(wish)))
            options[at] = Wish(wish.slot, Condition(any_of=values), min(wish.p, options[at].p))
        elif wish not in options:
            options.append(wish)
    whole = options.pop()
    while options:
        whole = options.pop()._replace(otherwise=whole)
    return whole


def values_of(wish: Wish) -> tuple[str, ...]:
    """The values of a wish that is for one of them, and for nothing more."""
    values = wish.condition.any_of if wish.condition else ()
    return values if wish.condition == Condition(any_of=values) and not wish.otherwise else ()


def denied(wish: Wish, columns: Columns) -> list[Wish]:
    """The wishes that together say "not that"."""
    opposites = []
    for option in wish.options:
        was = option.condition or Condition()
        parts = [Condition(high=_turned(was.low)), Condition(low=_turned(was.high))]
        parts += [Condition(any_of=was.none_of), Condition(none_of=was.any_of + was.all_of)]
        if was.any_of and columns[option.slot].kind == "words" and columns.is_varied(option.slot):
            # Whoever wants no black wants no `Moonlight Black` either.
            loose = [value + AMONG_WORDS for value in was.any_of]
            exact, wide = (
                columns.rows(Wish(option.slot, Condition(none_of=tuple(each))))
                for each in (was.any_of, loose)
            )
            if option.slot != NAME and (exact & ~wide).any():
                parts[-1] = Condition(none_of=(*was.any_of, *loose))
        pair = columns.flags.get(option.slot, ())
        if len(was.any_of) == 1 and was.any_of[0] in pair:
            parts = [Condition(any_of=tuple(set(pair) - {*was.any_of}))]
        if kept := [option._replace(condition=part) for part in parts if part != Condition()]:
            opposites.append(either(kept))
    return opposites


def _turned(bound: Bound | None) -> Bound | None:
    return bound and Bound(bound.limit, not bound.strict)


class Context(NamedTuple):
    """What the system said last, which short answers lean on."""

    kind: str = "hello"  # of its act
    asked: str | None = None  # the column of its question
    options: tuple[Wish, ...] = ()  # what it asked the user to confirm, or to choose from
    has_offer: bool = False
    doubt: Doubt | None = None
    bound: Wish | None = None  # the latest one, which "make it 90" changes
