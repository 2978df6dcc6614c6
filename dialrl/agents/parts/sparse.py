"""The gradients of an actor-critic's terms over a batch, computed quickly.

Most of a belief is values that nobody has mentioned: a chunk of turns uses about a third of its
columns, and the first layer is most of a network's arithmetic. So that layer skips empty columns.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int

from dialrl.agents.parts.networks import Network, activations, backpropagate, dense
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

    `terms` is given the outputs of both networks. All terms share one forward pass, and go back
    through each layer in one product: their errors, and so their gradients, lie side by side.
    """
    networks = (weights, average) if average else (weights,)
    kernels = jnp.concatenate([network["hidden0"]["kernel"] for network in networks], 1)

    @jax.jit  # `zeros` and the loop then share one trace
    def of_chunk(turns: Turns) -> tuple[SparseRows, Array, Network, tuple[Terms, Terms]]:
        beliefs = SparseRows.of(turns.views["belief"])
        products = jnp.split(beliefs.times(kernels), len(networks), 1)
        hidden, outputs = zip(*map(_forward, networks, products), strict=True)

        def totals(now: Outputs) -> tuple[Array, tuple[Terms, Terms]]:
            each = terms(now, outputs[1] if average else None, turns)
            sums = jax.tree.map(turns.timeline.total, each)
            return jnp.stack(jax.tree.leaves(sums[0])), sums

        errors, sums = jax.jacrev(totals, has_aux=True)(outputs[0])
        errors = {head: error.swapaxes(0, 1) for head, error in errors.items()}
        inputs, errors = backpropagate(weights, [beliefs.rows, *hidden[0]], errors)
        errors = {name: jax.lax.collapse(error, 1) for name, error in errors.items()}
        gradients = {name: {"bias": error.sum(0)} for name, error in errors.items()}
        for name in sorted(gradients.keys() - {"hidden0"}):
            gradients[name]["kernel"] = inputs[name].T @ errors[name]
        return beliefs, errors["hidden0"], gradients, sums

    def add_chunk(carry: tuple, turns: Turns) -> tuple:
        beliefs, error, *rest = of_chunk(turns)
        return beliefs.add_gradient(carry[0], error), optax.tree.add(carry[1], rest)

    _, error, *rest = batch.zeros(of_chunk)
    nothing = jnp.zeros((len(kernels), error.shape[1])), rest
    first, (gradients, (term_sums, statistics)) = batch.fold(add_chunk, nothing)
    gradients["hidden0"]["kernel"] = first

    def of_term(number: int) -> Network:
        return jax.tree.map(lambda wide: jnp.split(wide, len(term_sums), -1)[number], gradients)

    turns = batch.lengths.sum()
    return (
        {name: of_term(number) for number, name in enumerate(sorted(term_sums))},
        {name: total / turns for name, total in statistics.items()},
    )


def _forward(network: Network, product: Float[Array, "turns units"]) -> tuple[list[Array], Outputs]:
    """The hidden layers' and the heads' outputs, given the inputs times the first kernel."""
    hidden = activations(network, jax.nn.relu(product + network["hidden0"]["bias"]), first=1)
    return hidden, {head: dense(network[head], hidden[-1]) for head in ("policy", "critic")}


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

    def times(self, kernel: Float[Array, "inputs units"]) -> Float[Array, "turns units"]:
        """`rows @ kernel`."""

        def product(block: Array | int) -> Array:
            columns, values = self._block(block)
            return values @ kernel[columns]

        return jax.lax.fori_loop(1, self._blocks, lambda i, sum_: sum_ + product(i), product(0))

    def add_gradient(
        self, total: Float[Array, "inputs units"], error: Float[Array, "turns units"]
    ) -> Float[Array, "inputs units"]:
        """`total + rows.T @ error`."""

        def add_block(block: Array, total: Array) -> Array:
            columns, values = self._block(block)
            return total.at[columns].add(values.T @ error)

        return jax.lax.fori_loop(0, self._blocks, add_block, total)

    @property
    def _blocks(self) -> Int[Array, ""]:
        return -(-self.used // BLOCK)

    def _block(self, block: Array | int) -> tuple[Int[Array, "block"], Float[Array, "turns block"]]:
        """Some used columns and their values. The last block is filled up with zeros."""
        columns, real = self.columns[block], block * BLOCK + jnp.arange(BLOCK) < self.used
        return columns, jnp.where(real, self.rows[:, columns], 0)
