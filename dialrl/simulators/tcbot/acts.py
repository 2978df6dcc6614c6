"""What either side can say."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from jaxtyping import Array, Int

from dialrl.simulators.tcbot.files import SLOTS

SLOT = {name: index for index, name in enumerate(SLOTS)}
NO_SLOT = len(SLOTS)  # belongs to no set of slots
MOVIENAME, TASKCOMPLETE, TICKET = SLOT["moviename"], SLOT["taskcomplete"], SLOT["ticket"]

# A value is a code. These four mean the same in every slot; the domain's own follow them.
SPECIAL_VALUES = (None, "I do not care", "NO VALUE MATCHES!!!", "Ticket Available")
ABSENT, DONTCARE, NOMATCH, AVAILABLE = range(len(SPECIAL_VALUES))

Slot = Int[Array, ""] | int
Values = Int[Array, "slots"]  # a value for each slot, ABSENT where there is none


class Label(IntEnum):
    REQUEST = 0
    INFORM = 1
    CONFIRM_QUESTION = 2
    CONFIRM_ANSWER = 3
    GREETING = 4
    CLOSING = 5
    MULTIPLE_CHOICE = 6
    THANKS = 7
    WELCOME = 8
    DENY = 9
    NOT_SURE = 10


# fmt: off
_FIRST = ("moviename", "theater", "starttime", "date")
_REST = (
    "genre", "state", "city", "zip", "critic_rating", "mpaa_rating", "distanceconstraints",
    "video_format", "theater_chain", "price", "actor", "description", "other", "numberofkids",
)
# fmt: on
_BARE = (Label.CONFIRM_QUESTION, Label.CONFIRM_ANSWER, Label.THANKS, Label.DENY)
_ACTIONS: tuple[tuple[Label, str], ...] = (
    *((label, "") for label in _BARE),
    *((Label.INFORM, slot) for slot in (*_FIRST, *_REST, "taskcomplete", "ticket")),
    *((Label.REQUEST, slot) for slot in (*_FIRST, "numberofpeople", *_REST)),
)

ACTION_NAMES = tuple(f"{label.name.lower()}_{slot}".rstrip("_") for label, slot in _ACTIONS)
ACTION_LABELS = np.array([label for label, _ in _ACTIONS], np.int32)
ACTION_SLOTS = np.array([SLOT.get(slot, NO_SLOT) for _, slot in _ACTIONS], np.int32)

_RULE_REQUESTS = ("moviename", "starttime", "city", "date", "theater", "numberofpeople")
_RULE = (*(f"request_{slot}" for slot in _RULE_REQUESTS), "inform_taskcomplete", "thanks")
RULE_AGENT = np.array([ACTION_NAMES.index(name) for name in _RULE], np.int32)


class SystemAct(NamedTuple):
    """An action with its values filled in."""

    action: Int[Array, ""]
    label: Int[Array, ""]
    slot: Int[Array, ""]  # the one that the action names
    informs: Values
