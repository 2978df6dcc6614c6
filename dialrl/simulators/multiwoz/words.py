"""On the host: acts, goals and beliefs in words.

A user's turn has one intent, as in `inform(hotel-area=north)` or `request(hotel-phone)`. The
system's may have many, so each item names its own: `say(hotel-book=00000003, general-reqmore)`.
"""

from itertools import groupby
from typing import Any

import numpy as np

from dialrl import acts
from dialrl.simulators.multiwoz.acts import WORD, Act, Acts, has
from dialrl.simulators.multiwoz.database import databases_of
from dialrl.simulators.multiwoz.domain import MultiWOZDomain
from dialrl.simulators.multiwoz.ontology import (
    BELIEF,
    CONSTRAINT_SLOTS,
    MOST_COUNTED,
    Action,
    Domain,
    Intent,
    Slot,
)
from dialrl.simulators.multiwoz.system.actions import SystemTurn
from dialrl.simulators.multiwoz.system.tracker import Tracker
from dialrl.simulators.multiwoz.user.goal import NO_DOMAIN, Goal, Part
from dialrl.simulators.multiwoz.values import ASKED, CAR_PHONE, CAR_TYPE, EMPTY, NONE, lexicon_of

_DOMAINS, _SLOTS = [domain.text for domain in Domain], [slot.text for slot in Slot]
_ORDINALS = ("first", "second", "third", "fourth", "fifth")
_PURPOSES = {
    Intent.INFORM: "give the {slot} of {row}",
    Intent.RECOMMEND: "recommend {row}, giving its {slot}",
    Intent.REQUEST: "ask the user for the {domain}'s {slot}",
    Intent.SELECT: "ask whether the {slot} of {row} will do",
    Intent.BOOK: "book {row}; the first booking is final",
    Intent.OFFERBOOK: "offer to book {row}",
    Intent.NOBOOK: "say that the {domain} cannot be booked; the user may leave",
    Intent.NOOFFER: "say that no {domain} matches; the user tries another wish, or leaves",
}


def name_of(*parts: Any) -> str:
    """Such as `hotel-inform-price_range`."""
    return "-".join(part.text.replace(" ", "_") for part in parts if part is not Slot.NONE)


def purpose(action: Action) -> str | None:
    domain = action.domain.text
    if action.slot == Slot.CHOICE:
        return "say how many rows match"
    if action.slot == Slot.NONE and action.intent in (Intent.INFORM, Intent.SELECT):
        return None
    row = f"the {_ORDINALS[action.rank - 1]} matching {domain}"
    phrase = _PURPOSES.get(action.intent)
    return phrase and phrase.format(domain=domain, slot=action.slot.text, row=row)


class Words:
    """Its arguments are the NumPy leaves of one dialogue."""

    def __init__(self, domain: MultiWOZDomain) -> None:
        self._domain, self._texts = domain, lexicon_of(domain).texts

    def value(self, number: int, turn: SystemTurn | None = None) -> str:
        if turn and number == CAR_TYPE:
            return self._domain.car_types[int(turn.taxi.car_type)]
        return turn.taxi.phone_text if turn and number == CAR_PHONE else self._texts[number]

    def _shown(self, act: Act, turn: SystemTurn | None = None) -> str | None:
        is_bare = act.value == ASKED and act.intent == Intent.REQUEST
        is_bare |= act.value == NONE and act.slot in (Slot.NONE, Slot.NOT_BOOK)
        return None if is_bare else self.value(act.value, turn)

    def _group(self, group: list[Act], turn: SystemTurn | None = None) -> acts.Act:
        items = [
            (name_of(Domain(act.domain), Slot(act.slot)), self._shown(act, turn))
            for act in group
            if act.domain != Domain.GENERAL
        ]
        return acts.Act(Intent(group[0].intent).text, tuple(items))

    def user_turn(self, turn: Acts) -> acts.Act:
        return self._group(turn.listed()) if turn.size else acts.Act("null")

    def system_turn(self, turn: SystemTurn) -> acts.Act:
        def item(act: Act) -> acts.Item:
            name = name_of(Domain(act.domain), Intent(act.intent), Slot(act.slot))
            return name, self._shown(act, turn)

        return acts.Act(acts.SEVERAL, tuple(map(item, turn.acts.listed())))

    def system_groups(self, turn: SystemTurn) -> str:
        groups = groupby(turn.acts.listed(), lambda act: act.group)
        return " ".join(acts.format_act(self._group(list(group), turn)) for _, group in groups)

    def values(self, values: Any, slots: Any = Slot) -> dict[str, str]:
        """Those that are not empty, by slot."""
        held = (slot for slot in slots if slot < len(values) and values[slot] != EMPTY)
        return {slot.text: self._texts[values[slot]] for slot in held}

    def goal(self, goal: Goal) -> str:
        """Every test dialogue's is written, so this keeps to plain lists."""
        parts = map(Part._make, zip(*(field.tolist() for field in goal.parts), strict=True))
        return " | ".join([self._part(part) for part in parts if part.domain != NO_DOMAIN])

    def _part(self, part: Any) -> str:
        texts = self._texts
        known = [
            f"{_SLOTS[slot]}={texts[value]}" for slot, value in enumerate(part.values) if value
        ]
        phrases = [", ".join(known)] if known else []
        if wanted := [_SLOTS[slot] for slot in part.order if part.wanted >> slot & 1]:
            phrases.append(f"wants {', '.join(wanted)}")
        if part.first_slot != Slot.NONE:
            phrases.append(f"first tries {_SLOTS[part.first_slot]}={texts[part.first_value]}")
        return f"{_DOMAINS[part.domain]}: {'; '.join(phrases)}"

    def belief(self, tracker: Tracker) -> list[str]:
        lines = []
        for domain, slots in BELIEF.items():
            if known := _pairs(self.values(tracker.belief[domain], slots)):
                count = int(tracker.matches[domain])
                matches = f"; matches: {count}{' or more' * (count == MOST_COUNTED)}"
                booked = "; booked" * bool(has(tracker.booked, domain))
                lines.append(f"{domain.text}: {known}{matches * (domain != Domain.TAXI)}{booked}")
        return lines or ["nothing known"]

    def matches(self, tracker: Tracker) -> list[dict[str, str]]:
        """Those of the domain that the user last spoke of, or else the system."""
        sides = (
            (self._domain.user_acts, tracker.user_acts),
            (self._domain.actions, tracker.system_acts),
        )
        spoken = (
            vocabulary[line].domain
            for vocabulary, bits in sides
            for line in np.flatnonzero(_flags(bits))
        )
        domain = next((each for each in spoken if each != Domain.GENERAL), Domain.TAXI)
        if domain == Domain.TAXI:
            return []
        database: Any = databases_of(self._domain)[1]
        slots = np.arange(CONSTRAINT_SLOTS)
        sets = database.set_for[slots, tracker.belief[domain, slots]]
        words = np.bitwise_and.reduce(database.passing[sets])
        start, stop = database.first_word[domain : domain + 2]
        words[:start], words[stop:] = 0, 0
        rows = database.cells[np.flatnonzero(_flags(words))]
        return [{"domain": domain.text, **self.values(row)} for row in rows.tolist()]


def _flags(words: Any) -> Any:
    return has(words[:, None], np.arange(WORD)).ravel()


def _pairs(values: dict[str, str]) -> str:
    return ", ".join(f"{slot}={text}" for slot, text in values.items())
