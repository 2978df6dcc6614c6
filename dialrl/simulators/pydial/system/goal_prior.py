"""What users are likely to want before they have spoken, judged from the table.

A goal gives each search slot a *wish*: one of the slot's codes or, in the last column, none.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from dialrl.backend.native import native_sum
from dialrl.domains.domain import Domain
from dialrl.domains.goals import conditions_of, narrow_goals
from dialrl.simulators.arrays import table
from dialrl.simulators.pydial.acts import DONTCARE
from dialrl.simulators.pydial.ontology import Room

Wishes = Float[Array, "search wishes"]
Rates = Mapping[str, Any]  # a section of goal_rates.json

MOST_WISHES = 5  # that a user starts with. Any more are taken for changes of mind
_MOST_NARROW = 20_000  # goals; a longer list would take more time than the rest of a turn
_RUN = 16  # goals that are summed at once


class NarrowGoals(NamedTuple):
    """Goals that single out a few rows, and then one of padding."""

    wishes: Int[Array, "constraints goals"]  # as places in the flattened `Wishes`
    runs: Int[Array, "runs run"]  # each of goals that share a wish
    runs_of: Int[Array, "most held"]  # for each wish that some goal holds
    places: Int[Array, "search*wishes"]  # of every wish among those

    @classmethod
    def of(cls, wishes: Int[np.ndarray, "goals constraints"], size: int) -> "NarrowGoals":
        held, owners = np.unique(wishes.ravel(), return_inverse=True)
        runs, owners = _grouped(owners, _RUN)
        runs_of, _ = _grouped(owners, np.bincount(owners).max())
        places = np.full(size, len(held))
        places[held] = np.arange(len(held))
        padded = np.pad(wishes, ((0, 1), (0, 0)))
        return cls(*map(table, (padded.T, runs // wishes.shape[1], runs_of.T, places)))

    def sum_by_wish(self, terms: Float[Array, "goals"]) -> Float[Array, "search*wishes"]:
        """By gathers, since `one_by_one` cannot compile a scatter."""
        runs, runs_of = native_sum(_take(terms, self.runs)), jnp.asarray(self.runs_of)

        # As a plain sum, XLA would add up a run again each time that it is read.
        def add(place: Int[Array, ""], sums: Float[Array, "held"]) -> Float[Array, "held"]:
            return sums + _take(runs, runs_of[place])

        return _take(lax.fori_loop(0, len(runs_of), add, jnp.zeros(len(runs_of.T))), self.places)


class GoalPrior(NamedTuple):
    """A mixture of *loose* goals, whose wishes are independent, and any narrow ones.

    Evidence comes as *odds*: its likelihood under each wish, over that under none.
    """

    chances: Wishes  # of each code, if a loose goal has a wish for its slot
    counts: Float[Array, "most_wishes+1"]  # the weight of each set of 0, 1, 2... such slots
    narrow: NarrowGoals | None = None
    weights: Float[Array, "goals"] | None = None

    def total(self, odds: Wishes) -> Float[Array, ""]:
        """The sum over all goals of their weight times their wishes' odds."""
        by_slot = native_sum(self.chances * odds)
        total = (_symmetric_sums(by_slot[None])[0] * self.counts).sum()
        return total if self.narrow is None else total + native_sum(self._narrow_terms(odds))

    def posterior(self, odds: Wishes) -> tuple[Wishes, Float[Array, ""]]:
        """The chance of each wish, and the `total`."""
        loose = self.chances * odds
        of_others = _symmetric_sums(jnp.where(np.eye(len(odds)), 0, native_sum(loose)))
        held = loose * (of_others[:, :-1] * self.counts[1:]).sum(axis=1, keepdims=True)
        none = (of_others * self.counts).sum(axis=1)
        total = none[0] + native_sum(held[0])
        if self.narrow is not None:
            terms = self._narrow_terms(odds)
            by_wish, of_all = self.narrow.sum_by_wish(terms).reshape(odds.shape), native_sum(terms)
            held, total = held + by_wish, total + of_all
            none += jnp.maximum(of_all - native_sum(by_wish), 0)
        is_none = np.arange(odds.shape[1]) == odds.shape[1] - 1
        return jnp.where(is_none, none[:, None], held) / total, total

    def _narrow_terms(self, odds: Wishes) -> Float[Array, "goals"]:
        assert self.narrow is not None
        assert self.weights is not None
        factors = (_take(odds.ravel(), wishes) for wishes in self.narrow.wishes)
        return math.prod(factors, start=self.weights)


