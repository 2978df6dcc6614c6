"""The handcrafted policy. It reads nothing that the observation and the mask do not show."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool

from dialrl.simulators.arrays import Index, first_match, first_true
from dialrl.simulators.multiwoz.acts import (
    BOOK_SET,
    Act,
    Set,
    at,
    has,
    only_if,
    pack,
    set_of,
    unpack_words,
)
from dialrl.simulators.multiwoz.ontology import Domain, Intent, Slot
from dialrl.simulators.multiwoz.system.tracker import BELIEF_SETS, Tracker
from dialrl.simulators.multiwoz.values import EMPTY

_OFTEN_REWRITTEN = set_of(Slot.AREA, Slot.PRICE_RANGE, Slot.DAY)
_JOURNEY = set_of(Slot.DAY, Slot.DEPARTURE, Slot.DESTINATION)


def topic(user: Act, system: Act, by_user: Array, by_system: Array) -> Index:
    """The domain of the first act on show that is not general; or else general."""
    domains = jnp.concatenate([user.domain, system.domain, np.int32([Domain.GENERAL])])
    shown = jnp.concatenate([by_user, by_system]) & (domains[:-1] != Domain.GENERAL)
    return at(domains, first_true(shown))


def rule(
    tracker: Tracker, user: Act, system: Act, legal: Bool[Array, "actions"]
) -> Bool[Array, "actions"]:
    """`user` and `system` are the two vocabularies, with each line's rank for its value."""
    by_user = unpack_words(tracker.user_acts, len(user.domain))
    by_system = unpack_words(tracker.system_acts, len(system.domain))
    domain = topic(user, system, by_user, by_system)
    filled, is_train = pack(at(tracker.belief, domain) != EMPTY), domain == Domain.TRAIN

    def requested(lines: Act, shown: Array) -> Set:
        asks = shown & (lines.domain == domain) & (lines.intent == Intent.REQUEST)
        return lax.reduce(only_if(asks, lines.slot), np.int32(0), lax.bitwise_or, (0,))

    def say(intent: Any, slots: Any = 1 << Slot.NONE) -> Bool[Array, "actions"]:
        is_meant = (system.group == Act(domain, intent).group) & has(slots, system.slot)
        return is_meant & (system.value == 1) & legal

    doubtful = filled & _OFTEN_REWRITTEN
    asks_again = (doubtful != 0) & (is_train | (requested(system, by_system) == 0))
    no_match = at(tracker.matches, domain) == 0
    lacks_journey = is_train & (filled & _JOURNEY != _JOURNEY)
    book_slots = at(BELIEF_SETS, domain) & BOOK_SET
    can_book = (book_slots != 0) & (filled & book_slots == book_slots)
    books = can_book & ~has(tracker.booked, domain) & ~no_match & ~lacks_journey
    intent, slots = first_match(
        (no_match & asks_again, (Intent.REQUEST, doubtful)),
        (no_match, (Intent.NOOFFER, set_of(Slot.NONE))),
        (lacks_journey, (Intent.REQUEST, _JOURNEY)),
        otherwise=(Intent.INFORM, requested(user, by_user)),
    )
    chosen = say(intent, slots) | (books & say(Intent.BOOK))
    has_nothing = (intent == Intent.INFORM) & ~chosen.any()
    return chosen | (has_nothing & say(Intent.INFORM, set_of(Slot.NAME)))
