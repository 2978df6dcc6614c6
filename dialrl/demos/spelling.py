"""Matching a corpus's slots and values with a domain's, and counting those that match none."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field

from dialrl.acts import Record, word
from dialrl.demos.tally import UNKNOWN_SLOTS, UNKNOWN_VALUES, Tally, commonest
from dialrl.errors import UserError
from dialrl.text import fold, words

# The most of a corpus's mentions that may be unknown, and the most if it names another domain.
_MOST_UNKNOWN, _MOST_UNKNOWN_IF_FOREIGN = 1 / 4, 1 / 50

_OTHER_NAMES = (("addr", "address"), ("address", "addr"), ("phonenumber", "phone"))
INDIFFERENT = ("dontcare", "don't care", "dont care", "do n't care", "do not care", "i do not care")

# The closest match wins, since TC-Bot's data has " deadpool" and "deadpool" as two values.
_FORMS: tuple[Callable[[str], str], ...] = (str, str.lower, lambda value: fold(word(value)))


@dataclass
class _Fit:
    """How well some dialogues fit the domain."""

    known: int = 0
    unknown: Counter[str] = field(default_factory=Counter)
    where: str = ""  # of the first that is unknown


class Spelling:
    """`price range`, `price_range` and `pricerange` are one slot. Values may differ in case."""

    def __init__(self, slots: Iterable[str], values: Mapping[str, Collection[str]], tally: Tally):
        exact = {slot: slot for slot in slots}
        squeezed = {_squeezed(slot): slot for slot in exact}
        aliases = {other: squeezed[own] for other, own in _OTHER_NAMES if own in squeezed}
        self._slots = aliases | squeezed | exact
        self._values = {slot: _spellings(listed) for slot, listed in values.items()}
        self._tally = tally
        self._fits = defaultdict[str | None, _Fit](_Fit)  # by the domain that dialogues name
        self._record = Record(())

    def begin(self, record: Record) -> None:
        self._record = record

    def slot(self, slot: str) -> str | None:
        found = self._slots.get(slot) or self._slots.get(_squeezed(slot))
        if found is None:
            self._count_unknown(UNKNOWN_SLOTS, slot or "(no slot)")
        return found

    def value(self, slot: str, value: str) -> str | None:
        """A slot without a list of values, such as a phone number, takes any."""
        if slot not in self._values:
            return value
        listed = self._values[slot]
        found = next((listed[form(value)] for form in _FORMS if form(value) in listed), None)
        if found is None:
            self._count_unknown(UNKNOWN_VALUES, f"{slot}={word(value)}")
        else:
            self._fits[self._record.domain].known += 1
        return found

    def refuse_other_domains(self, domain: str) -> None:
        for named, fit in self._fits.items():
            is_foreign = named is not None and fold(named) != fold(domain)
            most = _MOST_UNKNOWN_IF_FOREIGN if is_foreign else _MOST_UNKNOWN
            unknown = fit.unknown.total()
            if unknown > most * (unknown + fit.known):
                claim = f" (it is about {named:.60})" if is_foreign else ""
                raise UserError(
                    f"{fit.where}: this corpus is of another domain{claim}: {unknown} of its"
                    f" {unknown + fit.known} slots and values are not in {domain}, such as"
                    f" {commonest(fit.unknown)}.\nSet domain= to the one that it was recorded on."
                )

    def _count_unknown(self, heading: str, what: str) -> None:
        self._tally[heading][what] += 1
        fit = self._fits[self._record.domain]
        fit.unknown[what] += 1
        fit.where = fit.where or self._record.where


def _squeezed(slot: str) -> str:
    return "".join(words(fold(slot)))


def _spellings(values: Collection[str]) -> dict[str, str]:
    by_form = {form(value): value for form in reversed(_FORMS) for value in values}
    own = [by_form[phrase] for phrase in INDIFFERENT if phrase in by_form]
    return {phrase: value for value in own for phrase in INDIFFERENT} | by_form
