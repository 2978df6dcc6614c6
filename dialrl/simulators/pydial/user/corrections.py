"""What the user does when the system has something wrong."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool

from dialrl.backend.draws import Draws
from dialrl.simulators.arrays import Index, first_match
from dialrl.simulators.pydial.acts import EMPTY, Act, Kind, is_real, item, slot_of, value_of
from dialrl.simulators.pydial.user.context import TurnContext, three_ways
from dialrl.simulators.pydial.user.goal import Goal
from dialrl.simulators.pydial.user.user import User


def unstated(goal: Goal, scene: TurnContext) -> Bool[Array, "search+2"]:
    """Which of `goal.constraints()` are real and not stated exactly by the system's act."""
    constraints = goal.constraints()
    name = scene.act.value_for(scene.ontology.name)
    avoids_rejected = (goal.rejected != EMPTY) & (name != goal.rejected)
    names_settled = (name != EMPTY) & ((name == goal.accepted) | avoids_rejected)
    stated = jnp.where(
        np.arange(len(constraints)) < scene.ontology.search_slots,
        (constraints[:, None] == scene.act.items).any(axis=1),
        names_settled,
    )
    real = (constraints != EMPTY) & is_real(value_of(constraints))
    return real & ~stated & ~scene.act.says_none


def correct(user: User, disputed: Index, scene: TurnContext, draws: Draws) -> User:
    """The system has said the item `disputed`, where the goal says otherwise."""
    goal, habits, slot = user.goal, scene.habits, slot_of(disputed)
    gives_up = draws.chance((1 - user.patience / user.full_patience) ** 2)

    doubts = unstated(goal, scene)
    overrules = doubts.any() & draws.chance(habits.overrule_correction)
    negates, denies = three_ways(draws, habits.correcting_act1, habits.correcting_act2)
    right = item(slot, goal.values[slot])
    reply = first_match(
        (overrules, Act.of(Kind.CONFIRM, goal.constraints()[draws.weighted(doubts)])),
        ((slot == scene.ontology.name) & (goal.rejected != EMPTY), Act.of(Kind.REQALTS)),
        (negates, Act.of(Kind.NEGATE, right)),
        (denies, Act.of(Kind.DENY, disputed, right)),
        otherwise=Act.of(Kind.INFORM, right),
    )
    return first_match(
        (gives_up, user.leaving()._replace(gave_up=jnp.bool_(True))),
        otherwise=user.with_requests(goal.requests.reset())._replace(reply=reply),
    )
