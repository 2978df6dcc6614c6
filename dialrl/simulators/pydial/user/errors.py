"""The error model: from what the user said to an n-best list with confidences."""

from collections.abc import Mapping, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import lax
from jaxtyping import Array, Float, Int, UInt32
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from dialrl.acts import format_item
from dialrl.backend.draws import Draws, Key, fold
from dialrl.domains.domain import DONTCARE, NAME, Domain
from dialrl.domains.goals import conditions_of
from dialrl.errors import UserError
from dialrl.simulators.arrays import Index, first_match, first_true, one_of, put, table
from dialrl.simulators.pydial.acts import (
    BARE,
    EMPTY,
    GIVEN,
    NO_SLOT,
    USER_KINDS,
    Act,
    Kind,
    NBest,
    item,
    slot_of,
    value_of,
)
from dialrl.simulators.pydial.ontology import Ontology, Room, slot_names

HYPOTHESES = 6  # five, and null()

# PyDial's parameter sets, estimated from DSTC2, for lists whose first hypothesis is right or wrong.
_CONFUSIONS = [0.2, 0.3, 0.5]  # of the kind, of the slots, of a value
_TABLES: dict[str, dict[str, list[float]]] = {
    "set1": {
        "lengths_right": [0.264, 0.215, 0.138, 0.099, 0.080],
        "lengths_wrong": [0.300, 0.068, 0.085, 0.072, 0.079],
        "positions": [0.179, 0.063, 0.027, 0.017],  # of the true act, from second to fifth
        "means_right": [0.871, 0.103, 0.045, 0.032, 0.027, 0.049],
        "means_wrong": [0.757, 0.179, 0.077, 0.048, 0.037, 0.065],
        "variances_right": [0.029, 0.010, 0.002, 0.001, 0, 0.001],
        "variances_wrong": [0.052, 0.014, 0.003, 0.001, 0, 0.002],
        "confusions": _CONFUSIONS,
    },
    "set3": {
        "lengths_right": [0.147, 0.430, 0.212, 0.147, 0.048],
        "lengths_wrong": [0.351, 0.388, 0.158, 0.071, 0.020],
        "positions": [0.116, 0.027, 0.007, 0.002],
        "means_right": [0.905, 0.101, 0.017, 0.008, 0.005, 0.010],
        "means_wrong": [0.871, 0.164, 0.065, 0.043, 0.030, 0.054],
        "variances_right": [0.016, 0.013, 0.002, 0.001, 0, 0.001],
        "variances_wrong": [0.029, 0.020, 0.005, 0.002, 0.001, 0.003],
        "confusions": _CONFUSIONS,
    },
}
_LEAST_KIND_CONFUSION = 0.01  # some acts can be mistaken in no other way

NEIGHBOURS = 6  # a word is mistaken for those nearest to it in spelling
WIDTH = 32  # the most words that can share those places
_FLOOR = 0.15
_COMPARED = 1000  # a longer list is compared in alphabetical runs, so that time grows linearly

Table = tuple[Int[np.ndarray, "words width"], Float[np.ndarray, "words width"]]


