"""The draws within a dialogue, by name, so that a replay can put those of a recording in place."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Int

from dialrl.backend.draws import Draws, Key, fold
from dialrl.simulators.arrays import Flag, Index
from dialrl.simulators.multiwoz.acts import Set, lowest

REWRITE_CHANCE = 0.3
MOST_INITIATIVE = 4


class Taxi(NamedTuple):
    """The row that a query for a taxi gives."""

    car_type: Index
    phone: Int[Array, "2"]  # its first 6 and last 5 digits, in base 9

    @property
    def phone_text(self) -> str:
        digits = (np.base_repr(int(half), 9) for half in self.phone)
        return "".join(str(int(digit) + 1) for digit in "{:0>6}{:0>5}".format(*digits))


class Dice(NamedTuple):
    """Draws of one kind are independent where their `occasion`s differ."""

    key: Key

    def _draws(self, kind: int, occasion: Any = 0) -> Draws:
        return Draws(fold(self.key, 8 * occasion + kind))

    def rewrites(self, occasion: Index) -> Flag:
        return self._draws(0, occasion).chance(REWRITE_CHANCE)

    def echo(self, occasion: Index, acts: Index) -> Index:
        """Which act of a `select` the user takes up."""
        return self._draws(1, occasion).below(acts)

    def slot(self, occasion: Index, slots: Set) -> Index:
        return draw_member(self._draws(2, occasion), slots)

    def initiative(self) -> Index:
        return 1 + self._draws(3).below(MOST_INITIATIVE)

    def taxi(self, car_types: Index) -> Taxi:
        draws = self._draws(4)
        return Taxi(draws.below(car_types), draws.below(jnp.array([9**6, 9**5])))


def draw_member(draws: Draws, members: Set) -> Index:
    passed_over = draws.below(lax.population_count(members))
    return lowest(lax.fori_loop(0, passed_over, lambda _, left: left & (left - 1), members))
