"""Drawing a goal."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int

from dialrl.backend.draws import Draws, Key, fold
from dialrl.simulators.arrays import Flag, Index, put, table
from dialrl.simulators.multiwoz.acts import (
    Set,
    SlotValues,
    at,
    for_each_member,
    has,
    only_if,
    pack,
    set_at,
    set_of,
    when,
)
from dialrl.simulators.multiwoz.database import Database
from dialrl.simulators.multiwoz.dice import draw_member
from dialrl.simulators.multiwoz.domain import GoalOdds, MultiWOZDomain
from dialrl.simulators.multiwoz.ontology import BELIEF_SLOTS, MOST_DOMAINS, Domain, Slot
from dialrl.simulators.multiwoz.user.goal import NO_DOMAIN, Goal, Part
from dialrl.simulators.multiwoz.values import (
    ASKED,
    CAMBRIDGE,
    EMPTY,
    MONDAY,
    ZERO,
    lexicon_of,
)

MOST_TRIES = 100  # to change constraints that match no row
_PLACES = set_of(Slot.DEPARTURE, Slot.DESTINATION)


class Lists(NamedTuple):
    """Lists of weighted options, laid end to end."""

    options: Int[Array, "options"]
    reached: Float[Array, "options"]  # the share of its list's weight up to and with each
    start: Int[Array, "..."]  # of each list
    size: Int[Array, "..."]

    @classmethod
    def of(cls, lists: list[dict[int, float]], shape: tuple[int, ...]) -> "Lists":
        sums = [np.cumsum(list(each.values())) for each in lists]
        sizes = np.array(list(map(len, lists)))
        return cls(
            table([option for each in lists for option in each]),
            table(np.concatenate([each / each[-1] for each in sums if len(each)]), np.float32),
            table((np.cumsum(sizes) - sizes).reshape(shape)),
            table(sizes.reshape(shape)),
        )

    def weighted(self, draws: Draws, *which: Any) -> Index:
        share, start = draws.uniform(), at(self.start, *which)
        place = lax.while_loop(lambda i: at(self.reached, i) < share, lambda i: i + 1, start)
        return at(self.options, place)

    def uniform(self, draws: Draws, *which: Any) -> Index:
        return at(self.options, at(self.start, *which) + draws.below(at(self.size, *which)))


class GoalModel(NamedTuple):
    """ConvLab-3's tables of odds."""

    sequences: Int[Array, "sequences 3"]
    sequence: Lists
    slot_sets: Lists  # for each domain
    values: Lists  # for each domain and slot
    wanted_chance: Float[Array, "domains slots"]
    wanted_order: Int[Array, "domains wanted"]
    booking_chance: Float[Array, "domains"]
    book: Int[Array, "domains"]  # a set
    book_order: Int[Array, "domains book"]
    early_chance: Float[Array, "domains book"]

    @classmethod
    def of(cls, domain: MultiWOZDomain) -> "GoalModel":
        number = lexicon_of(domain).number
        odds = [domain.odds.get(each, GoalOdds({}, {}, {}, {}, 0)) for each in Domain]

        def padded(lists: list[Any], filler: Any, dtype: type = np.int32, least: int = 1) -> Any:
            width = max(least, *map(len, lists))
            return table([[*each, *[filler] * (width - len(each))] for each in lists], dtype)

        values = [
            {number(text): weight for text, weight in each.values.get(Slot(slot), {}).items()}
            for each in odds
            for slot in range(BELIEF_SLOTS)
        ]
        slot_sets = [{set_of(*s): n for s, n in each.slot_sets.items()} for each in odds]
        return cls(
            sequences=padded(list(domain.sequences), NO_DOMAIN, least=MOST_DOMAINS),
            sequence=Lists.of([dict(enumerate(domain.sequences.values()))], (1,)),
            slot_sets=Lists.of(slot_sets, (len(Domain),)),
            values=Lists.of(values, (len(Domain), BELIEF_SLOTS)),
            wanted_chance=table([[o.wanted.get(s, 0) for s in Slot] for o in odds], np.float32),
            wanted_order=padded([each.wanted for each in odds], Slot.NONE),
            booking_chance=table([each.booking for each in odds], np.float32),
            book=table([set_of(*each.book) for each in odds]),
            book_order=padded([each.book for each in odds], Slot.NONE),
            early_chance=padded([each.book.values() for each in odds], 0, np.float32),
        )

    def draw(self, database: Database, key: Key) -> Goal:
        blank = Goal(jax.tree.map(lambda x: jnp.stack([x] * MOST_DOMAINS), self._blank_part()))

        def attempt(key: Key) -> tuple[Goal, Flag]:
            draws = Draws(key)
            sequence = at(self.sequences, self.sequence.weighted(draws, 0))
            parts_key = draws.key()

            def add_part(place: Index, parts: Part) -> Part:
                def attempt(key: Key) -> tuple[Part, Flag]:
                    return self._draw_part(database, at(sequence, place), Draws(key))

                part = _until_good(attempt, fold(parts_key, place), self._blank_part())
                return jax.tree.map(lambda all, one: set_at(all, place, to=one), parts, part)

            parts = lax.fori_loop(0, (sequence != NO_DOMAIN).sum(), add_part, blank.parts)
            return _tied_together(Goal(parts), database, draws)

        return _until_good(attempt, key, blank)

    def _blank_part(self) -> Part:
        order = np.full(self.wanted_order.shape[1] + 2 * self.book_order.shape[1], Slot.NONE)
        fields = NO_DOMAIN, np.zeros(BELIEF_SLOTS), 0, order, Slot.NONE, EMPTY
        return Part(*(jnp.asarray(np.asarray(field, np.int32)) for field in fields))

    def _draw_part(self, database: Database, domain: Index, draws: Draws) -> tuple[Part, Flag]:
        """With whether it will do, or must be started again."""
        info = self.slot_sets.weighted(draws, domain)
        info |= jnp.where(domain == Domain.TAXI, _PLACES, 0)
        wanted = pack(draws.chance(at(self.wanted_chance, domain))) & ~info
        book = jnp.where(draws.chance(at(self.booking_chance, domain)), at(self.book, domain), 0)
        book_order = at(self.book_order, domain)
        early = jnp.where(draws.chance(at(self.early_chance, domain)), book_order, Slot.NONE)
        order = jnp.concatenate([at(self.wanted_order, domain), early, book_order])
        key = draws.key()

        def fill_in(part: Part) -> Part:
            draws = Draws(key)
            values = self._draw_values(database, domain, info | book, draws)
            part, matches = self._matching(database, part._replace(values=values), draws.key())
            part = part._replace(wanted=part.wanted & ~_unanswerable(database, part))
            return part._replace(domain=jnp.where(matches, domain, NO_DOMAIN))

        part = self._blank_part()._replace(domain=domain, wanted=wanted, order=order)
        part = when((wanted | book) != 0, fill_in, part)
        will_do = (part.domain == domain) & ((part.wanted | book) != 0)
        # Under `vmap`, a goal with fewer domains than another draws parts that it throws away.
        return part, will_do | (domain == NO_DOMAIN)

    def _draw_values(
        self, database: Database, domain: Index, slots: Set, draws: Draws
    ) -> SlotValues:
        def fill(slots: Set, values: SlotValues, key: Key) -> SlotValues:
            def fill_slot(values: SlotValues, slot: Index) -> SlotValues:
                value = self.values.weighted(Draws(fold(key, slot)), domain, slot)
                return set_at(values, slot, to=value)

            return for_each_member(slots, fill_slot, values)

        values = fill(slots, jnp.zeros(BELIEF_SLOTS, jnp.int32), draws.key())
        goes_nowhere = (domain == Domain.TAXI) & (
            values[Slot.DEPARTURE] == values[Slot.DESTINATION]
        )
        either = jnp.where(draws.chance(0.5), Slot.DEPARTURE, Slot.DESTINATION)
        values = fill(only_if(goes_nowhere, either), values, draws.key())
        row = database.first_row(domain) + draws.below(at(database.size, domain))
        from_row = (domain == Domain.TRAIN) & has(_PLACES, np.arange(BELIEF_SLOTS))
        return jnp.where(from_row, at(database.cells, row)[:BELIEF_SLOTS], values)

    def _matching(self, database: Database, part: Part, key: Key) -> tuple[Part, Flag]:
        """Constraints that match no row become the first choice, and one of them is changed."""

        def attempt(last: tuple) -> tuple:
            tries = last[0]
            draws = Draws(fold(key, tries))
            slot = jnp.where(tries == 0, Slot.NONE, draw_member(draws, part.info))
            values = put(part.values, slot, self.values.uniform(draws, part.domain, slot))
            return tries + 1, slot, values, database.any(part.domain, values)

        _, slot, values, matches = lax.while_loop(
            lambda last: (last[0] <= MOST_TRIES) & ~last[-1],
            attempt,
            (jnp.int32(0), part.first_slot, part.values, jnp.bool_(False)),
        )
        slot = jnp.where(part.domain == Domain.TRAIN, Slot.NONE, slot)
        return part._replace(
            values=values, first_slot=slot, first_value=part.own(slot, jnp.bool_(False))
        ), matches


