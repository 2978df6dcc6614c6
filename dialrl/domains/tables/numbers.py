"""Numbers as people write them, and ranges to search them by."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

_CURRENCY = r"[A-Za-z]{0,2}[$£€¥₹₽₩₺]|USD|EUR|GBP|CHF"
_AMOUNT = re.compile(
    rf"(?P<before>(?:{_CURRENCY}) ?)?"
    r"(?P<digits>[-+]?[.,]?\d(?:[\d.,' ]*\d)?(?:[eE][-+]?\d{1,2})?)"
    r"(?P<after> ?(?:[^\W\d]|[$£€¥₹₽₩₺%°\"])(?:[^\W\d]|[/.]){0,9}[23]?)?",
    re.IGNORECASE,
)
_FORMS = {
    mark: re.compile(
        rf"[-+]?(?:0|[1-9]\d{{0,13}}|[1-9]\d{{0,2}}(?:[{group}' ]\d{{3}}){{1,4}})?"
        rf"(?:[{decimal}]\d+)?(?:[eE][-+]?\d+)?"
    )
    for mark, decimal, group in (("point", ".", ","), ("comma", ",", "."))
}
_MAGNITUDES = {"": 1, "k": 1e3, "m": 1e6, "b": 1e9, "bn": 1e9}


class Amount(NamedTuple):
    """What a cell is worth with each decimal mark: None where it cannot be read that way."""

    point: float | None
    comma: float | None
    before: str = ""  # its unit, as in $20 or 20 kg
    after: str = ""

    @property
    def unit(self) -> str:
        return (self.before + self.after).strip().lower()


def read_amount(cell: str) -> Amount | None:
    """None for all but a number with at most a unit. With a leading zero it is a code."""
    text = unicodedata.normalize("NFKC", cell).replace("\u2212", "-").replace("\u2019", "'")
    if len(text) > 40 or not (found := _AMOUNT.fullmatch(text)):
        return None
    digits = re.sub("[' ]", "", found["digits"])
    plain = {"point": digits.replace(",", ""), "comma": digits.replace(".", "").replace(",", ".")}
    point, comma = (
        float(plain[mark]) if form.fullmatch(found["digits"]) else None
        for mark, form in _FORMS.items()
    )
    if point is None and comma is None:
        return None
    return Amount(point, comma, found["before"] or "", found["after"] or "")


def in_one_unit(amounts: dict[str, Amount]) -> dict[str, Amount]:
    """A column's amounts if they can be compared, which 950, 1.2k and 3M can. Otherwise none."""
    endings = Counter(amount.after.strip().lower() for amount in amounts.values())
    if len(endings) > 1 and "k" in endings and endings.keys() <= _MAGNITUDES.keys():
        amounts = {cell: _multiplied_out(amount) for cell, amount in amounts.items()}
    elif endings.keys() == {"", "m"}:  # metres or millions, so the rarer form is not read
        usual = endings.most_common(1)[0][0]
        amounts = {cell: a for cell, a in amounts.items() if a.after.strip().lower() == usual}
    return amounts if len({amount.unit for amount in amounts.values()} - {""}) <= 1 else {}


def _multiplied_out(amount: Amount) -> Amount:
    times = _MAGNITUDES[amount.after.strip().lower()]
    point, comma = (number and round(number * times, 6) for number in amount[:2])
    return Amount(point, comma, amount.before)


def proven_mark(amounts: Iterable[Amount]) -> str | None:
    """The decimal mark of the numbers that can be read in one way only."""
    votes = Counter("comma" if a.point is None else "point" for a in amounts if None in a[:2])
    return max(sorted(votes), key=votes.__getitem__, default=None)


def spell(number: float) -> str:
    return np.format_float_positional(number + 0.0, precision=12, fractional=False, trim="-")


def even_edges(numbers: list[float], count: int) -> tuple[float, ...]:
    """Round numbers that cut these into about `count` ranges of about equal size."""
    ordered = np.sort(numbers)
    leeway = 0.25 / count
    edges: list[float] = []
    for share in np.arange(1, count) / count:
        low, middle, high = np.quantile(ordered, [share - leeway, share, share + leeway])
        edge = _roundest(low, middle, high)
        if edge <= ordered[0]:  # the lowest number fills this range alone
            edge = float(ordered[ordered > ordered[0]].min(initial=ordered[-1]))
        below = np.searchsorted(ordered, [edges[-1] if edges else -math.inf, edge])
        if below[0] < below[1] < len(ordered):
            edges.append(edge)
    return tuple(edges)


def _roundest(low: float, middle: float, high: float) -> float:
    largest = math.ceil(math.log10(max(abs(low), abs(high)) or 1))
    for power in range(largest, largest - 12, -1):
        for step in (10.0**power, 10.0**power / 2):
            candidate = float(spell(round(middle / step) * step))
            if low <= candidate <= high:
                return candidate
    return float(middle)


def range_names(edges: tuple[float, ...], unit: str) -> list[str]:
    """A range holds its lower edge, and not its upper one."""
    sign, unit = (unit, "") if re.fullmatch("[$£€¥₹]", unit) else ("", unit)
    marks = [sign + spell(edge) for edge in edges]
    between = [f"{low} to {high}" for low, high in pairwise(marks)]
    names = [f"under {marks[0]}", *between, f"at least {marks[-1]}"]
    return [f"{name} {unit}".strip() for name in names]
