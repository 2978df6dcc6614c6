"""eNAC's least squares, solved in the space of the dialogues.

In a dense layer, one turn's gradient is the outer product of the layer's input and its error. So
the inner product of two turns' gradients is a sum over layers of (input . input)(error . error).
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import jax
import jax.numpy as jnp
import optax
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, ArrayLike, Float, Int

from dialrl.agents.parts.networks import Network, dense
from dialrl.core import Dialogues

_LEAST_RIDGE = 1e-8


class Rows(Protocol):
    """The matrix Phi, whose row n sums psi_t over dialogue n."""

    def gram(self) -> Float[Array, "dialogues dialogues"]:
        """Phi Phi^T."""

    def combine(self, alpha: Float[Array, "dialogues"]) -> Network:
        """Phi^T alpha, in the shape of the network."""

    def fisher_norm(self, direction: Network) -> Float[Array, ""]:
        """The sum over turns of (psi_t . direction)^2."""


class Factors(NamedTuple):
    """The gradient psi_t of each turn of a chunk, by layer. A stack has a first axis of chunks."""

    inputs: dict[str, Float[Array, "*chunks turns inputs"]]
    errors: dict[str, Float[Array, "*chunks turns outputs"]]
    member: Float[Array, "*chunks turns dialogues"]  # 1 for a turn's dialogue; padding has none

    def chunk(self, index: Int[Array, ""]) -> "Factors":
        return jax.tree.map(lambda stack: stack[index], self)


class Factored(NamedTuple):
    """The `Rows` of dense layers, none of which is ever formed."""

    stack: Factors
    chunks: Int[Array, ""]

    def gram(self) -> Float[Array, "dialogues dialogues"]:
        stack, chunks = self
        dialogues = stack.member.shape[-1]

        def add_row(row: Array, half: Array) -> Array:
            left = stack.chunk(row)

            def add_block(column: Array, strip: Array) -> Array:
                right = stack.chunk(column)
                block = sum(
                    (left.inputs[name] @ right.inputs[name].T + 1) * (error @ right.errors[name].T)
                    for name, error in left.errors.items()
                )
                # Blocks above the diagonal come from the transpose, which repeats those on it.
                return strip + jnp.where(row == column, 0.5, 1) * (block @ right.member)

            strip = jax.lax.fori_loop(0, row + 1, add_block, jnp.zeros_like(left.member))
            return half + left.member.T @ strip

        half = jax.lax.fori_loop(0, chunks, add_row, jnp.zeros((dialogues, dialogues)))
        return half + half.T

    def combine(self, alpha: Float[Array, "dialogues"]) -> Network:
        stack, chunks = self

        def of_chunk(index: Int[Array, ""]) -> Network:
            chunk = stack.chunk(index)
            weight = (chunk.member @ alpha)[:, None]
            return {
                name: {
                    "kernel": chunk.inputs[name].T @ (weight * error),
                    "bias": (weight * error).sum(0),
                }
                for name, error in chunk.errors.items()
            }

        nothing = optax.tree.zeros_like(jax.eval_shape(of_chunk, chunks))
        return jax.lax.fori_loop(
            0, chunks, lambda i, total: optax.tree.add(total, of_chunk(i)), nothing
        )

    def fisher_norm(self, direction: Network) -> Float[Array, ""]:
        stack, chunks = self

        def add_chunk(index: Int[Array, ""], total: Array) -> Array:
            chunk = stack.chunk(index)
            slopes = sum(
                (dense(direction[name], chunk.inputs[name]) * error).sum(1)
                for name, error in chunk.errors.items()
            )
            return total + (chunk.member.sum(1) * slopes**2).sum()

        return jax.lax.fori_loop(0, chunks, add_chunk, jnp.zeros(()))


class WrittenOut:
    """The `Rows` of any small network. psi_t is the gradient of `terms` at a dialogue's turn t."""

    def __init__(
        self,
        terms: Callable[[Network, Dialogues], Float[Array, "*dialogues steps"]],
        weights: Network,
        dialogues: Dialogues,
    ) -> None:
        def row(dialogue: Dialogues) -> Float[Array, "weights"]:
            return ravel_pytree(jax.grad(lambda w: terms(w, dialogue).sum())(weights))[0]

        self._weights, self._phi = weights, jax.lax.map(row, dialogues)
        self._terms = lambda weights: terms(weights, dialogues)

    def gram(self) -> Float[Array, "dialogues dialogues"]:
        return self._phi @ self._phi.T

    def combine(self, alpha: Float[Array, "dialogues"]) -> Network:
        return ravel_pytree(self._weights)[1](alpha @ self._phi)

    def fisher_norm(self, direction: Network) -> Float[Array, ""]:
        return (jax.jvp(self._terms, (self._weights,), (direction,))[1] ** 2).sum()


def dual_solution(
    gram: Float[Array, "dialogues dialogues"],
    returns: Float[Array, "dialogues"],
    ridge: Float[ArrayLike, ""],
) -> Float[Array, "dialogues"]:
    """The alpha for which x = Phi^T alpha is the ridge solution of returns = Phi x + C.

    Centring removes the baseline C. `ridge` is a share of the mean diagonal.
    """
    centred = gram - gram.mean(0) - gram.mean(1, keepdims=True) + gram.mean()
    # Of the matrix before centring, so that the ridge outweighs rounding when all rows are alike.
    penalty = ridge * jnp.diagonal(gram).mean() + _LEAST_RIDGE
    alpha = jnp.linalg.solve(centred + penalty * jnp.eye(len(gram)), returns - returns.mean())
    return alpha - alpha.mean()
