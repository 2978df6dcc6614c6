"""The sets of constraints that simulated users can start with."""

from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from dialrl.domains.domain import DONTCARE, Domain
from dialrl.errors import UserError

CONSTRAINTS = 3
MATCHING_ROWS = (2, 3)
ROW_GOALS = 4096
ROW_DONTCARE = 0.15  # the chance that a user does not mind about a slot after the first


class GoalSet(NamedTuple):
    """Each goal's slots are in rising order; the order in which they are said is drawn later."""

    slots: Int[np.ndarray, "goals constraints"]  # indices into `search_slots`
    values: Int[np.ndarray, "goals constraints"]  # a slot's number of values stands for dontcare
    weights: Float[np.ndarray, "goals"]  # sum to 1


@lru_cache(maxsize=8)
def goal_set(domain: Domain) -> GoalSet:
    """Every goal has three constraints, or one for each search slot if there are fewer."""
    codes = np.stack([domain.codes(slot) for slot in domain.search_slots], axis=1)
    sizes = np.array([len(domain.informable[slot]) for slot in domain.search_slots])
    draw = _matching_few_rows if domain.goals == "pydial" else _from_rows
    slots, values, weights = draw(codes, sizes, min(CONSTRAINTS, len(sizes)))
    if not len(weights):
        raise UserError(
            f"The domain {domain.name} allows no goal: no choice of values for its search slots "
            f"({', '.join(domain.search_slots)}) matches exactly 2 or 3 rows. Add rows, or give "
            "its database as a table, whose goals come from single rows."
        )
    return GoalSet(slots.astype(np.int32), values.astype(np.int32), weights / weights.sum())


def sample_goals(domain: Domain, count: int) -> list[dict[str, str]]:
    """A few different goals in words, the same ones each time."""
    goals = goal_set(domain)
    total = len(goals.weights)
    chosen = np.random.default_rng(0).choice(total, min(count, total), False, goals.weights)
    return [
        {
            domain.search_slots[slot]: (*domain.informable[domain.search_slots[slot]], DONTCARE)[at]
            for slot, at in zip(goals.slots[goal], goals.values[goal], strict=True)
        }
        for goal in chosen
    ]


def _matching_few_rows(
    codes: Int[np.ndarray, "rows slots"], sizes: Int[np.ndarray, "slots"], constraints: int
) -> GoalSet:
    """PyDial redraws slots and values until 2 or 3 rows match. This lists where that can end."""
    valid = {}
    for count in range(constraints + 1):
        for real in combinations(range(len(sizes)), count):
            known = codes[:, real][(codes[:, real] >= 0).all(axis=1)]
            places = np.cumprod([1, *sizes[list(real)]])[:-1]
            _, first, rows = np.unique(known @ places, return_index=True, return_counts=True)
            valid[real] = known[first[np.isin(rows, MATCHING_ROWS)]]

    slots, values = [], []
    for drawn in combinations(range(len(sizes)), constraints):
        for count in range(constraints + 1):
            for positions in combinations(range(constraints), count):
                real_values = valid[tuple(drawn[at] for at in positions)]
                goals = np.tile(sizes[list(drawn)], (len(real_values), 1))
                goals[:, positions] = real_values
                values.append(goals)
                slots.append(np.broadcast_to(drawn, goals.shape))
    all_slots = np.concatenate(slots)
    return GoalSet(all_slots, np.concatenate(values), np.prod(1 / (sizes[all_slots] + 1), axis=1))


def _from_rows(
    codes: Int[np.ndarray, "rows slots"], sizes: Int[np.ndarray, "slots"], constraints: int
) -> GoalSet:
    """Each goal describes a random row by a few of its own cells, so some row always fits."""
    # NumPy keeps this generator's streams the same in every release, and so the task is too.
    random = np.random.RandomState(0)
    described = codes[(codes >= 0).any(axis=1)]
    rows = described[random.randint(len(described), size=ROW_GOALS)]
    filled_first = np.argsort(random.uniform(size=rows.shape) + (rows < 0), axis=1)
    slots = filled_first[:, :constraints]
    values = np.take_along_axis(rows, slots, axis=1)
    relaxed = (random.uniform(size=slots.shape) < ROW_DONTCARE) & (np.arange(constraints) > 0)
    values = np.where(relaxed | (values < 0), sizes[slots], values)

    rising = np.argsort(slots, axis=1)
    drawn = np.hstack([np.take_along_axis(part, rising, axis=1) for part in (slots, values)])
    goals, counts = np.unique(drawn, axis=0, return_counts=True)
    return GoalSet(goals[:, :constraints], goals[:, constraints:], counts.astype(float))
