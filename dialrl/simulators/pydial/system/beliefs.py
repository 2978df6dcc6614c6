"""Beliefs about the values of slots."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int

from dialrl.domains.domain import Domain
from dialrl.simulators.arrays import add_at
from dialrl.simulators.pydial.acts import DONTCARE, EMPTY, slot_of, value_of
from dialrl.simulators.pydial.ontology import python2_order


class Leaders(NamedTuple):
    """The most believed values of each slot, best first. NONE is not among them."""

    values: Int[Array, "places slots"]
    beliefs: Float[Array, "places slots"]


class SlotBeliefs(NamedTuple):
    """Of a run of slots, each padded to the widest."""

    mass: Float[Array, "slots values"]
    none: Float[Array, "slots"]  # the belief that the user has said nothing about it

    @classmethod
    def blank(cls, shape: tuple[int, ...]) -> "SlotBeliefs":
        return cls(jnp.zeros(shape), jnp.ones(shape[0]))

    def focus(
        self,
        first_slot: int,
        items: Int[Array, "hypotheses k"],
        weights: Float[Array, "hypotheses k"],
        informed: Float[Array, "slots"],
    ) -> "SlotBeliefs":
        """New evidence, `informed` in all for each slot, takes its share from all old belief."""
        count, width = self.mass.shape
        slots, values = slot_of(items) - first_slot, value_of(items)
        here = (slots >= 0) & (slots < count) & (values < width)
        kept = jnp.maximum(1 - informed, 0)
        mass = add_at(
            (self.mass * kept[:, None]).ravel(),
            jnp.where(here, slots * width + values, EMPTY).ravel(),
            weights.ravel(),
        )
        return SlotBeliefs(mass.reshape(count, width), self.none * kept)

    def leaders(self, places: int, tie_ranks: Int[Array, "slots values"]) -> Leaders:
        width = self.mass.shape[1]
        # Floats that are not negative sort as their bits do, and integers compare faster.
        remaining = lax.bitcast_convert_type(self.mass, jnp.int32)
        values, beliefs = [], []
        for _ in range(places):
            top = remaining.max(axis=1)
            winner = jnp.where(remaining == top[:, None], tie_ranks, _LAST).min(axis=1)
            remaining = jnp.where(tie_ranks == winner[:, None], -1, remaining)
            values.append(winner % _span(width))
            beliefs.append(lax.bitcast_convert_type(jnp.maximum(top, 0), jnp.float32))
        return Leaders(jnp.stack(values), jnp.stack(beliefs))


_LAST = np.iinfo(np.int32).max


def _span(width: int) -> int:
    return 1 << (width - 1).bit_length()


def tie_ranks(
    domain: Domain, slots: tuple[str, ...], width: int
) -> Int[np.ndarray, "slots values"]:
    """A number for each value that is lowest for the winner of a tie, and ends in the value."""
    latest = _LAST // _span(width) - 1
    places = np.full((len(slots), width), latest)
    for row, slot in zip(places, slots, strict=True):
        codes = {value: code for code, value in enumerate(domain.informable[slot], start=1)}
        # PyDial ranks a copy of its dictionary, which also has keys for dontcare and NONE.
        keys = python2_order(python2_order([*codes, "dontcare", "**NONE**"]))
        order = [codes[key] for key in keys if key in codes]
        row[[*order, DONTCARE]] = np.minimum(np.arange(len(order) + 1), latest - 1)
    return (places * _span(width) + np.arange(width)).astype(np.int32)
