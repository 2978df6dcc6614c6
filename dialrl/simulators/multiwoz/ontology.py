"""The domains, intents and slots of MultiWOZ, which ConvLab-3's rules name."""

import re
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple, Self


class Named(IntEnum):
    """A number in arrays, and a word in files."""

    @cached_property
    def text(self) -> str:
        return "NotBook" if self.name == "NOT_BOOK" else self.name.lower().replace("_", " ")

    @classmethod
    def of(cls, text: Any) -> Self:
        """Raises `ValueError` for a word that is none of these."""
        name = "NOT_BOOK" if text == "NotBook" else str(text).upper().replace(" ", "_")
        if name not in cls.__members__:
            raise ValueError(f"MultiWOZ has no {cls.__name__.lower()} {text!r:.60}")
        return cls[name]


class Domain(Named):
    ATTRACTION, GENERAL, HOSPITAL, HOTEL, POLICE, RESTAURANT, TAXI, TRAIN = range(8)


class Intent(Named):
    INFORM, RECOMMEND, REQUEST, SELECT, BOOK, OFFERBOOK, NOBOOK, NOOFFER = range(1, 9)
    BYE, GREET, REQMORE, THANK, WELCOME = range(9, 14)


class Slot(Named):
    """First those that a query can hold, then the book slots, then the rest."""

    NAME, TYPE, AREA, FOOD, PRICE_RANGE, STARS, PARKING, INTERNET, DEPARTMENT = range(9)
    LEAVE_AT, ARRIVE_BY, DEPARTURE, DESTINATION, DAY = range(9, 14)
    BOOK_DAY, BOOK_PEOPLE, BOOK_STAY, BOOK_TIME = range(14, 18)
    ADDRESS, PHONE, POSTCODE, ENTRANCE_FEE, DURATION, PRICE, TRAIN_ID, REF = range(18, 26)
    CHOICE, NOT_BOOK, NONE = range(26, 29)


CONSTRAINT_SLOTS = int(Slot.BOOK_DAY)  # how many of them a query can hold
BELIEF_SLOTS = int(Slot.ADDRESS)  # and a belief or a goal
BOOK_SLOTS = tuple(Slot)[CONSTRAINT_SLOTS:BELIEF_SLOTS]

VENUES = (Domain.ATTRACTION, Domain.HOTEL, Domain.RESTAURANT)
TABLES = tuple(domain for domain in Domain if domain not in (Domain.GENERAL, Domain.TAXI))

BELIEF = {
    Domain.of(domain): tuple(map(Slot.of, slots.split(", ")))
    for domain, slots in {
        "attraction": "type, name, area",
        "hospital": "department",
        "hotel": "name, area, parking, price range, stars, internet, type, book stay, book day, "
        "book people",
        "restaurant": "food, price range, name, area, book time, book day, book people",
        "taxi": "leave at, destination, departure, arrive by",
        "train": "leave at, destination, day, arrive by, departure, book people",
    }.items()
}

MOST_DOMAINS = 3  # in one goal
MOST_RANK = 5
MOST_COUNTED = 10  # rows that match a belief
COUNTS = tuple(map(str, range(MOST_COUNTED + 1)))
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


class Action(NamedTuple):
    """One line of a vocabulary. Its tag is `?`, `none` or a rank."""

    domain: Domain
    intent: Intent
    slot: Slot
    tag: str

    @classmethod
    def of(cls, line: list[str]) -> "Action":
        domain, intent, slot, tag = line
        action = cls(Domain.of(domain), Intent.of(intent), Slot.of(slot), tag)
        if tag not in map(action.tag_at, range(1, MOST_RANK + 1)):
            raise ValueError(f"{action.name:.80} has the wrong tag")
        return action

    def tag_at(self, rank: int) -> str:
        if self.intent == Intent.REQUEST:
            return "?"
        return "none" if self.slot == Slot.NONE else str(rank)

    @property
    def rank(self) -> int:
        return int(self.tag) if self.tag.isdigit() else 1

    @property
    def name(self) -> str:
        """Such as `hotel-inform-price_range-2`, `hotel-request-area` or `hotel-book`."""
        words = [self.domain.text, self.intent.text, self.slot.text.replace(" ", "_"), self.tag]
        return "-".join(word for word in words if word not in ("none", "?"))


NO_TIME = -1


def time_of(text: str) -> int:
    found = re.fullmatch(r"([0-9]{1,2}):([0-9]{2})", text)
    return 100 * int(found[1]) + int(found[2]) if found else NO_TIME
