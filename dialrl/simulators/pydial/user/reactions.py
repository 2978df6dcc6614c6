"""How the user reacts to the system's simple acts. Informs are in `offers`."""

import jax.numpy as jnp
import numpy as np
from jax import lax

from dialrl.backend.draws import Draws
from dialrl.simulators.arrays import Flag, first_match, first_true
from dialrl.simulators.pydial.acts import (
    BARE,
    DONTCARE,
    EMPTY,
    GIVEN,
    NO_SLOT,
    TYPE,
    USER_ITEMS,
    Act,
    Kind,
    gather_items,
    is_real,
    item,
    slot_of,
    value_of,
)
from dialrl.simulators.pydial.user.habits import three_ways
from dialrl.simulators.pydial.user.offers import correct, on_inform
from dialrl.simulators.pydial.user.user import TurnContext, User


def react(user: User, context: TurnContext, is_repeat: Flag) -> User:
    """A repeated act costs patience, and with none left the user leaves without listening."""
    user = user._replace(patience=user.patience - is_repeat)
    reactions = {
        Kind.HELLO: on_hello,
        Kind.REQUEST: on_request,
        Kind.SELECT: on_select,
        Kind.CONFIRM: on_confirm,
        Kind.REQMORE: on_reqmore,
        Kind.INFORM: on_inform,
    }
    applies, branches = context.act.kind == np.array(list(reactions)), [*reactions.values()]
    if user.question is not None:
        applies, branches = jnp.append(user.question.is_open, applies), [press_question, *branches]
    chosen = first_true(applies & (user.patience > 0))
    return lax.switch(chosen, [*branches, lambda user, _: user.leaving()], user, context)


def press_question(user: User, context: TurnContext) -> User:
    """A user who came with a question about a name asks it until that row's cells are given."""
    assert user.question is not None
    act, ontology, question = context.act, context.ontology, user.question
    is_answer = act.is_offer & (act.value_for(ontology.name) == question.name)
    unanswered = question.unanswered & ~(is_answer & act.mentions(ontology.slots))
    items = jnp.append(item(ontology.name, question.name), item(jnp.arange(ontology.slots), BARE))
    asked = Act(
        jnp.int32(Kind.REQUEST), gather_items(items, jnp.append(True, unanswered), USER_ITEMS)
    )
    user = user._replace(question=question._replace(unanswered=unanswered))
    return first_match((unanswered.any(), user._replace(reply=asked)), otherwise=user)


def on_hello(user: User, context: TurnContext) -> User:
    greets = Draws(context.key).chance(context.habits.greeting)
    greeting = first_match((greets, user.replying(Kind.HELLO)), otherwise=user)
    if user.question is None:
        return greeting
    return first_match((user.question.is_open, press_question(user, context)), otherwise=greeting)


def on_request(user: User, context: TurnContext) -> User:
    """The system asks: "Which <slot> would you like?"."""
    goal, habits, draws = user.goal, context.habits, Draws(context.key)
    slot = slot_of(context.act.items[0])
    order = context.ontology.request_order
    unfilled = goal.requests.unfilled[order]
    own_question = item(order[first_true(unfilled)], BARE)
    planned = user.agenda.inform_about(slot)
    digresses, shrugs = three_ways(draws, habits.new_request_resp1, habits.new_request_resp2)
    considered = goal.use(slot, DONTCARE)
    return first_match(
        (
            goal.requests.has_name & unfilled.any(),
            user.replying(
                Kind.REQUEST, item(context.ontology.name, goal.requests.name), own_question
            ),
        ),
        (planned != EMPTY, user.replying(Kind.INFORM, planned)),
        (goal.values[slot] != EMPTY, user.replying(Kind.INFORM, item(slot, goal.values[slot]))),
        (digresses, user.replying(Kind.INFORM, goal.random_constraint(draws))),
        (shrugs, user.with_goal(considered).replying(Kind.INFORM, item(NO_SLOT, DONTCARE))),
        otherwise=user.with_goal(considered.set(slot, DONTCARE)).replying(
            Kind.INFORM, item(slot, DONTCARE)
        ),
    )


def on_select(user: User, context: TurnContext) -> User:
    """The system asks: "Would you like <a> or <b>?". The user ignores both."""
    slot = slot_of(context.act.items[0])
    wanted = jnp.where(user.goal.values[slot] == EMPTY, DONTCARE, user.goal.values[slot])
    return user.with_goal(user.goal.set(slot, wanted)).replying(Kind.INFORM, item(slot, wanted))


def on_confirm(user: User, context: TurnContext) -> User:
    """The system asks: "You want <slot> to be <heard>, right?"."""
    draws, stated = Draws(context.key), context.act.items[0]
    slot, heard = slot_of(stated), value_of(stated)
    wanted = user.goal.values[slot]
    adds_more = (user.agenda.top()[0] == Kind.INFORM) & draws.chance(
        context.habits.affirm_combination
    )
    return first_match(
        (is_real(wanted) & (wanted != heard), correct(user, stated, context, draws)),
        ((wanted == EMPTY) & is_real(heard), user.replying(Kind.NEGATE, item(slot, DONTCARE))),
        (adds_more, _affirming_top(user)),
        otherwise=user.replying(Kind.AFFIRM),
    )


def on_reqmore(user: User, context: TurnContext) -> User:
    """The system asks: "Can I help with anything else?"."""
    goal, agenda, habits, draws = user.goal, user.agenda, context.habits, Draws(context.key)
    next_kind, next_item = agenda.top()
    has_more = agenda.has_pending & (slot_of(next_item) != TYPE)
    affirms = (next_kind == Kind.INFORM) & draws.chance(habits.comb_affirm_with_agd_item)

    order = context.ontology.request_order
    unfilled = goal.requests.unfilled[order]
    all_filled = ~unfilled.any()
    questions = agenda.push_each(Kind.REQUEST, item(order, BARE), unfilled)

    everything = jnp.append(item(TYPE, GIVEN), goal.constraints())
    real = (everything != EMPTY) & is_real(value_of(everything))
    restated = Act(jnp.int32(Kind.INFORM), gather_items(everything, real, USER_ITEMS))
    return first_match(
        (has_more & affirms, _affirming_top(user)),
        (has_more, user),
        (all_filled & draws.chance(habits.no_after_reqmore), user.replying(Kind.NEGATE)),
        (all_filled & agenda.has_statement, user),
        (all_filled, user.leaving()),
        (goal.requests.has_name, user._replace(agenda=questions)),
        (draws.chance(habits.yes_after_reqmore), user.replying(Kind.AFFIRM)),
        (goal.rejected != EMPTY, user.replying(Kind.REQALTS)),
        otherwise=user._replace(reply=restated),
    )


def _affirming_top(user: User) -> User:
    agenda, reply = user.agenda.absorb_into(Act.of(Kind.AFFIRM))
    return user._replace(agenda=agenda, reply=reply)
