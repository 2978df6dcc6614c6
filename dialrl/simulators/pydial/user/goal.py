"""What the user wants, and whether they got it."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from dialrl.backend.draws import Draws, fold
from dialrl.domains.domain import Domain
from dialrl.domains.goals import ROW_GOALS, goal_set
from dialrl.simulators.arrays import Flag, Index, first_true, held_out, put, ranks, table
from dialrl.simulators.pydial.acts import DONTCARE, EMPTY, is_real, item, slot_of, value_of
from dialrl.simulators.pydial.database import Database
from dialrl.simulators.pydial.ontology import Ontology, Room

OPENS_WITH_QUESTION, ASKS_TWO_THINGS, ASKS_NOTHING_ELSE = 0.15, 0.3, 0.5


class Requests(NamedTuple):
    """The request table: what the user wants to be told. `name` is always in it."""

    wanted: Bool[Array, "slots"]
    filled: Bool[Array, "slots"]
    name: Index  # the name that fills it, or EMPTY

    @property
    def unfilled(self) -> Bool[Array, "slots"]:
        return self.wanted & ~self.filled

    @property
    def has_name(self) -> Flag:
        return self.name != EMPTY

    def reset(self) -> "Requests":
        return Requests(self.wanted, jnp.zeros_like(self.filled), jnp.int32(EMPTY))

    def fill(self, told: Bool[Array, "slots"], name: Index) -> "Requests":
        """Fill the entries that exist."""
        return Requests(self.wanted, self.filled | (told & self.wanted), name)

    def grow(self, slots: Bool[Array, "slots"]) -> "Requests":
        return self._replace(wanted=self.wanted | slots)

    def reopen(self, slot: Index, ontology: Ontology) -> "Requests":
        name = jnp.where(slot == ontology.name, EMPTY, self.name)
        return Requests(put(self.wanted, slot, True), put(self.filled, slot, False), name)


class Question(NamedTuple):
    """What a user asks about a named row before anything else."""

    name: Index
    asked: Bool[Array, "slots"]  # none, if they open in the usual way
    unanswered: Bool[Array, "slots"]
    is_all: Flag  # they have no search to go on to

    @classmethod
    def drawn(cls, ontology: Ontology, draws: Draws) -> "Question":
        """About one or two slots of any row."""
        asks = draws.chance(OPENS_WITH_QUESTION)
        scores = put(draws.uniform((ontology.slots,)), ontology.name, 2)
        asked = asks & (ranks(scores) <= draws.chance(ASKS_TWO_THINGS)) & (scores < 2)
        name = 1 + draws.below(ontology.value_counts[ontology.name])
        return cls(name, asked, asked, asks & draws.chance(ASKS_NOTHING_ELSE))

    @property
    def is_open(self) -> Flag:
        return self.unanswered.any()


class Goal(NamedTuple):
    """The constraints that a row must meet, and what the user wants to be told of it."""

    values: Int[Array, "search+1"]  # each search slot's, then the accepted name; or EMPTY
    rejected: Index
    requests: Requests
    has_used: Bool[Array, "search+1"]
    used: Int[Array, "changes"]  # the real items that it has held

    @property
    def accepted(self) -> Index:
        return self.values[-1]

    def constraints(self) -> Int[Array, "search+2"]:
        """As items, or `EMPTY`. The rejected name is last, and would be spoken as name=N."""
        name = len(self.values) - 1
        values = jnp.append(self.values, self.rejected)
        return jnp.where(values == EMPTY, EMPTY, item(np.r_[: name + 1, name], values))

    def random_constraint(self, draws: Draws) -> Index:
        constraints = self.constraints()
        return constraints[draws.weighted(constraints != EMPTY)]

    def set(self, slot: Index | int, value: Index | int) -> "Goal":
        return self._replace(values=put(self.values, slot, value))

    def accept(self, name: Index | int) -> "Goal":
        return self.set(len(self.values) - 1, name)

    def forget_names(self) -> "Goal":
        return self.accept(EMPTY)._replace(rejected=jnp.int32(EMPTY))

    def use(self, slot: Index, value: Index | int) -> "Goal":
        """Add a value to the slot's used set."""
        place = jnp.where(value == DONTCARE, EMPTY, first_true(self.used == EMPTY))
        used = put(self.used, place, item(slot, value))
        return self._replace(has_used=put(self.has_used, slot, True), used=used)

    def unused_value(self, slot: Index, ontology: Ontology, draws: Draws) -> Index:
        """A random real value outside the used set; dontcare without that set or such a value."""
        count, key = ontology.value_counts[slot], draws.key()
        possible = self.has_used[slot] & (jnp.sum(slot_of(self.used) == slot) < count)

        def draw(attempt: Index) -> Index:
            return 1 + Draws(fold(key, attempt)).below(count)

        def is_used(attempt: Index) -> Flag:
            return possible & (self.used == item(slot, draw(attempt))).any()

        attempt = lax.while_loop(is_used, lambda attempt: attempt + 1, jnp.int32(0))
        return jnp.where(possible, draw(attempt), DONTCARE)

    def is_met_by_name(self, database: Database) -> Flag:
        """Whether the name in the request table is one that the user can go away with."""
        name = self.requests.name
        welcome = (name != self.rejected) & (~is_real(self.accepted) | (name == self.accepted))
        return welcome & (database.named(name) & database.matching(self.values[:-1])).any()


