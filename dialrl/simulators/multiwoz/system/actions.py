"""From a set of actions to the acts that the system says."""

from itertools import combinations
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Int

from dialrl.simulators.arrays import Index, first_match, one_of, table
from dialrl.simulators.multiwoz.acts import (
    BOOK_SET,
    Act,
    Acts,
    Set,
    at,
    first_bit,
    has,
    pack,
    pack_words,
    set_of,
    value_of,
    when,
    with_bit,
)
from dialrl.simulators.multiwoz.database import Database
from dialrl.simulators.multiwoz.dice import Dice, Taxi
from dialrl.simulators.multiwoz.ontology import BELIEF, BELIEF_SLOTS, Domain, Intent, Slot
from dialrl.simulators.multiwoz.system.tracker import Tracker, is_believed
from dialrl.simulators.multiwoz.values import ASKED, EMPTY, NONE, NOT_AVAILABLE, ZERO


class SystemTurn(NamedTuple):
    """One turn of the system."""

    action: Bool[Array, "actions"]  # as it was chosen
    acts: Acts
    taxi: Taxi


def _removals() -> Int[Array, "domains sets"]:
    """For each domain, its belief slots alone and then in pairs, and the empty set to end with."""
    beliefs = [BELIEF.get(domain, ()) for domain in Domain]
    sets = [[set_of(*s) for size in (1, 2) for s in combinations(b, size)] for b in beliefs]
    return table([each + [0] * (1 + max(map(len, sets)) - len(each)) for each in sets])


_REMOVALS = _removals()


def acts_for(
    action: Bool[Array, "actions"], lines: Act, tracker: Tracker, database: Database, dice: Dice
) -> Acts:
    """`lines` is the vocabulary, with each action's rank for its value."""

    def add(both: tuple[Array, Acts]) -> tuple[Array, Acts]:
        left, acts = both
        line = first_bit(left)
        domain, intent, slot, rank = (at(field, line) for field in lines)
        act = Act(domain, intent, slot)
        is_refusal = one_of(intent, Intent.NOOFFER, Intent.NOBOOK)
        is_repeat = is_refusal & (acts.act(acts.size - 1).group == act.group)

        def with_cause(act: Act) -> Act:
            causes = lax.cond(
                intent == Intent.NOOFFER,
                lambda: _in_the_way(tracker, database, domain),
                lambda: pack(at(tracker.belief, domain) != EMPTY) & BOOK_SET | set_of(Slot.NONE),
            )
            return act._replace(slot=dice.slot(line, causes))

        act = when(is_refusal & ~is_repeat, with_cause, act._replace(value=jnp.int32(NONE)))
        value = _value(act, jnp.where(is_refusal, 1, rank), tracker, database)
        left ^= with_bit(jnp.zeros_like(left), line)
        return left, acts.append(act._replace(value=value), ~is_repeat)

    start = pack_words(action), Acts.blank(len(action) + 1)
    acts = lax.while_loop(lambda both: both[0].any(), add, start)[1]
    return acts.append(Act(Domain.GENERAL, Intent.REQMORE), acts.size == 0)


def _value(act: Act, rank: Index, tracker: Tracker, database: Database) -> Any:
    domain, intent, slot, _ = act
    matches, row = at(tracker.matches, domain), at(tracker.rows, domain, rank - 1)
    cell = at(database.cells, row, jnp.where(intent == Intent.BOOK, Slot.REF, slot))
    believed = value_of(at(tracker.belief, domain), slot)
    return first_match(
        (intent == Intent.REQUEST, ASKED),
        (intent == Intent.BOOK, jnp.where((matches > 0) & (cell != EMPTY), cell, NONE)),
        (slot == Slot.NONE, NONE),
        (slot == Slot.CHOICE, ZERO + matches),
        (rank > matches, jnp.where(believed == EMPTY, NONE, believed)),
        (cell != EMPTY, cell),
        (is_believed(domain, slot), believed),
        otherwise=NOT_AVAILABLE,
    )


def _in_the_way(tracker: Tracker, database: Database, domain: Index) -> Set:
    """The first slot, or else pair of slots, without which a row would match; or else `none`."""

    def attempt(last: tuple) -> tuple:
        removed = at(_REMOVALS, domain, last[0])
        query = jnp.where(has(removed, np.arange(BELIEF_SLOTS)), EMPTY, at(tracker.belief, domain))
        return last[0] + 1, removed, (removed == 0) | database.any(domain, query)

    start = jnp.int32(0), jnp.int32(0), jnp.bool_(False)
    removed = lax.while_loop(lambda last: ~last[-1], attempt, start)[1]
    return jnp.where(removed == 0, set_of(Slot.NONE), removed)
