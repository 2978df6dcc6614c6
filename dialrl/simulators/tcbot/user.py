"""TC-Bot's agenda-based user: one function for each thing that the system can say."""

from typing import NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Int

from dialrl.backend.draws import Draws
from dialrl.simulators.arrays import first_match
from dialrl.simulators.tcbot.acts import (
    ABSENT,
    DONTCARE,
    EMPTY,
    MOVIENAME,
    NO_SLOT,
    NOMATCH,
    TASKCOMPLETE,
    TICKET,
    UP_TO_EACH,
    Label,
    Slot,
    SlotSet,
    SystemAct,
    Values,
    has,
    only,
    overwrite,
    put,
)

FAILURES = (
    "ran out of turns",
    "no booking that meets the constraints",
    "a constraint never told or a question never answered",
    "told that nothing matches",
    "a constraint misheard or misstated",
)
TIMED_OUT = 0


class Agenda(NamedTuple):
    """A bag of slots. One that a goal both constrains and requests is in it twice."""

    slots: SlotSet
    twice: SlotSet

    @classmethod
    def of(cls, first: SlotSet, second: SlotSet | np.uint32 = EMPTY) -> Self:
        return cls(first | second, first & second)

    def without(self, gone: SlotSet) -> "Agenda":
        """One copy fewer of each."""
        return Agenda(self.slots & ~(gone & ~self.twice), self.twice & ~gone)

    def draw(self, draws: Draws) -> Int[Array, ""]:
        """A slot, with every copy equally likely; NO_SLOT from an empty bag."""

        def copies(among: ArrayLike) -> Int[Array, "..."]:
            count = lax.population_count
            return (count(self.slots & among) + count(self.twice & among)).astype(jnp.int32)

        return jnp.sum(copies(UP_TO_EACH) <= draws.below(copies(~EMPTY)), dtype=jnp.int32)


class Goal(NamedTuple):
    """What a user wants to book, and to be told."""

    values: Values
    constraints: SlotSet
    wanted: SlotSet  # always holds `ticket`


class User(NamedTuple):
    """Its latest utterance is `label`, `said` and `open`."""

    label: Int[Array, ""]  # stays until something sets it
    said: Values
    open: SlotSet  # requests, repeated until they are answered
    agenda: Agenda  # constraints not yet told, and wanted slots not yet answered
    memory: Values  # the latest value that either side stated
    booked: Bool[Array, ""]  # whether the latest booking met the constraints


class Reply(NamedTuple):
    """A reply before its values are looked up, small enough that every rule can make one."""

    label: Int[Array, ""] | Label
    open: SlotSet
    agenda: Agenda
    told: SlotSet

    def tell(self, slots: SlotSet) -> "Reply":
        return self._replace(label=Label.INFORM, told=slots, agenda=self.agenda.without(slots))

    def ask(self, slot: Slot) -> "Reply":
        return self._replace(label=Label.REQUEST, open=self.open | only(slot))

    def say(self, label: Label) -> "Reply":
        return self._replace(label=label)

    def settle(self, slot: Slot) -> "Reply":
        gone = only(slot)
        return self._replace(open=self.open & ~gone, agenda=self.agenda.without(gone))

    def stop_asking(self) -> "Reply":
        return self._replace(open=self.open & EMPTY)


def draw_opening(goal: Goal, draws: Draws) -> tuple[Slot, Slot]:
    """The constraint to tell first, and the slot to ask for."""
    told = Agenda.of(goal.constraints).draw(draws)
    asked = Agenda.of(goal.wanted & ~only(TICKET)).draw(draws)
    return told, jnp.where(asked == NO_SLOT, TICKET, asked)


def opening(goal: Goal, told: Slot, asked: Slot) -> User:
    said = (only(told) | only(MOVIENAME)) & goal.constraints
    return User(
        label=jnp.int32(Label.REQUEST),
        said=put(ABSENT, said, goal.values),
        open=only(asked),
        agenda=Agenda.of(goal.constraints & ~said, goal.wanted),
        memory=jnp.zeros_like(goal.values),
        booked=jnp.bool_(False),
    )


def topics(user: User, act: SystemAct) -> Agenda:
    """What the user draws from, should this act leave the next topic to them."""
    agenda = user.agenda.without(only(act.slot))
    after_inform = agenda._replace(slots=agenda.slots & ~only(TICKET))
    return first_match((act.label == Label.INFORM, after_inform), otherwise=user.agenda)


