"""What one hypothesis tells the tracker."""

from enum import IntEnum
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int

from dialrl.simulators.arrays import Index, first_match
from dialrl.simulators.pydial.acts import (
    BARE,
    DONTCARE,
    EMPTY,
    FILTER,
    NO_SLOT,
    Act,
    Kind,
    SystemAct,
    is_real,
    item,
    slot_of,
    value_of,
)
from dialrl.simulators.pydial.ontology import Ontology


class Method(IntEnum):
    """How the user is searching, in the order of the belief vector."""

    NONE = 0
    BY_CONSTRAINTS = 1
    BY_NAME = 2
    FINISHED = 3
    BY_ALTERNATIVES = 4
    RESTART = 5


class Evidence(NamedTuple):
    """What one hypothesis informs and requests, and how it searches."""

    informed: Int[Array, "width+1"]  # items, at most one a slot, among EMPTY
    requested: Int[Array, "width"]  # slots, among EMPTY
    method: Index


def evidence(act: Act, system_act: SystemAct, ontology: Ontology) -> Evidence:
    """Denials and negations are no evidence: they never take belief away."""
    items, kind = act.items, act.kind
    slots, values = slot_of(items), value_of(items)
    later = np.tri(len(items), k=-1, dtype=bool).T
    is_bare = (items != EMPTY) & (values == BARE)
    is_repeat = ((items[:, None] == items) & later.T).any(axis=1)
    is_slotless = (slots == NO_SLOT) & (values == DONTCARE)
    is_valued = (values != BARE) & (slots < ontology.informable_slots) & ~is_repeat

    # deny(s=a, s=b) informs s=b.
    is_real_value = is_valued & is_real(values)
    corrects = is_real_value & ((slots[:, None] == slots) & later.T & is_real_value).any(axis=1)
    informs = first_match(
        (kind == Kind.CONFIRM, jnp.zeros_like(is_valued)),
        (kind == Kind.DENY, corrects),
        otherwise=is_valued | is_slotless | (slots == FILTER),
    )

    asked_about = system_act.items[0]
    answer = jnp.where(system_act.kind == Kind.REQUEST, item(slot_of(asked_about), DONTCARE), EMPTY)
    stated = jnp.where(informs & (slots != FILTER), jnp.where(is_slotless, answer, items), EMPTY)
    affirms = (kind == Kind.AFFIRM) & (system_act.kind == Kind.CONFIRM)
    informed = _last_of_each_slot(jnp.append(jnp.where(affirms, asked_about, EMPTY), stated))

    requests = first_match(
        (kind == Kind.REQUEST, is_bare),
        (kind == Kind.CONFIRM, is_valued),
        otherwise=jnp.zeros_like(is_bare),
    )
    method = first_match(
        (kind == Kind.REQALTS, Method.BY_ALTERNATIVES),
        (kind == Kind.BYE, Method.FINISHED),
        ((informs & (slots == ontology.name)).any(), Method.BY_NAME),
        (informs.any() | (affirms & (act.size == 0)), Method.BY_CONSTRAINTS),
        (requests.any(), Method.BY_NAME),
        otherwise=Method.NONE,
    )
    return Evidence(informed, jnp.where(requests, slots, EMPTY), jnp.int32(method))


def _last_of_each_slot(items: Int[Array, "n"]) -> Int[Array, "n"]:
    slots, later = slot_of(items), np.tri(len(items), k=-1, dtype=bool).T
    return jnp.where(((slots[:, None] == slots) & later).any(axis=1), EMPTY, items)
