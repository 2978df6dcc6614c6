"""From "under 100" or "4 stars" to a value of a slot that holds numbers."""

import math
from bisect import bisect_left, bisect_right
from typing import NamedTuple, Self

from dialrl.assistant import english
from dialrl.assistant.lexicon import tokens
from dialrl.domains.domain import Domain
from dialrl.domains.tables.numbers import read_amount


class Scale(NamedTuple):
    """A slot's values in rising order, each with the number at which it begins."""

    values: tuple[str, ...]
    starts: tuple[float, ...]
    ranged: bool
    unit: str

    @classmethod
    def of(cls, domain: Domain, slot: str) -> Self | None:
        values = domain.informable[slot]
        if slot in domain.ranges:
            unit = "".join(w for w in tokens(values[0])[1:] if number_in(w) is None)  # "under 5 kg"
            return cls(values, (-math.inf, *domain.ranges[slot].edges), True, unit)
        amounts = {
            value: a for value in values if (a := read_amount(value)) and a.point is not None
        }
        if len(amounts) < len(values):
            return None
        starts, rising = zip(*sorted((a.point, v) for v, a in amounts.items()), strict=True)
        return cls(rising, starts, False, "".join(tokens(amounts[values[0]].unit)))

    def pick(self, number: float, bound: str | None) -> str | None:
        """With a bound, the nearest value that keeps wholly within it, if there is one."""
        holding = bisect_right(self.starts, number) - 1
        if bound == "above":
            at = bisect_left(self.starts, number)
            at = min(at, len(self.values) - 1) if self.ranged else at
        elif bound == "below":
            at = max(holding - 1, 0) if self.ranged else holding
        else:
            at = holding if self.ranged or number in self.starts else -1
        return self.values[at] if 0 <= at < len(self.values) else None

    def is_near(self, number: float) -> bool:
        """Whether a number that comes without a column's name could be meant for this one."""
        if not self.ranged:
            return number in self.starts
        low, high = self.starts[1], self.starts[-1]
        return low - abs(low) * 0.75 <= number <= high + abs(high) * 3


def number_in(word: str) -> float | None:
    if word in english.NUMBERS:
        return english.NUMBERS.index(word)
    amount = read_amount(word)
    return amount and (amount.comma if amount.point is None else amount.point)
