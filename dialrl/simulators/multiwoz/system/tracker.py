"""The rule tracker: each inform of the user overwrites a slot of the belief."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int

from dialrl.simulators.arrays import Flag, Index, first_match, one_of, table
from dialrl.simulators.multiwoz.acts import (
    HEADS,
    Act,
    Acts,
    Set,
    at,
    for_each_member,
    has,
    only_if,
    set_at,
    set_of,
    with_bit,
    words_for,
)
from dialrl.simulators.multiwoz.database import Database
from dialrl.simulators.multiwoz.domain import MultiWOZDomain
from dialrl.simulators.multiwoz.ontology import (
    BELIEF,
    BELIEF_SLOTS,
    MOST_COUNTED,
    MOST_RANK,
    Action,
    Domain,
    Intent,
    Slot,
)
from dialrl.simulators.multiwoz.values import EMPTY, NONE, lexicon_of

BELIEF_SETS = table([set_of(*BELIEF.get(domain, ())) for domain in Domain])

# What the original's loose matching makes of two names, and of an empty value.
_RESTAURANT_NAMES = {"ask": "ask restaurant", "meze bar restaurant": "meze bar"}
_FOR_EMPTY = {
    Domain.ATTRACTION: {
        Slot.TYPE: "swimmingpool",
        Slot.NAME: "abbey pool and astroturf pitch",
        Slot.AREA: "east",
    },
    Domain.HOTEL: {
        Slot.NAME: "a and b guest house",
        Slot.AREA: "east",
        Slot.STARS: "4",
        Slot.TYPE: "guesthouse",
    },
    Domain.RESTAURANT: {
        Slot.FOOD: "italian",
        Slot.NAME: "pizza hut city centre",
        Slot.AREA: "centre",
    },
}


def is_believed(domain: Any, slot: Any) -> Flag:
    """Whether the belief has this slot."""
    return has(at(BELIEF_SETS, domain), slot)


class Tracker(NamedTuple):
    """All that the system knows."""

    belief: Int[Array, "domains belief_slots"]
    matches: Int[Array, "domains"]  # n(d)
    rows: Int[Array, "domains ranks"]  # the first of E(d)
    booked: Set  # of domains
    user_acts: Int[Array, "words"]  # a bit for each line of the vocabulary
    system_acts: Int[Array, "words"]

    def queried(self, database: Database, domains: Set) -> "Tracker":
        """With the rows that now match the belief of these domains."""

        def query(both: tuple[Array, Array], domain: Index) -> tuple[Array, Array]:
            def keep(both: tuple[Index, Array], row: Index) -> tuple[Index, Array]:
                count, rows = both
                return count + 1, set_at(rows, count, to=row)

            count, rows = database.scan(
                domain,
                at(self.belief, domain),
                keep,
                lambda both: both[0] < MOST_COUNTED,
                (jnp.int32(0), jnp.zeros(MOST_COUNTED, jnp.int32)),
            )
            return set_at(both[0], domain, to=count), set_at(both[1], domain, to=rows[:MOST_RANK])

        matches, rows = for_each_member(domains, query, (self.matches, self.rows))
        return self._replace(matches=matches, rows=rows)


class Vocabulary(NamedTuple):
    """The acts of one side that the observation shows."""

    lines: Act  # with its rank for each one's value
    line_of: Int[Array, "heads ranks+1"]  # or -1

    @classmethod
    def of(cls, actions: tuple[Action, ...]) -> "Vocabulary":
        lines = Act(*table([(*action[:3], action.rank) for action in actions]).T.copy())
        line_of = np.full((HEADS, MOST_RANK + 1), -1, np.int16)
        line_of[lines.head, lines.value - 1] = np.arange(len(actions))
        return cls(lines, table(line_of, np.int16))

    @property
    def none_said(self) -> Int[Array, "words"]:
        return jnp.zeros(words_for(len(self.lines.domain)), jnp.int32)

    def bits(self, acts: Acts) -> Int[Array, "words"]:
        """An act's rank is its count so far among those like it, which must be its neighbours."""

        def note(carry: tuple[Array, Index, Index], act: Act, _: Index) -> tuple:
            bits, last, earlier = carry
            earlier = jnp.where(act.head == last, earlier + 1, 0)
            line = at(self.line_of, act.head, earlier).astype(jnp.int32)
            return with_bit(bits, line), act.head, earlier

        return acts.for_each(note, (self.none_said, jnp.int32(0), jnp.int32(0)))[0]


class Understanding(NamedTuple):
    """What the tracker stores for a value."""

    lower: Int[Array, "values"]
    restaurant: Int[Array, "values"]  # as the name of one
    for_empty: Int[Array, "domains belief_slots"]

    @classmethod
    def of(cls, domain: MultiWOZDomain) -> "Understanding":
        lexicon = lexicon_of(domain)
        lower = lexicon.values.lower
        restaurant, for_empty = np.array(lower), np.zeros((len(Domain), BELIEF_SLOTS))
        for said, name in _RESTAURANT_NAMES.items():
            if name in lexicon.texts:
                restaurant[lexicon.among([said])] = lexicon.number(name)
        for each, values in _FOR_EMPTY.items():
            for_empty[each, list(values)] = list(map(lexicon.number, values.values()))
        return cls(lower, table(restaurant), table(for_empty))

    def update(self, belief: Array, turn: Acts) -> tuple[Array, Set]:
        """The belief after a turn, and the domains whose constraints it touched."""

        def take_in(both: tuple[Array, Set], act: Act, _: Index) -> tuple[Array, Set]:
            (belief, touched), (domain, intent, slot, value) = both, act
            is_restaurant = (domain == Domain.RESTAURANT) & (slot == Slot.NAME)
            counts = one_of(intent, Intent.INFORM) & is_believed(domain, slot)
            held = at(belief, domain, slot)
            value = first_match(
                (~counts, held),
                ((value == NONE) | (value == EMPTY), at(self.for_empty, domain, slot)),
                (is_restaurant, at(self.restaurant, value)),
                otherwise=at(self.lower, value),
            )
            touched |= only_if((value != held) & (slot < Slot.BOOK_DAY), domain)
            return set_at(belief, domain, slot, to=value), touched

        return turn.for_each(take_in, (belief, jnp.int32(0)))
