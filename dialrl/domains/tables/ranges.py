"""The ranges that the assistant asks about a column of numbers or dates by."""

import math
from datetime import date
from itertools import pairwise

import numpy as np
from jaxtyping import Float

from dialrl.domains.column import Column
from dialrl.domains.quantities import date_of, day_number, spell

Numbers = Float[np.ndarray, "known"]

LAST_COUNT = 5  # counts such as bedrooms go 1, 2, 3, 4, 5+


def choose_edges(column: Column, count: int | None = None) -> tuple[float, ...]:
    """Where each range after the first begins. No range is empty."""
    numbers = _sorted_numbers(column)
    if count is None and _are_counts(column, numbers):
        last = max(LAST_COUNT, np.median(numbers) + 1)
        return tuple(float(each) for each in np.unique(numbers)[1:] if each <= last)
    count = count or (3 if len(numbers) < 100 else 4)
    edges = even_edges(numbers, count)
    if column.kind == "date":
        middles = np.quantile(numbers, np.arange(1, count) / count)
        days = [date_of(middle) for middle in middles]
        years = [day_number(date(day.year, 1, 1)) for day in days]
        months = [day_number(day.replace(day=1)) for day in days]
        options = [_useful(numbers, starts) for starts in (years, months, np.ceil(middles))]
        edges = max(options, key=len)
    return edges or (float(numbers[-1]),)


def _sorted_numbers(column: Column) -> Numbers:
    return np.sort(column.numbers[~np.isnan(column.numbers)])


def _are_counts(column: Column, numbers: Numbers) -> bool:
    """Small whole numbers, each of which is a wish of its own."""
    if column.is_money or (numbers % 1).any() or not 0 <= numbers[0] < min(3, numbers[-1]):
        return False
    return bool(np.mean(numbers <= LAST_COUNT + 1) >= 0.6 and np.unique(numbers)[1] <= LAST_COUNT)


def even_edges(numbers: Numbers, count: int) -> tuple[float, ...]:
    """Round numbers that cut sorted numbers into about `count` ranges of about equal size."""
    leeway, whole = 0.25 / count, not (numbers % 1).any()
    edges = []
    for share in np.arange(1, count) / count:
        edge = _roundest(*np.quantile(numbers, [share - leeway, share, share + leeway]))
        if edge <= numbers[0]:  # the lowest number fills this range alone
            edge = numbers[numbers > numbers[0]].min(initial=numbers[-1])
        edges.append(math.ceil(edge) if whole else edge)
    return _useful(numbers, edges)


def _useful(numbers: Numbers, edges: list | np.ndarray) -> tuple[float, ...]:
    """Without the edges that would leave a range empty."""
    kept = {np.searchsorted(numbers, edge): float(edge) for edge in sorted(edges, reverse=True)}
    return tuple(sorted(edge for below, edge in kept.items() if 0 < below < len(numbers)))


def _roundest(low: float, middle: float, high: float) -> float:
    largest = math.ceil(math.log10(max(abs(low), abs(high)) or 1))
    for power in range(largest, largest - 12, -1):
        for step in (10.0**power, 10.0**power / 2):
            candidate = float(spell(round(middle / step) * step))
            if low <= candidate <= high:
                return candidate
    return float(middle)


def range_names(column: Column, edges: tuple[float, ...]) -> tuple[str, ...]:
    """A range holds its lower edge and not its upper one. Where that would mislead, as between
    small whole numbers or years, a name gives the last number within the range."""
    numbers, show = _sorted_numbers(column), column.show
    whole = not column.is_money and not (np.append(numbers, edges) % 1).any()
    in_time = column.kind == "date"
    if in_time and all(show(edge).endswith("-01-01") for edge in edges):
        edges, show = tuple(date_of(edge).year for edge in edges), spell
    elif whole and not in_time and not column.unit:
        in_time = bool(np.mean((numbers >= 1400) & (numbers <= 2100)) > 0.95)

    def between(low: float, high: float) -> str:
        inside = numbers[(numbers >= low) & (numbers < high)]
        if not in_time and len(inside) > 1 and inside[-1] == low:
            return show(low)
        high -= in_time or (whole and all(b - a < 10 for a, b in pairwise(edges)))
        start = spell(low) if show(low).startswith(f"{spell(low)} ") else show(low)
        return show(low) if low == high else f"{start} to {show(high)}"

    first, last = f"under {show(edges[0])}", f"at least {show(edges[-1])}"
    if in_time:
        first, last = f"before {show(edges[0])}", f"from {show(edges[-1])}"
    elif column.is_money and numbers[0] < edges[0] and not numbers[numbers < edges[0]].any():
        first = "free"
    elif whole and numbers[0] == edges[0] - 1:
        first = show(numbers[0])
        last = show(edges[-1]).replace(spell(edges[-1]), f"{spell(edges[-1])}+")
    return (first, *(between(low, high) for low, high in pairwise(edges)), last)
