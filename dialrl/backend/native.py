"""Running a batch of dialogues as one native loop on the CPU."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import lax
from jax.experimental.xla_metadata import set_xla_metadata
from jaxtyping import Array

T = TypeVar("T")


def one_by_one(function: Callable[..., Any]) -> Callable[..., Any]:
    """Like `vmap`, for rules with many branches and little arithmetic.

    On a CPU the batch is a loop that takes only the branches it needs, which XLA is asked to emit
    as one native function in place of a kernel for each step. It must hold no sort, scatter or
    matrix product.
    """
    if jax.default_backend() != "cpu":
        return jax.vmap(function)

    def loop(*batches: Any) -> Any:
        return lax.map(lambda arguments: function(*arguments), batches)

    return partial(_as_native_function, loop)


def _as_native_function(function: Callable[..., T], *arguments: Any) -> T:
    traced, shapes = jax.make_jaxpr(function, return_shape=True)(*arguments)

    @jax.jit
    def call(closed_over: list[Array], operands: list[Array]) -> tuple[Any, list[Array]]:
        # XLA aborts on an operand that nothing reads, so one entry of each is returned too.
        read = sum(x[(0,) * x.ndim].astype(jnp.float32) for x in closed_over + operands if x.size)
        return read, jax.core.eval_jaxpr(traced.jaxpr, closed_over, *operands)

    results = call(list(traced.consts), jax.tree.leaves(arguments))
    results = set_xla_metadata(results, xla_cpu_small_call="true", inlineable="false")
    return jax.tree.unflatten(jax.tree.structure(shapes), lax.optimization_barrier(results)[1])