class Census(NamedTuple):
    """All that a prior takes from a table."""

    shares: Float[np.ndarray, "search wishes"]  # of the rows that meet each wish
    is_value: Bool[np.ndarray, "search wishes"]
    is_condition: Bool[np.ndarray, "wishes"]
    narrow: NarrowGoals | None = None
    matches: Any = None  # how many rows meet each narrow goal
    choices: Any = None  # how many goals have the same slots

    @classmethod
    def of(cls, domain: Domain, room: Room, matches: tuple[int, ...]) -> "Census":
        """On a domain with PyDial's users, it lists the goals that have so many `matches`."""
        slots, codes = domain.search_slots, np.arange(room.first_spare + room.spares + 1)
        sizes = np.array([len(domain.informable[slot]) for slot in slots])
        rows = np.stack([np.bincount(domain.codes(s) + 1, minlength=len(codes)) for s in slots])
        for counts, conditions in zip(rows, conditions_of(domain).values(), strict=True):
            for code, meeting in enumerate(conditions.values(), start=room.first_spare):
                counts[code] = meeting.sum()
        census = cls(
            shares=(rows + 0.5) / domain.rows,
            is_value=(codes > DONTCARE) & (codes <= sizes[:, None]),
            is_condition=(codes >= room.first_spare)
            & (codes < codes[-1])
            & (domain.goals == "wishes"),
        )
        if domain.goals != "pydial":
            return census
        drawn, values, met = narrow_goals(domain, matches)
        if not 0 < len(met) <= _MOST_NARROW:
            return census
        wishes = len(codes) * drawn + np.where(values == sizes[drawn], DONTCARE, values + 1)
        narrow, choices = NarrowGoals.of(wishes, rows.size), np.prod(sizes[drawn] + 1.0, axis=1)
        return census._replace(narrow=narrow, matches=met, choices=choices)

    def prior(self, rates: Rates, xp: Any = np) -> GoalPrior:
        """`xp` is NumPy on the host, and JAX's while the rates are being fitted."""

        def shared(weights: Any) -> Any:
            total = weights.sum(axis=-1, keepdims=True)
            return weights / (total + (total == 0))

        by_rows, dontcare, conditions = rates["codes"]
        common = self.shares**by_rows
        chances = shared(
            shared(common * self.is_value)
            + xp.exp(conditions) * shared(common * self.is_condition)
            + xp.exp(dontcare) * (np.arange(len(self.is_condition)) == DONTCARE)
        )
        sets = np.array([math.comb(len(chances), count) for count in range(MOST_WISHES + 1)])
        counts = shared(xp.exp(rates["counts"]) * (sets > 0)) / np.maximum(sets, 1)
        if self.narrow is None:
            return GoalPrior(chances, counts)
        by_choices, loose = rates["narrow"]
        weights = shared(xp.exp(rates["matches"])[self.matches - 1] * self.choices**by_choices)
        return GoalPrior(chances, xp.exp(loose) * counts, self.narrow, xp.append(weights, 0))


def _take(array: Float[Array, "n"], places: Int[Array, "*shape"]) -> Float[Array, "*shape"]:
    return array.at[places].get(mode="promise_in_bounds", wrap_negative_indices=False)


def _symmetric_sums(terms: Float[Array, "sets slots"]) -> Float[Array, "sets most_wishes+1"]:
    """For each k, the sum of the products of every k terms."""

    def include(slot: Int[Array, ""], sums: Array) -> Array:
        return sums + terms[:, slot, None] * jnp.pad(sums[:, :-1], ((0, 0), (1, 0)))

    start = jnp.pad(jnp.ones((len(terms), 1)), ((0, 0), (0, MOST_WISHES)))
    return lax.fori_loop(0, terms.shape[1], include, start)


def _grouped(owners: Int[np.ndarray, "n"], width: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows of the places that share an owner, padded with n, then one of padding; their owners."""
    order, counts = np.argsort(owners, kind="stable"), np.bincount(owners)
    rows = -(-counts // width)
    gaps = width * (np.cumsum(rows) - rows) - (np.cumsum(counts) - counts)
    groups = np.full((rows.sum() + 1) * width, len(owners))
    groups[np.arange(len(owners)) + gaps[owners[order]]] = order
    return groups.reshape(-1, width), np.repeat(np.arange(len(counts)), rows)
