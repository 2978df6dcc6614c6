"""All that MultiWOZ's dialogues depend on: the databases, the goal model and the vocabularies."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple, Self

from dialrl.files import require
from dialrl.simulators.multiwoz.ontology import (
    BELIEF,
    BOOK_SLOTS,
    COUNTS,
    MOST_DOMAINS,
    NO_TIME,
    TABLES,
    WEEKDAYS,
    Action,
    Domain,
    Intent,
    Slot,
    time_of,
)
from dialrl.text import tidy

MOST_ROWS = 5000  # in one database
MOST_OPTIONS = 1000  # in one list of the goal model, or one vocabulary

Row = dict[Slot, str]


class GoalOdds(NamedTuple):
    """How the goal model draws one domain's part of a goal. The order of each dict counts."""

    slot_sets: dict[tuple[Slot, ...], float]  # which slots are constraints
    values: dict[Slot, dict[str, float]]
    wanted: dict[Slot, float]  # the probability of each
    book: dict[Slot, float]  # the probability that each comes early
    booking: float


@dataclass(frozen=True, eq=False)
class MultiWOZDomain:
    """Its content is one text, which is quick to hash into the key of every program."""

    name: str
    content: str = field(repr=False)  # `to_plain` without the name, as JSON

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        """Raises `ValueError` for what the simulator could not run on."""
        require(plain, {"name": str, "tables": {table.text: dict for table in TABLES}})
        domain = cls(tidy(plain["name"]), json.dumps({**plain, "name": None}, sort_keys=True))
        for each in domain.odds.keys() & domain.rows.keys():
            _check_that_goals_match(each, domain.odds[each], domain.rows[each])
        _ = domain.car_types  # parsing checks them
        sides = domain.actions, domain.user_acts
        if [any(act.intent == Intent.REQMORE for act in side) for side in sides] != [True, False]:
            raise ValueError("reqmore must be in the system's vocabulary, and not in the user's")
        return domain

    def to_plain(self) -> dict[str, Any]:
        return {**self._plain, "name": self.name}

    @cached_property
    def _plain(self) -> dict[str, Any]:
        return json.loads(self.content)

    @cached_property
    def rows(self) -> dict[Domain, list[Row]]:
        return {table: parse_table(self._plain["tables"][table.text]) for table in TABLES}

    @cached_property
    def car_types(self) -> list[str]:
        return parse_car_types(self._plain["car_types"])

    @cached_property
    def sequences(self) -> dict[tuple[Domain, ...], float]:
        return parse_goal_model(self._plain["goal_model"])[0]

    @cached_property
    def odds(self) -> dict[Domain, GoalOdds]:
        return parse_goal_model(self._plain["goal_model"])[1]

    @cached_property
    def actions(self) -> tuple[Action, ...]:
        return parse_vocabulary(self._plain["actions"])

    @cached_property
    def user_acts(self) -> tuple[Action, ...]:
        return parse_vocabulary(self._plain["user_acts"])

    def __str__(self) -> str:
        rows = sum(map(len, self.rows.values()))
        return f"{self.name}: {len(self.odds)} domains and {rows:,} rows"

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.content.encode()).hexdigest()[:16]

    def __hash__(self) -> int:
        return hash(self.digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MultiWOZDomain) and self.digest == other.digest


def parse_table(plain: Any) -> list[Row]:
    """From its slots, and a list of cells for each row. An empty cell is one that the row lacks."""
    require(plain, {"slots": [str], "rows": list})
    slots, rows = list(map(Slot.of, plain["slots"])), plain["rows"]
    if not 0 < len(rows) <= MOST_ROWS:
        raise ValueError(f"it has {len(rows):,} rows, and needs from 1 to {MOST_ROWS:,}")
    if not all(isinstance(cell, str) for row in rows for cell in row):
        raise ValueError("a cell is not a string")
    rows = [{slot: cell for slot, cell in zip(slots, row, strict=True) if cell} for row in rows]
    for row, slot in product(rows, (Slot.LEAVE_AT, Slot.ARRIVE_BY)):
        if slot in row and time_of(row[slot]) == NO_TIME:  # it would meet every limit
            raise ValueError(f"its {slot.text} {row[slot]:.40} is not a time such as 05:30")
    return rows


