"""How the user's agenda changes on hearing the system's acts."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax

from dialrl.simulators.arrays import Flag, Index, first_match, first_true, one_of, put
from dialrl.simulators.multiwoz.acts import (
    BOOK_SET,
    Act,
    Acts,
    Set,
    at,
    has,
    only_if,
    value_of,
    when,
)
from dialrl.simulators.multiwoz.database import is_in_time, is_time_slot
from dialrl.simulators.multiwoz.dice import Dice
from dialrl.simulators.multiwoz.ontology import MOST_DOMAINS, Domain, Intent, Slot
from dialrl.simulators.multiwoz.user.agenda import Agenda
from dialrl.simulators.multiwoz.user.goal import Goal
from dialrl.simulators.multiwoz.user.user import User
from dialrl.simulators.multiwoz.values import (
    ANY,
    ASKED,
    DONTCARE,
    EMPTY,
    NONE,
    THE_VENUE,
    YES,
    ZERO,
    Values,
)


class Context(NamedTuple):
    """What a reaction can look at."""

    goal: Goal
    heard: Acts
    values: Values
    dice: Dice


def react(user: User, goal: Goal, said: Acts, values: Values, dice: Dice) -> User:
    context = Context(goal, _hear(said), values, dice)
    current = context.heard.for_each(
        lambda current, act, _: jnp.where(goal.has(act.domain), act.domain, current), user.current
    )
    user, gives_up = _hear_refusals(user._replace(current=current), context)

    def go_on(user: User) -> User:
        return _plan_next(_settle(_reply(user, context), context), context)

    user = when(~gives_up, go_on, user)
    return when(gives_up | ~user.unfinished(goal).any(), User.closing, user)


def _hear(said: Acts) -> Acts:
    def hear(heard: Acts, act: Act, _: Index) -> Acts:
        is_dropped = one_of(act.domain, Domain.HOTEL, Domain.RESTAURANT) & has(BOOK_SET, act.slot)
        value = jnp.where(act.value == EMPTY, NONE, act.value)
        is_there = (value == NONE) & one_of(act.slot, Slot.PARKING, Slot.INTERNET)
        act = first_match(
            ((act.slot == Slot.CHOICE) & (value == ZERO), Act(act.domain, Intent.NOOFFER)),
            otherwise=act._replace(value=jnp.where(is_there, YES, value)),
        )
        return heard.append(act, ~is_dropped)

    return said.for_each(hear, Acts.blank(len(said.words)))


def _hear_refusals(user: User, context: Context) -> tuple[User, Flag]:
    """Pass 1: nooffer and nobook. With whether the user gives up."""
    goal = context.goal

    def hear(carry: tuple[User, Flag, Set], act: Act, _: Index) -> tuple[User, Flag, Set]:
        user, gave_up, refused = carry
        place, counts = goal.place(act.domain), goal.has(act.domain) & ~gave_up
        part, on_first = goal.part(place), at(user.on_first, place)
        nooffer = counts & (act.intent == Intent.NOOFFER) & ~has(refused, act.domain)
        nobook = counts & (act.intent == Intent.NOBOOK)

        def choose_again(user: User) -> User:
            slot = part.first_slot
            inform = Act(act.domain, Intent.INFORM, slot, value_of(part.values, slot))
            agenda = user.agenda.push(inform, context.dice)
            return user._replace(agenda=agenda, on_first=put(user.on_first, place, False))

        gave_up |= (nooffer & ~on_first & (part.wanted != 0)) | (nobook & (part.book != 0))
        user = when(nooffer & on_first, choose_again, user)
        return user, gave_up, refused | only_if(nooffer, act.domain)

    return context.heard.for_each(hear, (user, jnp.bool_(False), jnp.int32(0)))[:2]


class Reply(NamedTuple):
    """What one act of the system makes the user do about a slot."""

    slot: Any
    value: Any = EMPTY  # to inform, if any
    is_answered: Any = False
    is_open_again: Any = False


def _reply(user: User, context: Context) -> User:
    """Pass 2."""
    goal, heard = context.goal, context.heard

    def hear(user: User, act: Act, position: Index) -> User:
        place = goal.place(act.domain)
        part = goal.part(place)
        own = part.own(act.slot, at(user.on_first, place))

        def on_inform() -> Reply:
            times = (at(context.values.time, value) for value in (act.value, own))
            is_right = jnp.where(
                is_time_slot(act.slot), is_in_time(act.slot, *times), act.value == own
            )
            value = first_match(
                (act.slot == Slot.CHOICE, jnp.where(act.value == ZERO + 1, EMPTY, ANY)),
                (is_right, EMPTY),
                otherwise=own,
            )
            is_answered = lax.cond(
                has(part.wanted, act.slot),
                lambda: ~user.agenda.is_pending(act.domain),
                lambda: jnp.bool_(False),
            )
            return Reply(act.slot, value, is_answered)

        def on_request() -> Reply:
            is_place = one_of(act.slot, Slot.DEPARTURE, Slot.DESTINATION)
            venue = goal.part(jnp.where(act.slot == Slot.DEPARTURE, 0, 1))
            name = venue.values[Slot.NAME]
            value = first_match(
                (has(part.wanted, act.slot), EMPTY),
                (
                    (act.domain == Domain.TAXI) & (place == 2) & is_place,
                    jnp.where(name == EMPTY, THE_VENUE + venue.domain, name),
                ),
                (own == EMPTY, DONTCARE),
                otherwise=own,
            )
            return Reply(act.slot, value)

        def on_select() -> Reply:
            def echo() -> Reply:
                size = (heard.each.group == act.group).sum()
                _, _, slot, value = heard.act(position + context.dice.echo(position, size))
                is_wanted = has(part.wanted, slot)
                says_nothing = (value == NONE) | (value == DONTCARE)
                return _typed(Reply(slot, value, is_wanted, is_wanted & says_nothing))

            echoes = (own == EMPTY) & ~user.agenda.is_pending(act.domain)
            return lax.cond(echoes, echo, lambda: _typed(Reply(act.slot, own)))

        ways = {
            on_inform: one_of(act.intent, Intent.INFORM, Intent.RECOMMEND),
            on_request: act.intent == Intent.REQUEST,
            on_select: (act.intent == Intent.SELECT) & _begins_group(heard, position),
            lambda: Reply(act.slot): True,
        }
        reply = lax.switch(
            first_true(jnp.array(list(ways.values()))), [lambda f=f: _typed(f()) for f in ways]
        )
        request = Act(act.domain, Intent.REQUEST, reply.slot)
        inform = Act(act.domain, Intent.INFORM, reply.slot, reply.value)
        agenda = when(reply.is_answered, lambda agenda: agenda.without(request), user.agenda)
        agenda = when(
            reply.value != EMPTY, lambda agenda: agenda.push(inform, context.dice), agenda
        )
        is_here = np.arange(MOST_DOMAINS) == place
        still_open = user.open & ~only_if(is_here & reply.is_answered, reply.slot)
        return user._replace(
            agenda=agenda,
            open=still_open | only_if(is_here & reply.is_open_again, reply.slot),
            booked=user.booked | (is_here & (act.intent == Intent.BOOK) & (part.book != 0)),
        )

    return heard.for_each(
        lambda user, act, position: when(
            goal.has(act.domain), lambda user: hear(user, act, position), user
        ),
        user,
    )


def _typed(reply: Reply) -> Reply:
    return Reply(*map(jnp.asarray, reply, (jnp.int32, jnp.int32, bool, bool)))


def _begins_group(acts: Acts, position: Index) -> Flag:
    return (position == 0) | (acts.act(position - 1).group != acts.act(position).group)


def _settle(user: User, context: Context) -> User:
    """Pass 3: a name settles the choice, and a booking that nobody wants is declined."""
    goal = context.goal
    declines = goal.has(user.current) & (goal.part(goal.place(user.current)).book == 0)

    def hear(agenda: Agenda, act: Act, position: Index) -> Agenda:
        is_named = one_of(act.intent, Intent.INFORM, Intent.RECOMMEND) & (act.slot == Slot.NAME)
        choice = Act(act.domain, Intent.INFORM, Slot.CHOICE)
        agenda = when(is_named, lambda agenda: agenda.without(choice), agenda)
        is_booking = one_of(act.intent, Intent.BOOK, Intent.OFFERBOOK, Intent.NOBOOK)
        return when(
            is_booking & declines & _begins_group(context.heard, position),
            lambda agenda: agenda.push(Act(user.current, Intent.INFORM, Slot.NOT_BOOK)),
            agenda,
        )

    return user._replace(agenda=context.heard.for_each(hear, user.agenda))


def _plan_next(user: User, context: Context) -> User:
    """Last: the first unfinished domain gets its requests, or else its book slots."""
    unfinished = user.unfinished(context.goal)
    place, agenda = first_true(unfinished), user.agenda
    part, still_open = context.goal.part(place), at(user.open, place)
    asks = still_open != 0
    intent: Any = jnp.where(asks, Intent.REQUEST, Intent.INFORM)
    waits = ~unfinished.any() | agenda.is_pending(part.domain) | agenda.holds(part.domain, intent)

    def plan(both: tuple[Set, Agenda]) -> tuple[Set, Agenda]:
        left, agenda = both
        slot = at(part.order, first_true(has(left, part.order)))
        act = Act(part.domain, intent, slot, jnp.where(asks, ASKED, value_of(part.values, slot)))
        return left & ~(1 << slot), agenda.push(act, context.dice)

    slots: Any = first_match((waits, 0), (asks, still_open), otherwise=part.book)
    return user._replace(agenda=lax.while_loop(lambda b: b[0] != 0, plan, (slots, agenda))[1])
