"""How the user reacts to an offer, a no-match or a no-more, and corrects the system."""

from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool

from dialrl.backend.draws import Draws
from dialrl.simulators.arrays import Flag, Index, first_match, first_true
from dialrl.simulators.pydial import database as rows
from dialrl.simulators.pydial.acts import (
    BARE,
    DONTCARE,
    EMPTY,
    USER_ITEMS,
    Act,
    Kind,
    SystemAct,
    gather_items,
    is_real,
    item,
    slot_of,
    value_of,
)
from dialrl.simulators.pydial.user.goal import Goal
from dialrl.simulators.pydial.user.habits import three_ways
from dialrl.simulators.pydial.user.user import TurnContext, User

PerItem = Bool[Array, "items"]


def on_inform(user: User, context: TurnContext) -> User:
    if context.ontology.has_wishes:
        context = context._replace(act=_judged_on_cells(user.goal, context))
    act, habits, draws = context.act, context.habits, Draws(context.key)
    name = act.value_for(context.ontology.name)
    user = user.with_goal(_take_in_name(user.goal, name, context))
    goal = user.goal

    # The user checks the items in order, up to the first conflict. Each one that passes is a
    # chance to doubt a constraint that the act left out.
    conflicts, checked = _check_items(goal, name, context)
    conflict = first_true(conflicts)
    chances = jnp.sum(checked & (np.arange(len(checked)) < conflict))
    doubts = unstated(goal, context)
    has_doubt = doubts.any() & draws.chance(1 - (1 - habits.confirm_random_constr) ** chances)
    doubt = goal.constraints()[draws.weighted(doubts)]
    doubting = user._replace(agenda=user.agenda.push(Kind.CONFIRM, doubt))
    user = first_match((has_doubt, doubting), otherwise=user)

    rejects, changes = three_ways(
        draws, habits.req_alts_after_ven_rec1, habits.req_alts_after_ven_rec2
    )
    is_first = ~user.has_weighed_offer
    weighed = user._replace(has_weighed_offer=jnp.bool_(True))
    is_no_match = act.says_none & ~act.is_no_more
    context = context._replace(key=draws.key())
    offered = jnp.where(act.says_none, EMPTY, name)
    told = act.mentions(context.ontology.slots)

    outcomes: tuple[tuple[Flag | bool, Callable[[], User]], ...] = (
        (conflicts.any(), lambda: correct(user, act.items[conflict], context, Draws(context.key))),
        (has_doubt, lambda: user.with_requests(goal.requests.grow(told).fill(told, name))),
        (
            is_no_match | (is_first & changes),
            lambda: change_goal(
                first_match((is_no_match, user), otherwise=weighed), offered, context
            ),
        ),
        (
            is_first & rejects,
            lambda: weighed.with_goal(goal._replace(rejected=offered)).replying(Kind.REQALTS),
        ),
        (True, lambda: _go_on(weighed, offered, context)),
    )
    applies, reactions = zip(*outcomes, strict=True)
    return lax.switch(first_true(jnp.array(applies)), reactions)


def _judged_on_cells(goal: Goal, context: TurnContext) -> SystemAct:
    """To the user, an offer whose real cell meets a wish has stated that wish."""
    act, wishes = context.act, goal.values[:-1]
    is_met = act.is_offer & is_real(wishes) & context.database.meets(act.row, wishes)
    slots = slot_of(act.items)
    states_wish = ((slots[:, None] == np.arange(len(wishes))) & is_met).any(axis=1)
    return act._replace(items=jnp.where(states_wish, item(slots, wishes[slots]), act.items))


def _take_in_name(goal: Goal, name: Index, context: TurnContext) -> Goal:
    """A new name voids old answers. With name=none, an accepted name outlives a rejected one."""
    is_new = (name != EMPTY) & (name != goal.requests.name)
    return goal._replace(
        requests=first_match((is_new, goal.requests.reset()), otherwise=goal.requests),
        rejected=jnp.where(context.act.says_none & is_real(goal.accepted), EMPTY, goal.rejected),
    )


def _check_items(goal: Goal, name: Index, context: TurnContext) -> tuple[PerItem, PerItem]:
    """Which items conflict with the goal, and which the user looks at."""
    act, ontology = context.act, context.ontology
    slots, values = slot_of(act.items), value_of(act.items)
    is_search = (slots != EMPTY) & (slots < ontology.search_slots)
    wanted = goal.values[jnp.where(is_search, slots, 0)]

    is_name = (slots == ontology.name) & ~act.says_none
    is_answer = (slots >= ontology.informable_slots).any()
    has_rejected = goal.rejected != EMPTY
    is_other = is_real(goal.accepted) & (name != goal.accepted)
    wrong_name = (name == goal.rejected) | (is_other & (has_rejected | is_answer))
    minds_name = is_answer & (has_rejected | (goal.accepted != EMPTY))

    conflicts = (is_search & is_real(wanted) & (values != wanted)) | (is_name & wrong_name)
    return conflicts, is_search | (is_name & minds_name)


