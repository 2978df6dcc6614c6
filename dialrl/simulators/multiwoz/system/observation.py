"""What a policy sees of the tracker: ConvLab-3's binary vector, and the mask."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Int

from dialrl.core import Label, View
from dialrl.simulators.arrays import table
from dialrl.simulators.multiwoz.acts import has, pack, pack_words, unpack_words
from dialrl.simulators.multiwoz.domain import MultiWOZDomain
from dialrl.simulators.multiwoz.ontology import (
    BELIEF,
    BOOK_SLOTS,
    MOST_COUNTED,
    Action,
    Domain,
    Intent,
    Slot,
)
from dialrl.simulators.multiwoz.system.tracker import Tracker
from dialrl.simulators.multiwoz.values import EMPTY

BELIEVED = [(domain, slot) for domain, slots in BELIEF.items() for slot in slots]

SHOWN = [
    Domain.RESTAURANT,
    Domain.HOTEL,
    Domain.ATTRACTION,
    Domain.TRAIN,
    Domain.HOSPITAL,
    Domain.POLICE,
]
LEVELS = 6
_FEWEST = {Domain.TRAIN: (0, 1, 3, 6, 11, 11, 11)}  # the matches at which each level begins
_USUAL_FEWEST = (0, 1, 2, 3, 4, 5, 11)


def label(action: Action, side: str = "") -> Label:
    kind = f"{side} {action.intent.text} {action.tag * action.tag.isdigit()}".strip()
    return Label(action.domain.text, kind, "" if action.slot == Slot.NONE else action.slot.text)


def view(domain: MultiWOZDomain) -> View:
    blocks = {
        "user": [label(act, "user") for act in domain.user_acts],
        "system": [label(action, "system") for action in domain.actions],
        "filled": [Label(each.text, "filled", slot.text) for each, slot in BELIEVED],
        "booked": [Label(each.text, "booked") for each in SHOWN],
        "matches": [Label(each.text, f"matches {i}") for each in SHOWN for i in range(LEVELS)],
        "over": [Label("", "over")],
    }
    whole = View.of("belief", {name: len(labels) for name, labels in blocks.items()})
    return whole._replace(labels=tuple(each for labels in blocks.values() for each in labels))


def _filled(tracker: Tracker) -> Bool[Array, "believed"]:
    domains, slots = np.array(BELIEVED).T
    return tracker.belief[domains, slots] != EMPTY


def vector(tracker: Tracker, user_acts: int, actions: int) -> Array:
    fewest = np.array([_FEWEST.get(each, _USUAL_FEWEST) for each in SHOWN])
    matches = tracker.matches[np.array(SHOWN), None]
    levels = pack((fewest[:, :-1] <= matches) & (matches < fewest[:, 1:]))
    return unpack_words(
        (tracker.user_acts, user_acts),
        (tracker.system_acts, actions),
        (pack(_filled(tracker))[None], len(BELIEVED)),
        (pack(has(tracker.booked, np.array(SHOWN)))[None], len(SHOWN)),
        *((level[None], LEVELS) for level in levels),
        (np.zeros(1, np.int32), 1),  # the original sets it only after a dialogue's end
    ).astype(np.float32)


def _is_masked_at(action: Action, matches: int) -> bool:
    has_rank = action.intent in (Intent.INFORM, Intent.RECOMMEND, Intent.SELECT)
    return (
        (has_rank and action.tag.isdigit() and action.rank > matches)
        or (action.intent == Intent.NOOFFER and matches > 0)
        or (action.intent in (Intent.NOOFFER, Intent.NOBOOK) and action.slot != Slot.NONE)
    )


def _is_masked_without(action: Action, domain: Domain, slot: Slot) -> bool:
    only_repeats = slot in BOOK_SLOTS or domain == Domain.TAXI
    return only_repeats and action[:3] == (domain, Intent.INFORM, slot)


class Mask(NamedTuple):
    """The actions that are masked, as words of bits."""

    at_matches: Int[Array, "domains matches words"]
    while_empty: Int[Array, "words believed"]

    @classmethod
    def of(cls, actions: tuple[Action, ...]) -> "Mask":
        counts = range(MOST_COUNTED + 1)
        at_matches = [
            [[a.domain == domain and _is_masked_at(a, n) for a in actions] for n in counts]
            for domain in Domain
        ]
        while_empty = [[_is_masked_without(a, *each) for a in actions] for each in BELIEVED]
        return cls(
            table(pack_words(np.array(at_matches), np)),
            table(pack_words(np.array(while_empty), np).T.copy()),
        )

    def allowed(self, tracker: Tracker) -> Int[Array, "words"]:
        by_matches = self.at_matches[np.arange(len(Domain)), tracker.matches]
        is_filled = has(pack(_filled(tracker)), np.arange(len(BELIEVED)))
        by_belief = jnp.where(is_filled, 0, self.while_empty)
        return ~(_union(by_matches, 0) | _union(by_belief, 1))


def _union(sets: Array, axis: int) -> Array:
    return lax.reduce(sets, np.int32(0), lax.bitwise_or, (axis,))