def _until_good(attempt: Any, key: Key, blank: Any) -> Any:
    def again(last: tuple) -> tuple:
        return last[0] + 1, *attempt(fold(key, last[0]))

    return lax.while_loop(lambda last: ~last[-1], again, (jnp.int32(0), blank, jnp.bool_(False)))[1]


def _unanswerable(database: Database, part: Part) -> Set:
    """An entrance fee or a restaurant's phone, if a matching row does not give it."""
    slot = jnp.where(part.domain == Domain.RESTAURANT, Slot.PHONE, Slot.ENTRANCE_FEE)

    def lacks_it(row: Index) -> Flag:
        cell = at(database.cells, row, slot)
        return (cell == EMPTY) | (cell == ASKED)

    searched = jnp.where(has(part.wanted, slot), part.domain, NO_DOMAIN)
    return only_if(database.any(searched, part.values, lacks_it), slot)


def _tied_together(goal: Goal, database: Database, draws: Draws) -> tuple[Goal, Flag]:
    """What the domains of one goal share, and whether a train still matches."""
    taxi, restaurant = goal.place(Domain.TAXI), goal.place(Domain.RESTAURANT)
    follows_venues = taxi > 0
    for slot in (Slot.DEPARTURE, Slot.DESTINATION):
        goal = goal.with_value(Domain.TAXI, slot, EMPTY, follows_venues)
    time = goal.value(Domain.RESTAURANT, Slot.BOOK_TIME)
    to_dinner = (time != EMPTY) & (restaurant == taxi - 1)
    goal = goal.with_value(Domain.TAXI, Slot.LEAVE_AT, EMPTY, to_dinner)
    goal = goal.with_value(Domain.TAXI, Slot.ARRIVE_BY, time, to_dinner)

    area, dinner = goal.value(Domain.ATTRACTION, Slot.AREA), goal.part(restaurant)
    may_share = (area != EMPTY) & (goal.value(Domain.RESTAURANT, Slot.AREA) != EMPTY)
    may_share &= (restaurant > goal.place(Domain.ATTRACTION)) & ~dinner.has_first
    searched = jnp.where(may_share & draws.chance(0.5), Domain.RESTAURANT, NO_DOMAIN)
    shares = database.any(searched, put(dinner.values, Slot.AREA, area))
    goal = goal.with_value(Domain.RESTAURANT, Slot.AREA, area, shares)

    day, people, stay = (
        goal.value(Domain.HOTEL, slot) for slot in (Slot.BOOK_DAY, Slot.BOOK_PEOPLE, Slot.BOOK_STAY)
    )
    both_book = (day != EMPTY) & (time != EMPTY)
    goal = goal.with_value(Domain.RESTAURANT, Slot.BOOK_DAY, day, both_book)
    same_party = both_book & draws.chance(0.5)
    goal = goal.with_value(Domain.RESTAURANT, Slot.BOOK_PEOPLE, people, same_party)

    arrives = goal.value(Domain.TRAIN, Slot.DESTINATION) == CAMBRIDGE
    leaves = goal.value(Domain.TRAIN, Slot.DEPARTURE) == CAMBRIDGE
    travel_day = jnp.where(arrives, day, MONDAY + lax.rem(day - MONDAY + stay - ZERO, 7))
    moves = (day != EMPTY) & (arrives | leaves)
    goal = goal.with_value(Domain.TRAIN, Slot.DAY, travel_day, moves)
    searched = jnp.where(moves, Domain.TRAIN, NO_DOMAIN)
    return goal, ~moves | database.any(searched, goal.part(goal.place(Domain.TRAIN)).values)
