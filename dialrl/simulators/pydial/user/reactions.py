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
from dialrl.simulators.pydial.user.context import TurnContext, three_ways
from dialrl.simulators.pydial.user.corrections import correct
from dialrl.simulators.pydial.user.offers import on_inform
from dialrl.simulators.pydial.user.user import User


def react(user: User, scene: TurnContext, is_repeat: Flag) -> User:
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
    chosen = first_true((scene.act.kind == np.array(list(reactions))) & (user.patience > 0))
    return lax.switch(chosen, [*reactions.values(), lambda user, _: user.leaving()], user, scene)


def on_hello(user: User, scene: TurnContext) -> User:
    greets = Draws(scene.key).chance(scene.habits.greeting)
    return first_match((greets, user.replying(Kind.HELLO)), otherwise=user)


def on_request(user: User, scene: TurnContext) -> User:
    """The system asks: "Which <slot> would you like?"."""
    goal, habits, draws = user.goal, scene.habits, Draws(scene.key)
    slot = slot_of(scene.act.items[0])
    order = scene.ontology.request_order
    unfilled = goal.requests.unfilled[order]
    own_question = item(order[first_true(unfilled)], BARE)
    planned = user.agenda.inform_about(slot)
    digresses, shrugs = three_ways(draws, habits.new_request_resp1, habits.new_request_resp2)
    considered = goal.use(slot, DONTCARE)
    return first_match(
        (
            goal.requests.has_name & unfilled.any(),
            user.replying(
                Kind.REQUEST, item(scene.ontology.name, goal.requests.name), own_question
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


def on_select(user: User, scene: TurnContext) -> User:
    """The system asks: "Would you like <a> or <b>?". The user ignores both."""
    slot = slot_of(scene.act.items[0])
    wanted = jnp.where(user.goal.values[slot] == EMPTY, DONTCARE, user.goal.values[slot])
    return user.with_goal(user.goal.set(slot, wanted)).replying(Kind.INFORM, item(slot, wanted))


def on_confirm(user: User, scene: TurnContext) -> User:
    """The system asks: "You want <slot> to be <heard>, right?"."""
    draws, stated = Draws(scene.key), scene.act.items[0]
    slot, heard = slot_of(stated), value_of(stated)
    wanted = user.goal.values[slot]
    adds_more = (user.agenda.top()[0] == Kind.INFORM) & draws.chance(
        scene.habits.affirm_combination
    )
    return first_match(
        (is_real(wanted) & (wanted != heard), correct(user, stated, scene, draws)),
        ((wanted == EMPTY) & is_real(heard), user.replying(Kind.NEGATE, item(slot, DONTCARE))),
        (adds_more, _affirming_top(user)),
        otherwise=user.replying(Kind.AFFIRM),
    )


def on_reqmore(user: User, scene: TurnContext) -> User:
    """The system asks: "Can I help with anything else?"."""
    goal, agenda, habits, draws = user.goal, user.agenda, scene.habits, Draws(scene.key)
    next_kind, next_item = agenda.top()
    has_more = agenda.has_pending & (slot_of(next_item) != TYPE)
    affirms = (next_kind == Kind.INFORM) & draws.chance(habits.comb_affirm_with_agd_item)

    order = scene.ontology.request_order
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
