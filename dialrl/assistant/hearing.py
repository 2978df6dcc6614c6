"""From the acts that a caller passes in, in any of their forms, to a checked n-best list."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from numbers import Real
from typing import Any

from dialrl.acts import Act, Heard, Item, n_best, parse_act, reading
from dialrl.assistant.amounts import Scale, number_in
from dialrl.domains.domain import DONTCARE, NOT_AVAILABLE, Domain
from dialrl.errors import UserError
from dialrl.text import fold, some, tidy, words

Hypothesis = str | Act | Mapping[str, Any] | tuple[str | Act, float]
NBestList = Hypothesis | Iterable[Hypothesis]


class Hearing:
    def __init__(self, domain: Domain) -> None:
        self.domain = domain
        self._values = {
            slot: {fold(value): value for value in (NOT_AVAILABLE, DONTCARE, *values)}
            for slot, values in domain.informable.items()
        }
        self._range_of = {ranges.column: slot for slot, ranges in domain.ranges.items()}

    def check(self, given: NBestList, skip_unknown: bool = False) -> tuple[Heard, ...]:
        """With the domain's own spelling of each slot and value."""
        with reading("The n-best list"):
            listed: Any = [given] if _is_one(given) else list(given)
            heard = n_best([_hypothesis(each) for each in listed] or [Heard(Act("null"))])
        return tuple(Heard(self._known(act, skip_unknown), p) for act, p in heard)

    def _known(self, act: Act, skip_unknown: bool) -> Act:
        items = []
        for slot, value in act.slots:
            try:
                items.append(self._item(slot, value))
            except UserError:
                if not skip_unknown:
                    raise
        # What is left of inform(food=martian) must not read as a search for anything.
        return Act(act.kind.lower() if items or not act.slots else "null", tuple(items))

    def _item(self, given_slot: str | None, given_value: object) -> Item:
        value = None if given_value is None else tidy(str(given_value))
        if given_slot is None:
            if value == self.domain.entity:  # as simulated users say what they are looking for
                return None, value
            if fold(value or "") != DONTCARE:
                raise UserError(f"Only dontcare can go without a slot, and not {value!r}.")
            return None, DONTCARE
        slot = given_slot if given_slot in self.domain.cells else "_".join(words(str(given_slot)))
        if slot not in self.domain.cells and slot != "type":
            raise _unknown(f"slot {given_slot!r}", slot, self.domain.requestable, self.domain)
        slot = slot if value is None else self._range_of.get(slot, slot)
        if value is None or slot not in self._values:
            return slot, value
        if known := self._values[slot].get(fold(value)) or self._by_number(slot, value):
            return slot, known
        raise _unknown(f"{slot} {value!r}", value, self.domain.informable[slot], self.domain)

    def _by_number(self, slot: str, value: str) -> str | None:
        """So that `price=80` finds its range, and `stars=4.0` its value."""
        number = number_in(value)
        scale = Scale.of(self.domain, slot) if slot in self.domain.search_slots else None
        return scale.pick(number, None) if scale and number is not None else None


def _is_one(given: Any) -> bool:
    is_pair = isinstance(given, tuple) and len(given) == 2 and isinstance(given[1], Real)
    return is_pair or isinstance(given, str | Act | Mapping)


def _hypothesis(given: Any) -> Heard:
    if isinstance(given, Mapping):
        if unknown := given.keys() - {"act", "slots", "p"}:
            raise ValueError(f"an act has the fields act, slots and p, and not {min(unknown)}")
        slots = given.get("slots", ())
        pairs = slots.items() if isinstance(slots, Mapping) else slots
        given = (Act(given["act"], tuple(pairs)), given.get("p", 1.0))
    act, confidence = (given, 1.0) if isinstance(given, str | Act) else given
    act = parse_act(act) if isinstance(act, str) else act
    return Heard(Act(str(act.kind), tuple((s, v) for s, v in act.slots)), float(confidence))


def _unknown(what: str, word: str, known: tuple[str, ...], domain: Domain) -> UserError:
    near = get_close_matches(word.lower(), known[:1000], 1)
    mend = f"Did you mean {near[0]}?" if near else f"It has {some(list(known), 8)}."
    return UserError(tidy(f"{domain.name} has no {what}. {mend}"))
