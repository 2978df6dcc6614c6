"""The evaluator. It knows the goal and hears the system, and never asks the user."""

import re
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int

from dialrl.simulators.arrays import Flag, Index, first_match, one_of, table
from dialrl.simulators.multiwoz.acts import (
    BOOK_SET,
    Act,
    Acts,
    at,
    for_each_member,
    has,
    only_if,
    pack,
    set_at,
    set_of,
    when,
)
from dialrl.simulators.multiwoz.database import (
    NO_ROW,
    Database,
    databases_of,
    is_in_time,
    is_time_slot,
    passes,
)
from dialrl.simulators.multiwoz.domain import MultiWOZDomain
from dialrl.simulators.multiwoz.ontology import (
    MOST_DOMAINS,
    VENUES,
    WEEKDAYS,
    Domain,
    Intent,
    Slot,
)
from dialrl.simulators.multiwoz.system.tracker import BELIEF_SETS, Tracker
from dialrl.simulators.multiwoz.user.goal import NO_DOMAIN, Goal
from dialrl.simulators.multiwoz.values import (
    ASKED,
    DONTCARE,
    EMPTY,
    NO,
    NONE,
    UNLISTED,
    Values,
    lexicon_of,
)

_NEVER_TOLD = BOOK_SET | set_of(Slot.CHOICE, Slot.NONE)
_NEVER_NONE = (Slot.DURATION, Slot.PRICE, Slot.POSTCODE, Slot.STARS, Slot.TRAIN_ID, Slot.PHONE)
_PLACES = set_of(Slot.DEPARTURE, Slot.DESTINATION)
_NEEDLESS = table(  # by domain, the slots that count against precision if nobody wants them
    [
        set_of(Slot.PHONE, Slot.FOOD, Slot.INTERNET, Slot.PARKING, Slot.STARS, Slot.REF)
        | (domain in VENUES) << Slot.AREA
        | (domain in (Domain.ATTRACTION, Domain.HOTEL)) << Slot.TYPE
        for domain in Domain
    ]
)


class Notes(NamedTuple):
    """What the evaluator has recorded. An axis of 3 is that of the goal's parts."""

    told: Int[Array, "domains"]  # a set of slots
    invalid: Index
    answers: Int[Array, "3 slots"]
    booked_row: Int[Array, "3"]  # or NO_ROW
    booked_right: Int[Array, "3"]  # the set of book slots that were then believed rightly

    @classmethod
    def blank(cls) -> "Notes":
        return cls(
            jnp.zeros(len(Domain), jnp.int32),
            jnp.int32(0),
            jnp.full((MOST_DOMAINS, len(Slot)), ASKED, jnp.int32),
            jnp.full(MOST_DOMAINS, NO_ROW, jnp.int32),
            jnp.zeros(MOST_DOMAINS, jnp.int32),
        )


class Verdict(NamedTuple):
    """A share is NaN where the goal has nothing for it to be a share of."""

    tp: Index
    fp: Index
    fn: Index
    complete: Flag
    book_rate: Float[Array, ""]
    book_match: Float[Array, ""]
    goal_match: Float[Array, ""]

    @classmethod
    def blank(cls) -> "Verdict":
        count, share = jnp.int32(0), jnp.float32(0)
        return cls(count, count, count, jnp.bool_(False), share, share, share)

    @property
    def f1(self) -> Any:
        score = 2 * self.tp / jnp.maximum(2 * self.tp + self.fp + self.fn, 1)
        return jnp.where(self.tp + self.fn == 0, np.nan, score)

    @property
    def success(self) -> Flag:
        return (self.fn == 0) & ~(self.book_rate < 1) & (self.goal_match == 1)

    @property
    def strict_success(self) -> Flag:
        return self.success & ~(self.book_match < 1)


