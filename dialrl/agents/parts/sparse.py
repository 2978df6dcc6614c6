"""Matrix products that skip the columns in which every row is zero.

Most of a belief is values that nobody has mentioned: a chunk of turns uses about a third of its
columns, and the first layer is most of a network's arithmetic.
"""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PyTree

BLOCK = 112  # columns in one product, which is enough for most chunks of CamRestaurants


class SparseRows(NamedTuple):
    rows: Float[Array, "turns inputs"]
    columns: Int[Array, "blocks block"]  # those that are not all zero, then padding
    used: Int[Array, ""]

    @classmethod
    def of(cls, rows: Float[Array, "turns inputs"]) -> Self:
        inputs = rows.shape[1]
        used = jnp.ones(len(rows)) @ jnp.abs(rows) != 0  # several times faster than `any`
        places = -(-inputs // BLOCK) * BLOCK
        place = jnp.where(used, jnp.cumsum(used) - 1, places)
        columns = jnp.zeros(places, jnp.int32).at[place].set(jnp.arange(inputs), mode="drop")
        return cls(rows, columns.reshape(-1, BLOCK), used.sum())

    def times(self, kernels: PyTree) -> PyTree:
        """`rows @ kernel` for each kernel."""

        def add_block(block: Array, products: PyTree) -> PyTree:
            columns, values = self._block(block)
            return jax.tree.map(lambda sum_, k: sum_ + values @ k[columns], products, kernels)

        zeros = jax.tree.map(lambda k: jnp.zeros((len(self.rows), k.shape[1])), kernels)
        return jax.lax.fori_loop(0, self._blocks, add_block, zeros)

    def add_gradients(self, totals: PyTree, errors: PyTree) -> PyTree:
        """`total + rows.T @ error` for each total and its error."""

        def add_block(block: Array, totals: PyTree) -> PyTree:
            columns, values = self._block(block)
            return jax.tree.map(lambda sum_, e: sum_.at[columns].add(values.T @ e), totals, errors)

        return jax.lax.fori_loop(0, self._blocks, add_block, totals)

    @property
    def _blocks(self) -> Int[Array, ""]:
        return -(-self.used // BLOCK)

    def _block(self, block: Array) -> tuple[Int[Array, "block"], Float[Array, "turns block"]]:
        """Some used columns and their values. The last block is filled up with zeros."""
        columns, real = self.columns[block], block * BLOCK + jnp.arange(BLOCK) < self.used
        return columns, jnp.where(real, self.rows[:, columns], 0)
