"""The simulated user's state, and how they speak."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax

from dialrl.backend.draws import Draws, Key, fold
from dialrl.simulators.arrays import Flag, Index, first_match, one_of, put
from dialrl.simulators.pydial.acts import (
    DONTCARE,
    EMPTY,
    GIVEN,
    NO_SLOT,
    TYPE,
    Act,
    Kind,
    SystemAct,
    is_real,
    item,
    slot_of,
    value_of,
)
from dialrl.simulators.pydial.database import Database
from dialrl.simulators.pydial.ontology import Ontology
from dialrl.simulators.pydial.user.agenda import Agenda
from dialrl.simulators.pydial.user.goal import Goal, Question, Requests
from dialrl.simulators.pydial.user.habits import Habits


class TurnContext(NamedTuple):
    """What a user's reaction can look at."""

    act: SystemAct
    habits: Habits
    ontology: Ontology
    database: Database
    key: Key


class User(NamedTuple):
    """What the user wants, has yet to say, and will still put up with."""

    goal: Goal
    agenda: Agenda
    reply: Act  # lies on top of the agenda until it is spoken; null() if there is none
    patience: Index
    full_patience: Index
    has_weighed_offer: Flag
    gave_up: Flag
    question: Question | None  # only the users of a table have one

    @classmethod
    def new(
        cls, goal: Goal, constraints: Index, patience: Index, question: Question | None = None
    ) -> "User":
        """They plan to name the type of thing, then each of `constraints` in order."""
        opens_with_question = question is not None and question.is_open
        plan = jnp.append(
            constraints[::-1], jnp.where(opens_with_question, EMPTY, item(TYPE, GIVEN))
        )
        # Room for a request of every slot, and for more stale confirms than can pile up.
        agenda = Agenda.blank(len(goal.requests.wanted) + 15)
        agenda = agenda.push_each(Kind.INFORM, plan, plan != EMPTY)
        no = jnp.bool_(False)
        return cls(goal, agenda, Act.of(Kind.NULL), patience, patience, no, no, question)

    def replying(self, kind: int, *items: Index) -> "User":
        return self._replace(reply=Act.of(kind, *items))

    def leaving(self) -> "User":
        return self._replace(agenda=self.agenda.clear())

    def with_goal(self, goal: Goal) -> "User":
        return self._replace(goal=goal)

    def with_requests(self, requests: Requests) -> "User":
        return self.with_goal(self.goal._replace(requests=requests))


def speak(
    user: User, system_said: Index, habits: Habits, ontology: Ontology, draws: Draws
) -> tuple[User, Act]:
    """Say the top of the agenda, after a system act of the kind `system_said`."""
    agenda, act = first_match(
        (user.reply.kind != Kind.NULL, (user.agenda, user.reply)),
        otherwise=(user.agenda.pop(), Act.of(*user.agenda.top())),
    )
    settles = one_of(act.kind, Kind.INFORM, Kind.CONFIRM, Kind.AFFIRM, Kind.NEGATE)
    agenda = agenda.without_statements(jnp.where(settles, slot_of(act.items), EMPTY))
    elaborates = system_said != Kind.REQMORE

    was_asked = one_of(system_said, Kind.REQUEST, Kind.SELECT)
    does_not_mind = (act.kind == Kind.INFORM) & (value_of(act.items[0]) == DONTCARE)
    requests = user.goal.requests
    could_name = elaborates & (act.kind == Kind.REQUEST) & (act.size == 1) & requests.has_name
    act = first_match(
        (
            was_asked & does_not_mind & draws.chance(habits.no_slot_with_dontcare),
            Act.of(Kind.INFORM, item(NO_SLOT, DONTCARE)),
        ),
        (
            could_name & draws.chance(habits.add_venue_name_to_request),
            act.plus(item(ontology.name, requests.name)),
        ),
        otherwise=act,
    )

    combines = elaborates & one_of(act.kind, Kind.INFORM, Kind.NEGATE, Kind.HELLO, Kind.AFFIRM)
    key = draws.key()

    def goes_on(carry: tuple[Agenda, Act]) -> Flag:
        agenda = carry[0]
        wants_to = Draws(fold(key, jnp.sum(agenda.entries != 0))).chance(habits.inform_combination)
        return combines & (agenda.top()[0] == Kind.INFORM) & wants_to

    agenda, act = lax.while_loop(goes_on, lambda c: c[0].absorb_into(c[1]), (agenda, act))
    if ontology.near != EMPTY:
        act = _confirm_near(act, user.goal, ontology.near)
    return user._replace(agenda=agenda).replying(Kind.NULL), act


def _confirm_near(act: Act, goal: Goal, near: int) -> Act:
    """A request for `near`, when the goal has a real value for it, is spoken as a confirm.

    PyDial writes that value into the first item, whichever slot that has.
    """
    wanted, slots = goal.values[near], slot_of(act.items)
    applies = (act.kind == Kind.REQUEST) & (slots == near).any() & is_real(wanted)
    stated = item(slots[0], jnp.where(slots[0] == near, wanted, GIVEN))
    confirm = Act(jnp.int32(Kind.CONFIRM), put(act.items, 0, stated))
    return first_match((applies, confirm), otherwise=act)