class ErrorModel(struct.PyTreeNode):
    """How long n-best lists are, how they are scored, and what is mistaken for what."""

    lengths: Float[Array, "2 5"]
    positions: Float[Array, "2 5"]
    means: Float[Array, "2 6"]
    variances: Float[Array, "2 6"]
    confusions: Float[Array, "3"]
    # One table of words: the kinds of act, the slots, then the values of each slot up to `name`.
    neighbours: Int[Array, "words width"]
    reached: Float[Array, "words width"]  # the running sum of the neighbours' chances
    value_starts: Int[Array, "search+1"]

    @classmethod
    def of(
        cls, domain: Domain, preset: str, changed: Mapping[str, Sequence[float] | None]
    ) -> "ErrorModel":
        rows = _checked_tables(preset, changed)
        room = Room.of(domain)
        parts = [
            neighbour_table([kind.name.lower() for kind in USER_KINDS]),
            neighbour_table(slot_names(domain)),
            *(_value_neighbours(domain, slot, room) for slot in (*domain.search_slots, NAME)),
        ]
        neighbours, chances = map(np.concatenate, zip(*parts, strict=True))
        reached = np.cumsum(chances, axis=1)
        return cls(
            **{
                name: table([rows[f"{name}_right"], rows[f"{name}_wrong"]], np.float32)
                for name in ("lengths", "means", "variances")
            },
            positions=table([[1, 0, 0, 0, 0], [0, *rows["positions"]]], np.float32),
            confusions=table(rows["confusions"], np.float32),
            neighbours=table(neighbours),
            reached=reached / reached[:, -1:],
            value_starts=table(np.cumsum([len(words) for words, _ in parts])[1:-1]),
        )

    def mishear(
        self, said: Act, error_rate: Float[Array, ""], ontology: Ontology, key: Key
    ) -> NBest:
        """`error_rate` is the chance that the first hypothesis is wrong."""
        draws = Draws(key)
        errs = draws.chance(error_rate).astype(jnp.int32)
        length = 1 + draws.weighted(self.lengths[errs])
        position = draws.weighted(self.positions[errs])
        acts = self._hypotheses(said, length, position, ontology, draws.key())

        # A list that lacks the true act is scored as if its first were right.
        row = ((position > 0) & (position < length)).astype(jnp.int32)
        scores = self.means[row] + jnp.sqrt(self.variances[row]) * draws.normal((HYPOTHESES,))
        scores = jnp.round(jnp.clip(scores, 0.01, 0.99), 4)
        listed = np.arange(HYPOTHESES) < length
        is_null = np.arange(HYPOTHESES) == first_true(acts.kind == Kind.NULL)
        confidence = scores * listed + is_null * jnp.sum(scores * ~listed)
        return NBest(acts, confidence / scores.sum())

    def _hypotheses(
        self, said: Act, length: Index, position: Index, ontology: Ontology, key: Key
    ) -> Act:
        """`length` different acts, of which only that at `position` is true; then null()."""
        Carry = tuple[Index, Index, Act, UInt32[Array, "hypotheses"]]

        def after(place: Index | int) -> Index:
            return (position == place + 1) + place + 1

        def try_confusion(carry: Carry) -> Carry:
            place, attempt, acts, taken = carry
            act = self._confuse(said, ontology, fold(key, attempt))
            fingerprint = act.fingerprint()
            is_new = (act.kind != Kind.BYE) & (taken != fingerprint).all()
            taken = put(taken, place, jnp.where(is_new, fingerprint, taken[place]))
            return (
                jnp.where(is_new, after(place), place),
                attempt + 1,
                _place(acts, place, act),
                taken,
            )

        acts = _place(_nulls(), jnp.where(position < length, position, EMPTY), said)
        start = (after(-1), jnp.int32(0), acts, jnp.full(HYPOTHESES, said.fingerprint()))
        return lax.while_loop(lambda carry: carry[0] < length, try_confusion, start)[2]

    def _neighbour(self, word: Index, drawn: Float[Array, ""]) -> Index:
        return self.neighbours[word, jnp.sum(self.reached[word] < drawn)]

    def _confuse(self, act: Act, ontology: Ontology, key: Key) -> Act:
        draws = Draws(key)
        first_slot = slot_of(act.items[0])
        has_slot = (first_slot != EMPTY) & (first_slot != NO_SLOT)
        way = jnp.where(has_slot, draws.weighted(self.confusions), 0)
        ways = (self._confuse_kind, self._confuse_slots, self._confuse_value)
        return lax.switch(way, ways, act, ontology, draws.key())

    def _confuse_kind(self, act: Act, ontology: Ontology, key: Key) -> Act:
        draws = Draws(key)
        kind = self._neighbour(act.kind, draws.uniform())
        slot = draws.below(ontology.slots)
        states = one_of(kind, Kind.INFORM, Kind.AFFIRM, Kind.NEGATE, Kind.CONFIRM, Kind.REQALTS)
        new = first_match(
            (states, item(slot, ontology.random_values(slot, draws))),
            (kind == Kind.REQUEST, item(slot, BARE)),
            otherwise=jnp.int32(EMPTY),
        )
        return Act.of(kind, new)

    def _confuse_slots(self, act: Act, ontology: Ontology, key: Key) -> Act:
        """Every item moves to another slot, up to the first that has no slot of the domain."""
        slots = slot_of(act.items)

        def move(place: Index, items: Int[Array, "width"]) -> Int[Array, "width"]:
            draws = Draws(fold(key, place))
            slot = self._neighbour(len(USER_KINDS) + slots[place], draws.uniform())
            is_bare = value_of(items[place]) == BARE
            value = jnp.where(is_bare, BARE, ontology.random_values(slot, draws))
            return put(items, place, item(slot, value))

        stop = first_true((slots == EMPTY) | (slots >= ontology.slots))
        return Act(act.kind, lax.fori_loop(0, stop, move, act.items))

    def _confuse_value(self, act: Act, ontology: Ontology, key: Key) -> Act:
        draws = Draws(key)
        place = draws.below(act.size)
        slot, value = slot_of(act.items[place]), value_of(act.items[place])
        is_listed = (slot <= ontology.name) & (value < GIVEN)
        value = first_match(
            ((value == BARE) | (slot >= ontology.slots), value),
            (is_listed, self._neighbour(self.value_starts[slot] + value, draws.uniform())),
            otherwise=ontology.random_values(slot, draws),
        )
        return Act(act.kind, put(act.items, place, item(slot, value)))


