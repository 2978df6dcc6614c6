"""The user's habits, with the ranges of PyDial's benchmark. They keep PyDial's own names."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Array, Float

from dialrl.backend.draws import Draws
from dialrl.errors import UserError
from dialrl.simulators.arrays import Flag

Chance = Float[Array, ""]
Range = float | Sequence[float]  # one number, or the lowest and the highest


class Habits(NamedTuple):
    """A pair X1, X2 splits one draw three ways: X1, X2 and the remainder."""

    inform_combination: Chance
    affirm_combination: Chance
    greeting: Chance
    constraint_relax: Chance
    tell_about_change: Chance
    add_slot_to_req: Chance
    no_after_reqmore: Chance
    yes_after_reqmore: Chance
    deal_with_pending: Chance
    no_slot_with_dontcare: Chance
    add_venue_name_to_request: Chance
    inform_to_confirm: Chance
    comb_affirm_with_agd_item: Chance
    overrule_correction: Chance
    thank_ack1: Chance
    thank_ack2: Chance
    confirm_random_constr: Chance
    req_alts_after_ven_rec1: Chance
    req_alts_after_ven_rec2: Chance
    new_request_resp1: Chance
    new_request_resp2: Chance
    correcting_act1: Chance
    correcting_act2: Chance


_SAMPLED = {
    "inform_combination": (0.2, 0.7),
    "affirm_combination": (0.2, 0.7),
    "greeting": (0.3, 0.7),
    "constraint_relax": (0.5, 0.8),
    "tell_about_change": (0.4, 0.6),
    "add_slot_to_req": (0.2, 0.4),
    "no_after_reqmore": (0.8, 0.9),
    "yes_after_reqmore": (0.2, 0.3),
    "deal_with_pending": (0.4, 0.6),
    "no_slot_with_dontcare": (0.7, 0.9),
    "add_venue_name_to_request": (0.01, 0.2),
    "inform_to_confirm": (0.01, 0.2),
    "comb_affirm_with_agd_item": (0.01, 0.2),
    "overrule_correction": (0.01, 0.2),
    "thank_ack1": (0.01, 0.2),
    "thank_ack2": (0.01, 0.2),
    "confirm_random_constr": (0.01, 0.3),
    "req_alts_after_ven_rec1": (0.01, 0.3),
    "req_alts_after_ven_rec2": (0.01, 0.3),
    "new_request_resp1": (0.1, 0.4),
    "new_request_resp2": (0.1, 0.4),
    "correcting_act1": (0.3, 0.5),
    "correcting_act2": (0.3, 0.5),
}
_UNFRIENDLY = _SAMPLED | {
    "inform_combination": (0.0, 0.4),
    "affirm_combination": (0.0, 0.4),
    "greeting": (0.1, 0.4),
    "constraint_relax": (0.2, 0.5),
    "tell_about_change": (0.2, 0.4),
}


def habit_ranges(user: str, changed: Mapping[str, Range | None]) -> Float[np.ndarray, "2 habits"]:
    """The lowest and highest value of each habit: those of a kind of user, unless `changed`."""
    ranges = {"sampled": _SAMPLED, "unfriendly": _UNFRIENDLY}[user] | {
        name: ends(given) for name, given in changed.items() if given is not None
    }
    for first in (name for name in ranges if name.endswith("1")):
        second = f"{first[:-1]}2"
        if (total := ranges[first][1] + ranges[second][1]) > 1 + 1e-9:
            raise UserError(
                f"sim.habits.{first} and sim.habits.{second} are chances of two different replies,"
                f" and can add up to {total:g}. Set both, so that they add up to 1 at most."
            )
    return np.array([ranges[name] for name in Habits._fields], np.float32).T


def ends(given: Range) -> tuple[float, float]:
    low, high = np.broadcast_to(given, 2).tolist()
    return low, high


def three_ways(draws: Draws, first: Chance, second: Chance) -> tuple[Flag, Flag]:
    """Whether one draw fell on the first of two exclusive chances, or on the second."""
    drawn = draws.uniform()
    return drawn < first, (drawn >= first) & (drawn < first + second)
