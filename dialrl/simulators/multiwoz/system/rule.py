"""The handcrafted policy, which sees only the observation and the mask."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool

from dialrl.core import Observation, View
from dialrl.simulators.arrays import Index, first_match, first_true
from dialrl.simulators.multiwoz.acts import BOOK_SET, Act, Set, at, has, only_if, set_of
from dialrl.simulators.multiwoz.ontology import Domain, Intent, Slot
from dialrl.simulators.multiwoz.system.observation import BELIEVED, LEVELS, SHOWN
from dialrl.simulators.multiwoz.system.tracker import BELIEF_SETS

_OFTEN_REWRITTEN = set_of(Slot.AREA, Slot.PRICE_RANGE, Slot.DAY)
_JOURNEY = set_of(Slot.DAY, Slot.DEPARTURE, Slot.DESTINATION)


class Rule(NamedTuple):
    """The two vocabularies, with each line's rank for its value."""

    user: Act
    system: Act

    def topic(self, view: View, seen: Observation) -> Index:
        """The domain of the first act on show that is not general; or else general."""
        domains = jnp.concatenate([self.user.domain, self.system.domain])
        shown = (seen.views[view.name][: len(domains)] > 0) & (domains != Domain.GENERAL)
        first = first_true(shown)
        return jnp.where(first < len(domains), at(domains, first), Domain.GENERAL)

    def actions(self, domain: Index, intent: Any, slots: Any) -> Bool[Array, "actions"]:
        """Those of rank 1 for a set of slots."""
        is_meant = (self.system.group == Act(domain, intent).group) & has(slots, self.system.slot)
        return is_meant & (self.system.value == 1)

    def choose(self, view: View, seen: Observation) -> Bool[Array, "actions"]:
        bits = {name: seen.views[view.name][start:stop] > 0 for name, start, stop in view.blocks}
        domain = self.topic(view, seen)
        is_train, is_shown = domain == Domain.TRAIN, np.array(SHOWN) == domain

        def slots(domains: Any, slots: Any, among: Array) -> Set:
            members = only_if(among & (domains == domain), slots)
            return lax.reduce(members, np.int32(0), lax.bitwise_or, (0,))

        def requested(lines: Act, side: str) -> Set:
            return slots(lines.domain, lines.slot, bits[side] & (lines.intent == Intent.REQUEST))

        def say(intent: Any, slots: Any = 1 << Slot.NONE) -> Bool[Array, "actions"]:
            return self.actions(domain, intent, slots) & seen.legal

        believed = np.array(BELIEVED, np.int32)
        filled = slots(believed[:, 0], believed[:, 1], bits["filled"])
        no_match = (bits["matches"][::LEVELS] & is_shown).any()
        doubtful = filled & _OFTEN_REWRITTEN
        asks_again = (doubtful != 0) & (is_train | (requested(self.system, "system") == 0))
        intent, about = first_match(
            (no_match & asks_again, (Intent.REQUEST, doubtful)),
            (no_match, (Intent.NOOFFER, set_of(Slot.NONE))),
            (is_train & (filled & _JOURNEY != _JOURNEY), (Intent.REQUEST, _JOURNEY)),
            otherwise=(Intent.INFORM, requested(self.user, "user")),
        )
        book_slots, answers = at(BELIEF_SETS, domain) & BOOK_SET, intent == Intent.INFORM
        can_book = (book_slots != 0) & (filled & book_slots == book_slots)
        books = answers & can_book & ~(bits["booked"] & is_shown).any()
        chosen = say(intent, about) | (books & say(Intent.BOOK))
        return chosen | (answers & ~chosen.any() & say(Intent.INFORM, set_of(Slot.NAME)))
