"""The gradients of an actor-critic's terms over a batch, computed quickly.

Most of a belief is values that nobody has mentioned: a chunk of turns uses about a third of its
columns, and the first layer is most of a network's arithmetic. So that layer skips empty columns.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int, PyTree

from dialrl.agents.parts.networks import Network, activations, dense
from dialrl.agents.parts.packing import Batch, Turns
from dialrl.core import Statistics

Outputs = dict[str, Float[Array, "turns _"]]  # of the heads `policy` and `critic`
Terms = dict[str, Float[Array, "turns"]]

BLOCK = 112  # columns in one product, which is enough for most chunks of CamRestaurants


def summed_gradients(
    terms: Callable[[Outputs, Outputs | None, Turns], tuple[Terms, Terms]],
    weights: Network,
    average: Network | None,
    batch: Batch,
) -> tuple[dict[str, Network], Statistics]:
    """The gradient of each term's sum over the batch, and the mean of each statistic.

    `terms` is given the outputs of both networks. One forward pass serves all its gradients.
    """
    kernel, above = weights["hidden0"]["kernel"], _with_first_kernel(weights, None)
    average_kernel = average and average["hidden0"]["kernel"]

    def totals(now: Outputs, of_average: Outputs | None, turns: Turns) -> tuple[Terms, Terms]:
        return jax.tree.map(turns.timeline.total, terms(now, of_average, turns))

    @jax.jit  # `zeros` and the loop then share one trace
    def of_chunk(turns: Turns) -> tuple[SparseRows, dict[str, Array], tuple]:
        beliefs = SparseRows.of(turns.views["belief"])
        product, average_product = beliefs.times((kernel, average_kernel))
        now, backward = jax.vjp(_outputs, above, product)
        of_average = _outputs(average, average_product) if average else None
        errors, statistics = jax.jacrev(totals, has_aux=True)(now, of_average, turns)
        gradients = {}
        for name in errors:
            gradients[name], errors[name] = backward(errors[name])
        return beliefs, errors, (gradients, statistics)

    def add_chunk(sums: tuple, turns: Turns) -> tuple:
        beliefs, errors, rest = of_chunk(turns)
        return beliefs.add_gradients(sums[0], errors), optax.tree.add(sums[1], rest)

    _, errors, rest = batch.zeros(of_chunk)
    nothing = dict.fromkeys(errors, jnp.zeros_like(kernel)), rest
    first, (gradients, sums) = batch.fold(add_chunk, nothing)
    turns = batch.lengths.sum()
    return (
        {name: _with_first_kernel(gradients[name], first[name]) for name in first},
        {name: total / turns for name, total in sums.items()},
    )


def _outputs(network: Network, product: Float[Array, "turns units"]) -> Outputs:
    """The heads' outputs, given the inputs times the first kernel."""
    shared = activations(network, jax.nn.relu(product + network["hidden0"]["bias"]), first=1)[-1]
    return {head: dense(network[head], shared) for head in ("policy", "critic")}


def _with_first_kernel(network: Network, kernel: Any) -> Network:
    return network | {"hidden0": network["hidden0"] | {"kernel": kernel}}


class SparseRows(NamedTuple):
    """A matrix whose products skip the columns in which every row is zero."""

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