def respond(
    user: User, goal: Goal, act: SystemAct, topic: Slot, folded: Int[Array, "values"]
) -> User:
    """The user after hearing `act` and replying. `topic` is a draw from `topics`."""
    memory = overwrite(user.memory, user.said)
    silence = Reply(user.label, user.open, user.agenda, told=jnp.uint32(EMPTY))
    booking = act.slot == TASKCOMPLETE
    sold_out = act.informs[TASKCOMPLETE] == NOMATCH
    suits = jnp.all((goal.values == ABSENT) | (folded[goal.values] == folded[act.informs]))

    reply = first_match(
        (act.label == Label.CONFIRM_ANSWER, on_confirm_answer(silence, goal, topic)),
        (act.label == Label.REQUEST, on_request(silence, goal, act.slot, memory)),
        (booking, on_booking(silence, sold_out, suits)),
        (act.label == Label.INFORM, on_inform(silence, goal, act, topic)),
        otherwise=silence,
    )
    remembered = jnp.where((memory != ABSENT) & has(goal.wanted, act.slot), memory, DONTCARE)
    answers = put(remembered, goal.constraints, goal.values)
    stated = jnp.where(booking, put(ABSENT, only(TICKET) * sold_out, NOMATCH), act.informs)
    return User(
        label=jnp.asarray(reply.label, jnp.int32),
        said=put(ABSENT, reply.told, answers),
        open=reply.open,
        agenda=reply.agenda,
        memory=overwrite(memory, stated),
        booked=jnp.where(booking, suits, user.booked),
    )


def on_confirm_answer(reply: Reply, goal: Goal, topic: Slot) -> Reply:
    """The system says "Okay", and the user moves to any topic that is left."""
    return first_match(
        (reply.agenda.slots == EMPTY, reply.say(Label.THANKS)),
        (has(goal.wanted, topic), reply.ask(topic)),
        otherwise=reply.tell(only(topic)),
    )


def on_request(reply: Reply, goal: Goal, slot: Slot, memory: Values) -> Reply:
    """The user gives the constraint, or repeats an answer that they got, or does not care.

    Asked for something that they are still to learn, they ask back and tell all that is untold.
    """
    wanted, pending = has(goal.wanted, slot), has(reply.agenda.slots, slot)
    answered = wanted & ~pending & (memory[slot] != ABSENT)
    nothing_left = (reply.open | reply.agenda.slots) == EMPTY
    answer = reply.tell(only(slot))
    return first_match(
        (has(goal.constraints, slot) | answered, answer.stop_asking()),
        (wanted & pending, reply.tell(reply.agenda.slots & goal.constraints).ask(slot)),
        (nothing_left, answer.say(Label.THANKS)),
        otherwise=answer,
    )


def on_inform(reply: Reply, goal: Goal, act: SystemAct, topic: Slot) -> Reply:
    """The user corrects a value that differs from the goal's, even in case, or else moves on."""
    constrained = has(goal.constraints, act.slot)
    wrong = constrained & (act.informs[act.slot] != goal.values[act.slot])
    settled = reply.settle(act.slot)
    heard = settled._replace(open=jnp.where(constrained, reply.open, settled.open))
    left = heard.agenda.slots
    return first_match(
        (wrong, reply.tell(only(act.slot))),
        (heard.open != EMPTY, heard.say(Label.REQUEST)),
        (left == EMPTY, heard.say(Label.THANKS)),
        (left == only(TICKET), heard.ask(TICKET)),
        (~has(goal.constraints, topic), heard.ask(topic)),
        (~constrained & has(left, TICKET), heard.tell(only(topic)).ask(TICKET)),
        otherwise=heard.tell(only(topic)),
    )


def on_booking(reply: Reply, sold_out: Bool[Array, ""], suits: Bool[Array, ""]) -> Reply:
    """The system sums up the booking, which `suits` if it has each constraint, in any case."""
    reply = first_match((sold_out, reply.settle(TICKET)), otherwise=reply)
    return first_match(
        (suits, reply.say(Label.THANKS)), otherwise=reply.stop_asking().say(Label.DENY)
    )


def verdict(user: User, goal: Goal) -> Int[Array, ""]:
    """When the system takes its leave: an index into FAILURES, or -1 for a success."""
    pending = (user.open | user.agenda.slots) & ~only(TICKET)
    misstated = (goal.values != ABSENT) & (user.memory != ABSENT) & (user.memory != goal.values)
    return first_match(
        (~user.booked, jnp.int32(1)),
        (pending != EMPTY, jnp.int32(2)),
        (jnp.any(user.memory == NOMATCH), jnp.int32(3)),
        (jnp.any(misstated), jnp.int32(4)),
        otherwise=jnp.int32(-1),
    )
