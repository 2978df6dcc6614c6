"""The sets of constraints that simulated users can start with."""

from collections.abc import Iterator
from datetime import date, timedelta
from functools import lru_cache
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from dialrl.acts import Condition, Value
from dialrl.domains.column import Column
from dialrl.domains.domain import DONTCARE, Domain
from dialrl.errors import UserError

CONSTRAINTS = 3
MATCHING_ROWS = (2, 3)
ROW_GOALS = 4096
ROW_DONTCARE = 0.15  # the chance that a user does not mind about a slot after the first
CONDITIONS = 32  # of each search slot of a table
# The chance that a wish is a condition. People seldom ask for one of our ranges by its name.
RANGE_CONDITION, VALUE_CONDITION = 0.9, 0.4

Conditions = dict[Condition, Bool[np.ndarray, "rows"]]


class GoalSet(NamedTuple):
    """Each goal's slots are in rising order; the order in which they are said is drawn later."""

    slots: Int[np.ndarray, "goals constraints"]  # indices into `search_slots`
    values: Int[np.ndarray, "goals constraints"]  # into its values, dontcare, then its conditions
    weights: Float[np.ndarray, "goals"]  # sum to 1


@lru_cache(maxsize=8)
def goal_set(domain: Domain) -> GoalSet:
    """Every goal has three constraints, or one for each search slot if there are fewer."""
    codes, sizes = _codes_and_sizes(domain)
    if domain.goals == "pydial":  # PyDial redraws slots and values until 2 or 3 rows match
        slots, values, _ = narrow_goals(domain, MATCHING_ROWS)
        weights = np.prod(1 / (sizes[slots] + 1), axis=1)
    else:
        slots, values, weights = _from_rows(domain, codes, sizes, min(CONSTRAINTS, len(sizes)))
    if not len(weights):
        raise UserError(
            f"The domain {domain.name} allows no goal: no choice of values for its search slots "
            f"({', '.join(domain.search_slots)}) matches exactly 2 or 3 rows. Add rows, or give "
            "its database as a table, whose goals come from single rows."
        )
    return GoalSet(slots.astype(np.int32), values.astype(np.int32), weights / weights.sum())


def sample_goals(domain: Domain, count: int) -> list[dict[str, Value]]:
    """A few different goals in words, the same ones each time."""
    goals = goal_set(domain)
    total = len(goals.weights)
    chosen = np.random.default_rng(0).choice(total, min(count, total), False, goals.weights)

    def wish(slot: str, at: int) -> tuple[str, Value]:
        options: list[Value] = [*domain.informable[slot], DONTCARE, *conditions_of(domain)[slot]]
        value = options[at]
        is_on_numbers = isinstance(value, Condition) and slot in domain.ranges
        return domain.ranges[slot].column if is_on_numbers else slot, value

    slots = np.array(domain.search_slots, object)
    return [dict(map(wish, slots[goals.slots[goal]], goals.values[goal])) for goal in chosen]


@lru_cache(maxsize=8)
def conditions_of(domain: Domain) -> dict[str, Conditions]:
    """For each search slot, the conditions that users state and the rows that meet each."""
    found: dict[str, Conditions] = {slot: {} for slot in domain.search_slots}
    if domain.goals != "wishes":
        return found
    for slot, kept in found.items():
        column, random = domain.column(slot), np.random.RandomState(0)
        if column.kind in ("number", "date"):
            drawn = _bounds(column, slot in domain.ranges, random)
        else:
            drawn = _sets(domain, slot, random)
        for condition in dict.fromkeys(islice(drawn, 3 * CONDITIONS)):
            rows = column.meeting(condition)
            if 0 < rows.sum() < column.known.sum():  # one that every row meets is no wish
                kept[condition] = rows
            if len(kept) == CONDITIONS:
                break
    return found


@lru_cache(maxsize=8)
def narrow_goals(domain: Domain, matches: tuple[int, ...]) -> tuple[np.ndarray, ...]:
    """The slots and values of every goal that so many rows meet, as in a `GoalSet`; their rows."""
    codes, sizes = _codes_and_sizes(domain)
    valid, constraints = {}, min(CONSTRAINTS, len(sizes))
    for count in range(constraints + 1):
        for real in combinations(range(len(sizes)), count):
            known = codes[:, real][(codes[:, real] >= 0).all(axis=1)]
            places = np.cumprod([1, *sizes[list(real)]])[:-1]
            _, first, rows = np.unique(known @ places, return_index=True, return_counts=True)
            kept = np.isin(rows, matches)
            valid[real] = known[first[kept]], rows[kept]

    found = []
    for drawn in combinations(range(len(sizes)), constraints):
        for count in range(constraints + 1):
            for positions in combinations(range(constraints), count):
                real_values, rows = valid[tuple(drawn[at] for at in positions)]
                goals = np.tile(sizes[list(drawn)], (len(real_values), 1))
                goals[:, positions] = real_values
                found.append((np.broadcast_to(drawn, goals.shape), goals, rows))
    return tuple(map(np.concatenate, zip(*found, strict=True)))


