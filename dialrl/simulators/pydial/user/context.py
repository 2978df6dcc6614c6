"""What a user's reaction can look at."""

from typing import NamedTuple

from jaxtyping import Array, Float

from dialrl.backend.draws import Draws, Key
from dialrl.simulators.arrays import Flag
from dialrl.simulators.pydial.acts import SystemAct
from dialrl.simulators.pydial.database import Database
from dialrl.simulators.pydial.ontology import Ontology
from dialrl.simulators.pydial.user.parameters import Habits


class TurnContext(NamedTuple):
    act: SystemAct
    habits: Habits
    ontology: Ontology
    database: Database
    key: Key


def three_ways(
    draws: Draws, first: Float[Array, ""], second: Float[Array, ""]
) -> tuple[Flag, Flag]:
    """Whether one draw fell on the first of two exclusive chances, or on the second."""
    drawn = draws.uniform()
    return drawn < first, (drawn >= first) & (drawn < first + second)