def parse_car_types(plain: Any) -> list[str]:
    require(plain, [str], "taxi_types")
    if not plain:
        raise ValueError("it has no type of car")
    return plain


def parse_vocabulary(plain: Any) -> tuple[Action, ...]:
    require(plain, [[str]], "a line")
    actions = tuple(map(Action.of, plain))
    if len(plain) > MOST_OPTIONS or sorted(set(map(tuple, plain))) != list(map(tuple, plain)):
        raise ValueError(f"it must hold up to {MOST_OPTIONS} different lines, sorted")
    if lacking := set(Domain) - {action.domain for action in actions}:
        raise ValueError(f"it has no line for {min(lacking).text}")
    return actions


def parse_goal_model(plain: Any) -> tuple[dict[tuple[Domain, ...], float], dict[Domain, GoalOdds]]:
    sequences = _weights(plain["sequences"], lambda names: tuple(map(Domain.of, names)))
    if not all(0 < len(set(each)) == len(each) <= MOST_DOMAINS for each in sequences):
        raise ValueError(f"a goal must have from 1 to {MOST_DOMAINS} different domains")
    used = sorted({domain for sequence in sequences for domain in sequence})
    return sequences, {domain: _odds(domain, plain["domains"][domain.text]) for domain in used}


def _odds(domain: Domain, plain: Any) -> GoalOdds:
    require(plain, {"booking": float, "wanted": list, "book": list})
    odds = GoalOdds(
        _weights(plain["slot_sets"], lambda names: tuple(map(Slot.of, names))),
        {Slot.of(slot): _weights(values, str) for slot, values in plain["values"]},
        {Slot.of(slot): float(chance) for slot, chance in plain["wanted"]},
        {Slot.of(slot): float(chance) for slot, chance in plain["book"]},
        plain["booking"],
    )
    constraints = {slot for slots in odds.slot_sets for slot in slots}
    if domain == Domain.TAXI:
        constraints |= {Slot.DEPARTURE, Slot.DESTINATION}
    known = odds.values.keys() & set(BELIEF.get(domain, ()))
    if not (constraints <= known - set(BOOK_SLOTS) and odds.book.keys() <= known & set(BOOK_SLOTS)):
        raise ValueError(f"a goal for {domain.text} may hold a slot that has no values there")
    if odds.book and odds.book.keys() != set(BELIEF[domain]) & set(BOOK_SLOTS):
        raise ValueError(f"a booking for {domain.text} must have all of its book slots")
    for slot, usual in ((Slot.BOOK_DAY, WEEKDAYS), (Slot.BOOK_STAY, COUNTS)):
        if odd := odds.values.get(slot, {}).keys() - set(usual):
            raise ValueError(f"a goal for {domain.text} cannot have the {slot.text} {min(odd):.40}")
    if not any(chance >= 0.01 and slot not in constraints for slot, chance in odds.wanted.items()):
        raise ValueError(f"a user may have nothing to ask about {domain.text}")
    return odds


def _weights(pairs: Any, parse: Any) -> dict[Any, float]:
    for _, weight in pairs:
        require(weight, float, "a weight")
    if not 0 < len(pairs) <= MOST_OPTIONS or min(weight for _, weight in pairs) <= 0:
        raise ValueError(f"each list needs from 1 to {MOST_OPTIONS} options, with weights above 0")
    return {parse(option): weight for option, weight in pairs}


def _check_that_goals_match(domain: Domain, odds: GoalOdds, rows: list[Row]) -> None:
    """Goals are drawn until one matches a row, so that must be possible."""
    listed = {slot: set(map(str.lower, values)) for slot, values in odds.values.items()}

    def can_match(row: Row, slot: Slot) -> bool:
        cell = row.get(slot, "").lower()
        if slot in (Slot.LEAVE_AT, Slot.ARRIVE_BY):
            return min(listed[slot]) <= cell <= max(listed[slot])
        return cell in listed[slot]

    if not any(all(can_match(r, slot) for slot in slots) for slots in odds.slot_sets for r in rows):
        raise ValueError(f"no row of {domain.text} matches any goal of the goal model")