def _codes_and_sizes(domain: Domain) -> tuple[np.ndarray, np.ndarray]:
    codes = np.stack([domain.codes(slot) for slot in domain.search_slots], axis=1)
    return codes, np.array([len(domain.informable[slot]) for slot in domain.search_slots])


def _from_rows(
    domain: Domain,
    codes: Int[np.ndarray, "rows slots"],
    sizes: Int[np.ndarray, "slots"],
    constraints: int,
) -> GoalSet:
    """Each goal describes a random row by a few of its own cells, so some row always fits."""
    # NumPy keeps this generator's streams the same in every release, and so the task is too.
    random = np.random.RandomState(0)
    described = np.flatnonzero((codes >= 0).any(axis=1))
    numbers = described[random.randint(len(described), size=ROW_GOALS)]
    rows = codes[numbers]
    if domain.goals == "wishes":
        rows = np.stack(
            [_wishes_for(domain, slot, numbers, random) for slot in domain.search_slots], 1
        )
    filled_first = np.argsort(random.uniform(size=rows.shape) + (rows < 0), axis=1)
    slots = filled_first[:, :constraints]
    values = np.take_along_axis(rows, slots, axis=1)
    relaxed = (random.uniform(size=slots.shape) < ROW_DONTCARE) & (np.arange(constraints) > 0)
    values = np.where(relaxed | (values < 0), sizes[slots], values)

    rising = np.argsort(slots, axis=1)
    drawn = np.hstack([np.take_along_axis(part, rising, axis=1) for part in (slots, values)])
    goals, counts = np.unique(drawn, axis=0, return_counts=True)
    return GoalSet(goals[:, :constraints], goals[:, constraints:], counts.astype(float))


def _wishes_for(
    domain: Domain, slot: str, rows: Int[np.ndarray, "goals"], random: np.random.RandomState
) -> Int[np.ndarray, "goals"]:
    """For each row a value that it has, or a condition that it meets; -1 if its cell is missing."""

    def one_of(members: Bool[np.ndarray, "options goals"]) -> Int[np.ndarray, "goals"]:
        return np.argmax(members * random.uniform(1, 2, members.shape), axis=0)

    wishes = domain.codes(slot)[rows]
    if domain.column(slot).kind == "list":
        wishes = np.where(wishes < 0, wishes, one_of(domain.members(slot)[:, rows]))
    if not (conditions := conditions_of(domain)[slot]):
        return wishes
    meets = np.stack([members[rows] for members in conditions.values()])
    chance = RANGE_CONDITION if slot in domain.ranges else VALUE_CONDITION
    states_one = meets.any(axis=0) & (random.uniform(size=len(rows)) < chance)
    return np.where(states_one, len(domain.informable[slot]) + 1 + one_of(meets), wishes)


def _bounds(column: Column, rounded: bool, random: np.random.RandomState) -> Iterator[Condition]:
    """At most, at least or between, with limits that are spread as the column's numbers are."""
    if not len(numbers := column.numbers[~np.isnan(column.numbers)]):
        return
    # A limit is round next to the column's spread: 300 for a price, but 2019 for a year.
    spread = np.subtract(*np.percentile(numbers, [75, 25])) or np.ptp(numbers) or 1
    digits = -int(np.floor(np.log10(spread / 3)))

    def limit(number: float) -> float | date:
        if column.kind == "date":
            return date(1970, 1, 1) + timedelta(int(number))
        return round(float(number), digits) if rounded else float(number)

    while True:
        low, high, either = *np.sort(random.choice(numbers, 2)), random.choice(numbers)
        if random.uniform() < 0.2:
            yield Condition.of(">=", limit(low)) & Condition.of("<=", limit(high))
        else:
            yield Condition.of(str(random.choice(["<", "<=", ">", ">="])), limit(either))


def _sets(domain: Domain, slot: str, random: np.random.RandomState) -> Iterator[Condition]:
    """One of a few values, none of one or two, or both of two items. Common values come first."""
    column, values = domain.column(slot), domain.informable[slot]
    counts = 1 + np.bincount(domain.codes(slot) + 1, minlength=len(values) + 1)[1:]
    forms = [("!=", 1), ("!=", 1), ("!=", 2), ("=", 2), ("=", 2), ("=", 3)]
    forms += [("~", 2)] * (column.kind == "list")
    forms = [(sign, count) for sign, count in forms if count < len(values)]
    while forms and column.kind != "yesno":
        sign, count = forms[random.randint(len(forms))]
        chosen = np.sort(random.choice(len(values), count, False, counts / counts.sum()))
        yield Condition.of(sign, *(values[at] for at in chosen))