def _checked_tables(preset: str, changed: Mapping[str, Sequence[float] | None]) -> dict:
    rows = _TABLES[preset] | {name: row for name, row in changed.items() if row is not None}
    for name, row in rows.items():
        key, length = f"sim.error_tables.{name}", len(_TABLES[preset][name])
        if len(row) != length:
            raise UserError(f"{key} has {len(row)} numbers. Give it {length}.")
        if not name.startswith(("means", "variances")) and not np.float32(sum(row)) > 1e-30:
            raise UserError(f"{key} holds relative chances, and all are 0. Make one positive.")
    if rows["confusions"][0] < _LEAST_KIND_CONFUSION * sum(rows["confusions"]):
        raise UserError(
            "Some acts can be misheard only as another kind of act. Make the first number of"
            f" sim.error_tables.confusions at least {_LEAST_KIND_CONFUSION} of their sum."
        )
    return rows


def hear_clearly(said: Act) -> NBest:
    """The true act alone."""
    return NBest(_place(_nulls(), 0, said), put(jnp.zeros(HYPOTHESES), 0, 1.0))


def _nulls() -> Act:
    return jax.tree.map(lambda x: jnp.broadcast_to(x, (HYPOTHESES, *x.shape)), Act.of(Kind.NULL))


def _place(acts: Act, place: Index | int, act: Act) -> Act:
    here = np.arange(HYPOTHESES) == place
    return Act(
        jnp.where(here, act.kind, acts.kind), jnp.where(here[:, None], act.items, acts.items)
    )


def _value_neighbours(domain: Domain, slot: str, room: Room) -> Table:
    """The same for a slot's codes, among which are its users' conditions."""
    words = dict(enumerate((DONTCARE, *domain.informable[slot])))
    conditions = enumerate(conditions_of(domain).get(slot, ()), start=room.first_spare)
    words |= {code: format_item(None, condition) for code, condition in conditions}
    size = room.names + 1 if slot == NAME else room.first_spare + room.spares
    neighbours, chances = np.zeros((size, WIDTH), np.int32), np.ones((size, WIDTH), np.float32)
    codes = np.array(list(words))
    indices, chances[codes] = neighbour_table(list(words.values()))
    neighbours[codes] = codes[indices]
    return neighbours, chances


def neighbour_table(words: Sequence[str]) -> Table:
    """For each word, the indices of its neighbours and the chance of each."""
    indices = np.zeros((len(words), WIDTH), np.int32)
    chances = np.zeros((len(words), WIDTH), np.float32)
    alphabetical = np.array(sorted(range(len(words)), key=words.__getitem__))
    for run in np.array_split(alphabetical, -(-len(words) // _COMPARED)):
        # Shuffled, so that no word is favoured when more are tied than there is room for.
        run = np.random.default_rng(0).permutation(run)
        nearest, shares = _nearest([words[index] for index in run])
        indices[run, : nearest.shape[1]] = run[nearest]
        chances[run, : nearest.shape[1]] = shares
    return indices, chances


def _nearest(words: list[str]) -> Table:
    distances = cdist(words, words, scorer=Levenshtein.distance, dtype=np.int16)
    np.fill_diagonal(distances, -1)
    nearest = np.argsort(distances, axis=1, kind="stable")[:, 1 : WIDTH + 1]
    distance = np.maximum(np.take_along_axis(distances, nearest, axis=1), 1)

    # PyDial draws which of the tied words get the last places; here they share them evenly.
    places = min(NEIGHBOURS, len(words) - 1)
    last = distance[:, [places - 1]]
    closer, tied = distance < last, distance == last
    share = closer + tied * (places - closer.sum(1, keepdims=True)) / tied.sum(1, keepdims=True)
    weights = share * (1 / distance / (share / distance).sum(1, keepdims=True) + _FLOOR)
    return nearest, weights / weights.sum(1, keepdims=True)
