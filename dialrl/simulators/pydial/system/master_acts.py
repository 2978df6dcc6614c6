"""Which summary actions are allowed, and the full act that each stands for."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool

from dialrl.backend.draws import Draws, Key
from dialrl.simulators.arrays import Flag, Index, first_match, first_true, put, ranks
from dialrl.simulators.pydial import database as row_sets
from dialrl.simulators.pydial.acts import (
    BARE,
    EMPTY,
    NONE,
    NOT_AVAILABLE,
    Kind,
    SystemAct,
    gather_items,
    is_real,
    item,
)
from dialrl.simulators.pydial.database import Rows
from dialrl.simulators.pydial.system.evidence import Method
from dialrl.simulators.pydial.system.summary_actions import REQUEST, SELECT, SLOT_ACTIONS
from dialrl.simulators.pydial.system.tracker import Tracker, TrackerRules

MOST_SLOTS = 5  # in one inform, beside the name
ENOUGH_ACCEPTED = 4  # with this many, an offer is allowed though more could be asked


class Intent(NamedTuple):
    """A summary action, with the two choices that the handcrafted policy makes differently."""

    action: Index
    name: Index  # whom inform_byname is about
    preferred: Rows  # inform offers one of these if it can


def intent_of(tracker: Tracker, action: Index) -> Intent:
    name = jnp.where(tracker.now.name == EMPTY, tracker.history.last_offered, tracker.now.name)
    return Intent(action, name, tracker.history.last_offered_rows)


def allowed(tracker: Tracker, masks: Flag) -> Bool[Array, "actions"]:
    """PyDial masks bye, repeat and restart even with its masks off."""
    now, no = tracker.now, jnp.bool_(False)
    believed = now.leaders.beliefs > 0
    about_slots = jnp.stack([jnp.ones_like(believed[0]), believed[0], believed[1]], axis=1)
    knows_enough = (tracker.accepted_slots >= ENOUGH_ACCEPTED) | ~now.discriminable
    inform = (now.mode == Method.BY_CONSTRAINTS) & knows_enough
    by_name = (now.mode == Method.BY_NAME) & (tracker.has_offered | (now.name != EMPTY))
    alternatives = tracker.wants_alternatives & tracker.has_offered
    informs = jnp.stack([inform, by_name, alternatives])
    others = jnp.stack([now.mode == Method.FINISHED, no, tracker.has_offered | ~masks, no])
    return jnp.concatenate([about_slots.ravel() | ~masks, informs | ~masks, others])


def master_act(rules: TrackerRules, tracker: Tracker, intent: Intent, key: Key) -> SystemAct:
    actions, action = rules.actions, jnp.int32(intent.action)
    blank = rules.hello()._replace(action=action)
    chosen = first_true(
        jnp.array([action < actions.inform, action == actions.by_name, action < actions.bye])
    )
    plain = jnp.where(action == actions.bye, Kind.BYE, Kind.REQMORE).astype(jnp.int32)
    inform = blank._replace(kind=jnp.int32(Kind.INFORM))
    return lax.switch(
        chosen,
        [
            lambda: _ask(blank, tracker),
            lambda: _answer(inform, rules, tracker, intent.name, Draws(key)),
            lambda: _search(inform, rules, tracker, intent.preferred, Draws(key)),
            lambda: blank._replace(kind=plain),
        ],
    )


def _ask(act: SystemAct, tracker: Tracker) -> SystemAct:
    """request(s), confirm(s=top) or select(s=top, s=second)."""
    slot, verb = jnp.divmod(act.action, len(SLOT_ACTIONS))
    top, second = tracker.now.leaders.values[:, slot]
    items = put(act.items, 0, item(slot, jnp.where(verb == REQUEST, BARE, top)))
    items = put(items, 1, jnp.where(verb == SELECT, item(slot, second), EMPTY))
    return act._replace(
        kind=jnp.int32([Kind.REQUEST, Kind.CONFIRM, Kind.SELECT])[verb], items=items
    )


def _search(
    act: SystemAct, rules: TrackerRules, tracker: Tracker, preferred: Rows, draws: Draws
) -> SystemAct:
    """inform and inform_alternatives: offer a matching row, or say that there is none."""
    ontology, rows, accepted = rules.ontology, tracker.now.rows, tracker.now.accepted
    candidates = first_match(
        (act.action == rules.actions.alternatives, rows & ~tracker.history.offered_rows),
        ((rows & preferred).any(), rows & preferred),
        otherwise=rows,
    )
    # A query without a real value returns its rows shuffled.
    shuffling = draws.key()
    row = lax.cond(
        is_real(accepted).any(),
        lambda: row_sets.first(candidates),
        lambda: row_sets.draw(candidates, Draws(shuffling)),
    )
    is_offer, is_no_match = candidates.any(), ~rows.any()

    cells = rules.database.cells[row, : ontology.name + 1]
    if ontology.has_wishes:  # of a list such as `Drama, Romance`, it names the wanted item
        is_value = is_real(accepted) & ~rules.database.is_spare(accepted)
        cells = jnp.append(jnp.where(is_value, accepted, cells[:-1]), cells[-1])
    some = _at_most_five(accepted != EMPTY, draws)
    values, said = first_match(
        (is_no_match, (accepted, is_real(accepted))),
        (is_offer, (cells[:-1], some & (cells[:-1] != NOT_AVAILABLE))),
        otherwise=(accepted, some),
    )
    order = np.array([slot for slot in ontology.belief_order if slot <= ontology.name])
    items = item(order, jnp.append(values, cells[-1])[order])
    return act._replace(
        items=gather_items(
            jnp.append(item(ontology.name, NONE), items),
            jnp.append(~is_offer, jnp.append(said, is_offer)[order]),
            len(act.items),
        ),
        listed=jnp.where(is_offer, rules.database.no_rows, rows),
        row=jnp.where(is_offer, row, EMPTY),
    )


def _answer(
    act: SystemAct, rules: TrackerRules, tracker: Tracker, name: Index, draws: Draws
) -> SystemAct:
    """inform_byname: give the asked slots of a name's first row, or else one at random."""
    ontology, database = rules.ontology, rules.database
    guessing = draws.key()
    name = lax.cond(
        is_real(name), lambda: name, lambda: Draws(guessing).weighted(database.first_rows != EMPTY)
    )
    row = database.first_rows[name]

    slots, order = np.arange(ontology.slots), ontology.request_order
    not_name = slots != ontology.name
    said = not_name & jnp.where(
        tracker.asked.any(), _at_most_five(tracker.asked, draws), slots == draws.weighted(not_name)
    )
    has_row = row != EMPTY
    names = item(ontology.name, jnp.stack([jnp.int32(NONE), name]))
    items = gather_items(
        jnp.append(names, item(order, database.cells[row][order])),
        jnp.append(jnp.array([~has_row, True]), has_row & said[order]),
        len(act.items),
    )
    return act._replace(items=items, row=row)


def _at_most_five(slots: Bool[Array, "n"], draws: Draws) -> Bool[Array, "n"]:
    if len(slots) <= MOST_SLOTS:
        return slots
    key = draws.key()

    def cut() -> Bool[Array, "n"]:
        return ranks(jnp.where(slots, Draws(key).uniform(slots.shape), 2)) < MOST_SLOTS

    return lax.cond(slots.sum() > MOST_SLOTS, cut, lambda: slots)
