"""What either side can say, and sets of slots as the bits of one word."""

from enum import IntEnum
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Int, UInt32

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
    """The kind of an act, in TC-Bot's order."""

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


def action_name(kind: str, slots: list[str]) -> str:
    """What an act in words is called as an action. A booking names many slots."""
    return "_".join([kind, *(["taskcomplete"] if "taskcomplete" in slots else slots[:1])])


class SystemAct(NamedTuple):
    """An action with its values filled in."""

    action: Int[Array, ""]
    label: Int[Array, ""]
    slot: Int[Array, ""]  # the one that the action names
    informs: Values


SlotSet = UInt32[Array, ""]

_EACH = np.uint32(1) << np.arange(NO_SLOT, dtype=np.uint32)
UP_TO_EACH = 2 * _EACH - 1
EMPTY = np.uint32(0)


def only(slot: Slot) -> SlotSet:
    return (np.uint32(1) << jnp.asarray(slot, jnp.uint32)) & UP_TO_EACH[-1]


def has(slots: SlotSet, slot: Slot) -> Bool[Array, ""]:
    return (slots & only(slot)) != EMPTY


def members(slots: SlotSet) -> Bool[Array, "slots"]:
    return (slots & _EACH) != EMPTY


def slot_set(chosen: Bool[ArrayLike, "slots"]) -> SlotSet:
    return jnp.sum(jnp.where(chosen, _EACH, EMPTY), dtype=jnp.uint32)


def slot_names(slots: SlotSet) -> list[str]:
    """On the host."""
    return [slot for index, slot in enumerate(SLOTS) if int(slots) >> index & 1]


def filled(values: Values) -> SlotSet:
    return slot_set(values != ABSENT)


def put(values: Values | int, slots: SlotSet, new: Values | Int[Array, ""] | int) -> Values:
    """`values`, but for these slots, which take theirs from `new`."""
    return jnp.where(members(slots), new, values)


def overwrite(values: Values, new: Values) -> Values:
    return jnp.where(new != ABSENT, new, values)