class Evaluator(NamedTuple):
    """It has the judge's copy of the databases."""

    database: Database
    values: Values
    invalid_for: Int[Array, "values"]  # a set of slots

    @classmethod
    def of(cls, domain: MultiWOZDomain) -> "Evaluator":
        lexicon = lexicon_of(domain)
        times = [text for text in lexicon.texts if re.fullmatch(r"\d\d:\d\d", text)]
        valid = {
            Slot.AREA: lexicon.among(["centre", "east", "south", "west", "north"]),
            Slot.PRICE_RANGE: lexicon.among(["cheap", "moderate", "expensive", "free"]),
            Slot.DAY: lexicon.among(WEEKDAYS),
            **dict.fromkeys((Slot.LEAVE_AT, Slot.ARRIVE_BY), lexicon.among(times)),
            **dict.fromkeys(_NEVER_NONE, ~lexicon.among(["none"])),
        }
        invalid_for = sum(~is_valid * (1 << slot) for slot, is_valid in valid.items())
        return cls(databases_of(domain)[0], lexicon.values, table(invalid_for))

    def record(self, notes: Notes, goal: Goal, acts: Acts, tracker: Tracker) -> Notes:
        def record(notes: Notes, act: Act, _: Index) -> Notes:
            domain, intent, slot, value = act
            value = jnp.where(value == EMPTY, NONE, value)
            informs = one_of(intent, Intent.INFORM, Intent.RECOMMEND)
            left_out = _NEVER_TOLD | jnp.where(domain == Domain.TAXI, BELIEF_SETS[Domain.TAXI], 0)
            tells = (informs | (intent == Intent.OFFERBOOK)) & ~has(left_out, slot)
            tells &= value != DONTCARE
            is_excused = (domain == Domain.RESTAURANT) & (slot == Slot.PHONE)
            is_valid = ~has(at(self.invalid_for, value), slot) | is_excused
            told = at(notes.told, domain) | only_if(tells & is_valid, slot)

            place, in_goal = goal.place(domain), goal.has(domain)
            is_quoted = (value == np.array([ASKED, NONE, DONTCARE, NO])).any()
            answer = first_match(
                (~(informs & in_goal), at(notes.answers, place, slot)),
                (is_quoted, UNLISTED),
                otherwise=value,
            )

            def book(notes: Notes) -> Notes:
                right = pack(at(tracker.belief, domain) == goal.part(place).values)
                return notes._replace(
                    booked_row=set_at(notes.booked_row, place, to=at(tracker.rows, domain, 0)),
                    booked_right=set_at(notes.booked_right, place, to=right),
                )

            books = (intent == Intent.BOOK) & (value != NONE) & in_goal
            notes = when(books & (at(notes.booked_row, place) == NO_ROW), book, notes)
            return notes._replace(
                told=set_at(notes.told, domain, to=told),
                invalid=notes.invalid + (tells & ~is_valid),
                answers=set_at(notes.answers, place, slot, to=answer),
            )

        return acts.for_each(record, notes)

    def judge(self, notes: Notes, goal: Goal) -> Verdict:
        parts, size = goal.parts, lax.population_count
        told = notes.told[parts.domain]
        known = jnp.where(
            parts.domain == np.arange(len(Domain))[:, None], parts.wanted | parts.info, 0
        )
        needless = notes.told & _NEEDLESS & ~known.sum(axis=1)
        has_book, has_booking = parts.book != 0, notes.booked_row != NO_ROW
        fn = size(parts.wanted & ~told).sum()
        count = (parts.domain != NO_DOMAIN).sum()

        def add(place: Index, sums: tuple[Array, Array]) -> tuple[Array, Array]:
            rate = lax.cond(
                at(has_book & has_booking, place),
                lambda: self._share_met(at(notes.booked_row, place), goal, place),
                lambda: jnp.float32(0),
            )
            return sums[0] + rate, sums[1] + self._fits(notes, goal, place)

        rates, fits = lax.fori_loop(0, count, add, (jnp.float32(0), jnp.int32(0)))
        rightly = size(notes.booked_right & parts.book) / jnp.maximum(size(parts.book), 1)
        return Verdict(
            tp=size(parts.wanted & told).sum(),
            fp=notes.invalid + size(needless).sum(),
            fn=fn,
            complete=(fn == 0) & (has_booking | ~has_book).all(),
            book_rate=rates / has_book.sum(),
            book_match=rightly.sum() / has_book.sum(),
            goal_match=fits / count,
        )

    def _share_met(self, row: Index, goal: Goal, place: Index) -> Float[Array, ""]:
        """Of the constraints, by the booked row."""
        part = goal.part(place)

        def count(met: Index, slot: Index) -> Index:
            cell, value = at(self.database.cells, row, slot), at(part.values, slot)
            in_time = is_in_time(slot, at(self.values.time, cell), at(self.values.time, value))
            return met + jnp.where(is_time_slot(slot), in_time, cell == value)

        slots = part.info & ~_PLACES
        met, asked = for_each_member(slots, count, jnp.int32(0)), lax.population_count(slots)
        return jnp.where(asked > 0, met / asked, 1)

    def _fits(self, notes: Notes, goal: Goal, place: Index) -> Flag:
        """Whether a row, and the booked one if there should be one, has all that was answered."""
        part, booked = goal.part(place), at(notes.booked_row, place)
        any_answer_does = one_of(part.domain, Domain.TAXI, Domain.POLICE, Domain.HOSPITAL)
        checked = jnp.where(any_answer_does, 0, part.wanted)

        def fits(row: Index) -> Flag:
            def check(so_far: Flag, slot: Index) -> Flag:
                cell, answer = at(self.database.cells, row, slot), at(notes.answers, place, slot)
                return so_far & passes(self.values, slot, cell, answer)

            may_be = (part.book == 0) | (booked == NO_ROW) | (row == booked)
            return for_each_member(checked, check, may_be)

        return self.database.any(part.domain, part.values, fits)