def goal_of(
    constraints: Int[Array, "k"], wanted: Bool[Array, "slots"], ontology: Ontology, turns: int
) -> Goal:
    """A new goal, which can change once in each of `turns` turns."""
    holds = slot_of(constraints) == np.arange(ontology.search_slots + 1)[:, None]
    values = jnp.max(jnp.where(holds, value_of(constraints), EMPTY), axis=1)
    real = jnp.where(is_real(value_of(constraints)), constraints, EMPTY)
    used = jnp.pad(real, (0, turns), constant_values=EMPTY)
    requests = Requests(wanted, jnp.zeros_like(wanted), jnp.int32(EMPTY))
    return Goal(values, jnp.int32(EMPTY), requests, values != EMPTY, used)


class GoalTable(struct.PyTreeNode):
    """Every set of constraints that a user can start with."""

    constraints: Int[Array, "goals k"]
    reached: Float[Array, "goals"]  # the running sum of their probabilities
    reached_in_training: Float[Array, "goals"]

    @classmethod
    def of(cls, domain: Domain, held_out_share: float) -> "GoalTable":
        slots, values, weights = goal_set(domain)
        sizes = np.array([len(domain.informable[slot]) for slot in domain.search_slots])
        spare = values - sizes[slots] - 1
        codes = np.where(spare < 0, values + 1, Room.of(domain).first_spare + spare)
        items = np.asarray(item(slots, np.where(spare == -1, DONTCARE, codes)))

        sides = [weights, weights]
        if held_out_share:
            # Goals that differ only in what the user does not mind are the same goal.
            real = np.sort(np.where(spare == -1, EMPTY, items), axis=1)
            is_test = held_out(np.unique(real, axis=0, return_inverse=True)[1], held_out_share)
            sides = [weights * is_test, weights * ~is_test]
        padding = (0, ROW_GOALS - len(weights) if domain.goals == "wishes" else 0)
        reached = (np.cumsum(np.pad(side, padding)) / side.sum() for side in sides)
        items = np.pad(items, (padding, (0, 0)), "edge")
        return cls(table(items), *(table(side, np.float32) for side in reached))

    def draw_constraints(self, draws: Draws) -> Int[Array, "k"]:
        """In random order."""
        chosen = self.constraints[jnp.searchsorted(self.reached[:-1], draws.uniform())]
        return chosen[ranks(draws.uniform(chosen.shape))]


def draw_requests(ontology: Ontology, draws: Draws) -> Bool[Array, "slots"]:
    """`name`, and up to two info slots, among which `name` can be drawn again."""
    info_slots = ontology.slots - ontology.search_slots
    number = draws.below(3)
    drawn = ranks(draws.uniform((info_slots,))) < jnp.where(number <= info_slots, number, 0)
    return put(jnp.pad(drawn, (ontology.search_slots, 0)), ontology.name, True)
