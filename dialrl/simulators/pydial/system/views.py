"""The tracker's state as vectors for agents."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from dialrl.core import View
from dialrl.domains.domain import Domain
from dialrl.simulators.arrays import one_of, table
from dialrl.simulators.pydial import database as row_sets
from dialrl.simulators.pydial.acts import DONTCARE, EMPTY, USER_KINDS, Kind
from dialrl.simulators.pydial.ontology import slot_names
from dialrl.simulators.pydial.system import goal_features, slot_features
from dialrl.simulators.pydial.system.beliefs import SlotBeliefs
from dialrl.simulators.pydial.system.evidence import Method
from dialrl.simulators.pydial.system.tracker import Tracker, TrackerRules

Vector = Float[Array, "features"]

GROUPS, GROUP_BITS = 5, 5
DISCOURSE_ACTS = 6
SORTED_VALUES = 8  # of each slot; the mass beyond them is too small to move a linear kernel


def belief(rules: TrackerRules, tracker: Tracker) -> Vector:
    """PyDial's flat vector. A slot gives its values, then NONE, then dontcare."""
    ontology, parts = rules.ontology, []
    on_values = tracker.search._replace(mass=rules.database.on_values(tracker.search.mass))
    tracker = tracker._replace(search=on_values)
    for slot in ontology.belief_order:
        beliefs, row = _beliefs_about(slot, rules, tracker)
        mass = beliefs.mass[row]
        parts += [mass[1 : ontology.sizes[slot] + 1], beliefs.none[row, None], mass[DONTCARE, None]]
    act = tracker.history.last_act
    parts += [tracker.method, discourse(tracker), tracker.requested[np.array(ontology.file_order)]]
    parts += [jnp.stack([act.says_none, act.is_offer]), database_summary(rules, tracker)]
    return jnp.concatenate(parts, dtype=jnp.float32)


def sorted_belief(rules: TrackerRules, tracker: Tracker) -> Vector:
    """GP-SARSA's features: beliefs sorted so that no value has an identity, and flags as pairs."""
    ontology, parts = rules.ontology, []
    search = tracker.search.leaders(SORTED_VALUES, rules.search_ties).beliefs
    names = tracker.others.leaders(SORTED_VALUES, rules.other_ties).beliefs
    for slot, size in enumerate(ontology.sizes[: ontology.name + 1]):
        beliefs, row = _beliefs_about(slot, rules, tracker)
        parts += [
            beliefs.none[row, None],
            (names if slot == ontology.name else search)[: size + 1, row],
        ]
    offers = jnp.stack([tracker.history.last_act.is_offer, tracker.history.offered_rows.any()])
    flags = jnp.concatenate([tracker.requested, offers, database_summary(rules, tracker)])
    return jnp.concatenate([*parts, tracker.method, discourse(tracker), flags, 1 - flags])


def turn(rules: TrackerRules, tracker: Tracker) -> Vector:
    """The latest exchange, for agents that keep their own memory, and the database's answer."""
    heard, history = tracker.heard, tracker.history
    act = history.last_act
    parts = [
        heard.kinds,
        heard.informed,
        jnp.minimum(heard.requested, 1),
        np.arange(rules.actions.count) == act.action,
        jnp.stack([act.says_none, act.is_offer]),
        history.taken.sum()[None] / 10,
        database_summary(rules, tracker),
    ]
    return jnp.concatenate(parts, dtype=jnp.float32)


def current_slots(rules: TrackerRules, tracker: Tracker) -> Vector:
    """Which search slots have an accepted value."""
    return (tracker.now.accepted != EMPTY).astype(jnp.float32)


def discourse(tracker: Tracker) -> Float[Array, "6"]:
    """ack, hello, none, repeat, silence, thankyou. The confidence in bye has no place."""
    kinds = tracker.heard.kinds
    named = (Kind.ACK, Kind.HELLO, Kind.REPEAT, Kind.THANKYOU)
    none = jnp.sum(kinds * ~one_of(table(range(len(kinds))), *named, Kind.BYE))
    ack, hello, repeat, thankyou = (kinds[kind] for kind in named)
    return jnp.stack([ack, hello, none, repeat, jnp.float32(0), thankyou])


def database_summary(rules: TrackerRules, tracker: Tracker) -> Float[Array, "25"]:
    """How many rows match the k most believed accepted slots, for k from 1 to 5."""
    accepted, tie_rank = tracker.now.accepted, rules.ontology.tie_rank
    top = jnp.where(accepted == EMPTY, -1, tracker.now.leaders.beliefs[0])
    ahead = (top > top[:, None]) | ((top == top[:, None]) & (tie_rank < tie_rank[:, None]))

    def group(size: Array) -> Float[Array, "5"]:
        constraints = jnp.where(ahead.sum(axis=1) < size, accepted, EMPTY)
        rows = rules.database.matching(constraints)
        count = row_sets.count(rows)
        discriminable = rules.database.discriminable(rows, constraints)
        return jnp.stack(
            [count == 0, count == 1, (count >= 2) & (count <= 4), count > 4, discriminable]
        )

    return jax.vmap(group)(table(range(1, GROUPS + 1))).ravel().astype(jnp.float32)


def _beliefs_about(slot: int, rules: TrackerRules, tracker: Tracker) -> tuple[SlotBeliefs, int]:
    search = rules.ontology.search_slots
    return (tracker.search, slot) if slot < search else (tracker.others, slot - search)


VIEWS: dict[str, Callable[[TrackerRules, Tracker], Float[Array, "..."]]] = {
    "belief": belief,
    "sorted_belief": sorted_belief,
    "turn": turn,
    "current_slots": current_slots,
    **slot_features.VIEWS,
    **goal_features.VIEWS,
}

VALUE_VIEWS = {"belief", "sorted_belief"}  # their width depends on the number of values


def layouts(rules: TrackerRules, domain: Domain) -> tuple[View, ...]:
    """The shape and the named blocks of each view."""
    ontology, names = rules.ontology, slot_names(domain)
    slots, summary = ontology.slots, GROUPS * GROUP_BITS
    discourse_blocks = {"method": len(Method), "discourse": DISCOURSE_ACTS}
    values = {f"slot:{names[slot]}": ontology.sizes[slot] + 2 for slot in ontology.belief_order}
    sorted_values = {
        f"slot:{names[slot]}": 1 + min(size + 1, SORTED_VALUES)
        for slot, size in enumerate(ontology.sizes[: ontology.name + 1])
    }
    heard = {
        "user_act": len(USER_KINDS),
        "user_informs": ontology.informable_slots,
        "user_requests": slots,
    }
    context = {"inform_none": 1, "offered": 1}
    return (
        View.of(
            "belief",
            values | discourse_blocks | {"requested": slots} | context | {"database": summary},
        ),
        View.of(
            "sorted_belief", sorted_values | discourse_blocks | {"flags": 2 * (slots + 2 + summary)}
        ),
        View.of(
            "turn",
            heard | {"action": rules.actions.count} | context | {"turn": 1, "database": summary},
        ),
        View.of("current_slots", dict.fromkeys(domain.search_slots, 1)),
        *slot_features.layouts(rules),
        *goal_features.layouts(rules),
    )
