"""Control flow and index arithmetic that let a rule read like prose."""

from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float, Int, Shaped

from dialrl.backend import native
from dialrl.errors import UserError

T = TypeVar("T")
Flag = Bool[Array, ""]
Index = Int[Array, ""]


def table(values: Any, dtype: type = np.int32) -> Any:
    """Made on the host, to stand for an `Array` among a compiled function's arguments."""
    return np.asarray(values, dtype)[()]


def first_match(*rules: tuple[Bool[ArrayLike, ""], T], otherwise: T) -> T:
    """`if / elif / else` over pytrees. Every outcome is computed, so keep outcomes small."""
    for condition, outcome in reversed(rules):
        otherwise = jax.tree.map(
            lambda new, old, holds=condition: old if new is old else jnp.where(holds, new, old),
            outcome,
            otherwise,
        )
    return otherwise


def one_of(value: Int[Array, "*shape"], *options: int) -> Bool[Array, "*shape"]:
    """Whether a small number is among `options`."""
    return (sum(1 << option for option in options) >> value) & 1 == 1


def put(array: Shaped[Array, "n"], index: Int[ArrayLike, ""], value: Any) -> Shaped[Array, "n"]:
    """`array` with one entry replaced; unchanged if `index` is outside it."""
    return jnp.where(np.arange(len(array)) == index, value, array)


def first_true(mask: Bool[Array, "n"]) -> Index:
    """The index of the first member, or `n` if there is none."""
    return jnp.min(jnp.where(mask, np.arange(len(mask)), len(mask)))


def ranks(scores: Float[Array, "n"]) -> Int[Array, "n"]:
    """Each score's place in rising order; of random scores, a random permutation."""
    earlier = np.tri(len(scores), k=-1, dtype=bool)
    return jnp.where(earlier, scores <= scores[:, None], scores < scores[:, None]).sum(axis=1)


def add_at(
    totals: Float[Array, "n"], places: Int[Array, "k"], amounts: Float[Array, "k"]
) -> Float[Array, "n"]:
    """Add each amount at its place, unless that is negative."""
    if not native.is_cpu():
        return totals.at[places].add(amounts, mode="drop", wrap_negative_indices=False)

    def next_after(i: Index | int) -> Index:
        return first_true((places >= 0) & (np.arange(len(places)) > i))

    def add(carry: tuple[Index, Float[Array, "n"]]) -> tuple[Index, Float[Array, "n"]]:
        i, totals = carry
        added = totals[places[i]] + amounts[i]
        return next_after(i), lax.dynamic_update_index_in_dim(totals, added, places[i], 0)

    # `one_by_one` cannot compile a scatter.
    return lax.while_loop(lambda carry: carry[0] < len(places), add, (next_after(-1), totals))[1]


def held_out(groups: Int[np.ndarray, "goals"], share: float) -> Bool[np.ndarray, "goals"]:
    """On the host: the goals kept for tests, the same for every seed. A group stays together."""
    distinct, group = np.unique(groups, return_inverse=True)
    count = round(share * len(distinct))
    if not 0 < count < len(distinct):
        raise UserError(
            f"sim.held_out_goals={share:g} leaves no goal for {'training' if count else 'tests'}:"
            f" this domain has {len(distinct):,} distinct goals. Use a share nearer to 0.5."
        )
    return np.random.RandomState(0).permutation(len(distinct))[group] < count