def change_goal(user: User, offered: Index, context: TurnContext) -> User:
    """Want something else of one slot, and ask for alternatives."""
    act, habits, ontology, draws = context.act, context.habits, context.ontology, Draws(context.key)
    slots = slot_of(act.items)
    stated = (slots != EMPTY) & (slots < ontology.search_slots) & is_real(value_of(act.items))
    slot = jnp.where(
        stated.any(), slots[draws.weighted(stated)], slot_of(user.goal.random_constraint(draws))
    )

    goal = user.goal.forget_names()
    relaxes = draws.chance(habits.constraint_relax)
    value = jnp.where(relaxes, DONTCARE, goal.unused_value(slot, ontology, draws))
    goal = first_match((relaxes, goal), otherwise=goal.use(slot, value)).set(slot, value)

    tells = (act.says_none & ~act.is_no_more) | draws.chance(habits.tell_about_change)
    silent = first_match(
        (is_real(value), goal._replace(requests=goal.requests.reopen(slot, ontology))),
        (slot == ontology.name, goal),
        otherwise=goal._replace(rejected=offered),
    )
    return first_match(
        (tells, user.with_goal(goal).replying(Kind.REQALTS, item(slot, value))),
        otherwise=user.with_goal(silent).replying(Kind.REQALTS),
    )


def _go_on(user: User, offered: Index, context: TurnContext) -> User:
    """The user is content with a name: they note the answers, then thank or ask for the rest."""
    act, habits, ontology, draws = context.act, context.habits, context.ontology, Draws(context.key)
    settling = draws.key()
    user, name = lax.cond(
        act.is_no_more,
        lambda: _settle_for_listed(user, context, Draws(settling)),
        lambda: (user.with_goal(user.goal.accept(offered)), offered),
    )
    requests = user.goal.requests.fill(act.mentions(ontology.slots), name)
    agenda = first_match(
        (draws.chance(habits.inform_to_confirm), user.agenda.informs_to_confirms()),
        otherwise=user.agenda,
    )
    user = user.with_requests(requests)._replace(agenda=agenda)

    # The first unfilled slot is asked, and each next one until a draw fails.
    unfilled = requests.unfilled[ontology.request_order]
    length = 1 + first_true(draws.uniform((USER_ITEMS,)) >= habits.add_slot_to_req)
    asked = unfilled & (jnp.cumsum(unfilled) <= length)
    question = gather_items(
        jnp.append(item(ontology.name, name), item(ontology.request_order, BARE)),
        jnp.append(act.is_no_more, asked),
        USER_ITEMS,
    )

    thanks, acknowledges = three_ways(draws, habits.thank_ack1, habits.thank_ack2)
    return first_match(
        (thanks, user.replying(Kind.THANKYOU)),
        (acknowledges, user.replying(Kind.ACK)),
        (agenda.has_pending & draws.chance(habits.deal_with_pending), user),
        (unfilled.any(), user._replace(reply=Act(jnp.int32(Kind.REQUEST), question))),
        otherwise=user,
    )


def _settle_for_listed(user: User, context: TurnContext, draws: Draws) -> tuple[User, Index]:
    """After a no-more, pick one of the listed names and drop the constraints not mentioned."""
    goal, listed, database = user.goal, context.act.listed, context.database
    fitting = listed & ~database.named(goal.rejected)
    fitting = jnp.where(is_real(goal.accepted), fitting & database.named(goal.accepted), fitting)
    goal, choices = first_match(
        (fitting.any(), (goal, fitting)), otherwise=(goal.forget_names(), listed)
    )

    slots = np.arange(len(goal.values))
    dropped = (goal.values != EMPTY) & ~context.act.mentions(len(slots))
    user = user.with_goal(goal._replace(values=jnp.where(dropped, DONTCARE, goal.values)))
    agenda = user.agenda.without_statements(jnp.where(dropped, slots, EMPTY))
    return user._replace(agenda=agenda), database.name_of(rows.draw(choices, draws))


def unstated(goal: Goal, context: TurnContext) -> Bool[Array, "search+2"]:
    """Which of `goal.constraints()` are real and not stated exactly by the system's act."""
    constraints = goal.constraints()
    name = context.act.value_for(context.ontology.name)
    avoids_rejected = (goal.rejected != EMPTY) & (name != goal.rejected)
    names_settled = (name != EMPTY) & ((name == goal.accepted) | avoids_rejected)
    stated = jnp.where(
        np.arange(len(constraints)) < context.ontology.search_slots,
        (constraints[:, None] == context.act.items).any(axis=1),
        names_settled,
    )
    real = (constraints != EMPTY) & is_real(value_of(constraints))
    return real & ~stated & ~context.act.says_none


def correct(user: User, disputed: Index, context: TurnContext, draws: Draws) -> User:
    """The system has said the item `disputed`, where the goal says otherwise."""
    goal, habits, slot = user.goal, context.habits, slot_of(disputed)
    gives_up = draws.chance((1 - user.patience / user.full_patience) ** 2)

    doubts = unstated(goal, context)
    overrules = doubts.any() & draws.chance(habits.overrule_correction)
    negates, denies = three_ways(draws, habits.correcting_act1, habits.correcting_act2)
    right = item(slot, goal.values[slot])
    reply = first_match(
        (overrules, Act.of(Kind.CONFIRM, goal.constraints()[draws.weighted(doubts)])),
        ((slot == context.ontology.name) & (goal.rejected != EMPTY), Act.of(Kind.REQALTS)),
        (negates, Act.of(Kind.NEGATE, right)),
        (denies, Act.of(Kind.DENY, disputed, right)),
        otherwise=Act.of(Kind.INFORM, right),
    )
    return first_match(
        (gives_up, user.leaving()._replace(gave_up=jnp.bool_(True))),
        otherwise=user.with_requests(goal.requests.reset())._replace(reply=reply),
    )
