"""Matching a corpus's slots and values with a domain's, and counting those that match none."""

import re
from collections.abc import Collection, Iterable, Mapping

from dialrl.demos.records import UNKNOWN_SLOTS, UNKNOWN_VALUES, Tally

_OTHER_NAMES = {
    "addr": ("address",),
    "address": ("addr",),
    "phone": ("phonenumber",),
    "dontcare": ("don't care", "dont care", "do n't care", "do not care"),
}


def _squeezed(slot: str) -> str:
    return re.sub(r"[\s_-]+", "", slot)


class Spelling:
    """`price range`, `price_range` and `pricerange` are one slot. Values differ only in case."""

    def __init__(self, slots: Iterable[str], values: Mapping[str, Collection[str]], tally: Tally):
        slots = list(slots)
        self._slots = {other: slot for slot in slots for other in _OTHER_NAMES.get(slot, ())}
        self._slots |= {_squeezed(slot): slot for slot in slots} | {slot: slot for slot in slots}
        self._values = {
            slot: {other: value for value in listed for other in _OTHER_NAMES.get(value, ())}
            | {value.strip().lower(): value for value in listed}
            for slot, listed in values.items()
        }
        self._tally = tally
        self.matched = 0  # values

    def slot(self, slot: str) -> str | None:
        found = self._slots.get(slot) or self._slots.get(_squeezed(slot))
        if found is None:
            self._tally[UNKNOWN_SLOTS][slot] += 1
        return found

    def value(self, slot: str, value: str) -> str | None:
        """A slot without a list of values, such as a phone number, takes any."""
        if slot not in self._values:
            return value
        found = self._values[slot].get(value)
        if found is None:
            self._tally[UNKNOWN_VALUES][f"{slot}={value}"] += 1
        else:
            self.matched += 1
        return found
