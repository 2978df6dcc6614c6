"""Every private or unstable call to JAX and XLA."""

import hashlib
import os
import pickle
from collections.abc import Callable
from functools import cache, partial
from itertools import compress
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import zstandard
from jax import lax
from jax._src import compilation_cache, xla_bridge
from jax.experimental import serialize_executable
from jax.experimental.xla_metadata import set_xla_metadata
from jax.interpreters import partial_eval
from jaxlib import xla_client
from jaxlib.cpu import _lapack
from jaxtyping import Array

from dialrl.backend import runtime
from dialrl.backend.caches import Cache, cache_folder

T = TypeVar("T")

COMPILED = Cache("compiled", megabytes=2048)

# What is traced under one value of this context is never reused under another.
tracing_of = jax.make_user_context()
_compiling = jax.make_user_context(False)

# The host waits for every turn, so handing a call to another thread only adds a sixth to its cost.
jax.config.update("jax_cpu_enable_async_dispatch", False)


def is_cpu() -> bool:
    return jax.default_backend() == "cpu"


def has_started() -> bool:
    return bool(xla_bridge._backends)


def is_traced(*values: Any) -> bool:
    return any(isinstance(value, jax.core.Tracer) for value in values)


def current_device() -> jax.Device:
    chosen = jax.default_device.value
    return chosen if isinstance(chosen, jax.Device) else jax.devices(chosen)[0]


@cache
def worker_device(number: int) -> jax.Device:
    """On a CPU, a device with a client and a thread pool of its own."""
    if not is_cpu():
        return jax.devices()[0]
    client: Any = xla_client.make_cpu_client(asynchronous=False)
    return client.devices()[0]


def compiler_settings() -> str:
    """All but the program itself that decides what it is compiled to, the processor included."""
    device = jax.devices()[0]
    settings = {name: value for name, value in jax.config.values.items() if "cache" not in name}
    del settings["jax_default_device"]
    processor = xla_client.get_topology_for_devices([device]).fingerprint()
    flags = [os.environ.get(name) for name in ("XLA_FLAGS", "PJRT_NPROC")]
    versions = jax.__version__, jax.lib.__version__, device.client.platform_version
    return repr((versions, device.device_kind, processor, flags, sorted(settings.items())))


def calls_python(lowered: jax.stages.Lowered) -> bool:
    """Whether it holds a callback, such as `jax.debug.print`, and so cannot be kept on disk."""
    return bool(lowered._lowering.compile_args["host_callbacks"])  # type: ignore[attr-defined]


def compiler_options(effort: int) -> dict[str, Any]:
    """`effort` is LLVM's level of optimisation."""
    if jax.default_backend() != "cpu":
        return {}
    if effort >= 2:  # on one thread, XLA's own products are a tenth faster than YNNPACK's
        return {"xla_cpu_prefer_vector_width": 512, "xla_cpu_experimental_ynn_fusion_type": ""}
    return {"xla_backend_optimization_level": effort, "xla_llvm_disable_expensive_passes": True}


def pruned(function: Callable[..., list], shapes: list) -> tuple[Callable[..., list], list[int]]:
    """Trace it. The result takes only the arguments that it reads, whose places come second."""
    traced = jax.make_jaxpr(function)(*shapes)
    jaxpr, read = partial_eval.dce_jaxpr(traced.jaxpr, [True] * len(traced.jaxpr.outvars))

    def program(*arguments: Array) -> list[Array]:
        return jax.core.eval_jaxpr(jaxpr, traced.consts, *arguments)

    return program, list(compress(range(len(shapes)), read))


def compile_once(
    lowered: jax.stages.Lowered, options: dict[str, Any], starting: Callable[[], object]
) -> tuple[str, bytes]:
    """The key of its machine code in `COMPILED`, and that code."""
    described = f"{compiler_settings()}{options}{lowered.args_info}{lowered.as_text()}"
    key = hashlib.sha256(described.encode()).hexdigest()
    if (code := COMPILED.get(key)) is None:
        for listener in (starting, *runtime.on_compile):
            listener()
        with _compiling(True):
            compiled = lowered.compile(options)
        code = zstandard.compress(pickle.dumps(serialize_executable.serialize(compiled)), 1)
        COMPILED.put(key, code)
    return key, code


def load(code: bytes, device: jax.Device) -> jax.stages.Compiled:
    packed, given, results = pickle.loads(zstandard.decompress(code))
    if b"lapack_" in packed:  # JAX binds these routines only as it lowers a call to one
        _lapack.initialize()
    return serialize_executable.deserialize_and_load(
        packed, given, results, device.client, [device]
    )


class _Store:
    """Keeps what plain `jax.jit` compiles. JAX's own store never replaces a damaged entry."""

    def get(self, key: str) -> bytes | None:
        return COMPILED.get(hashlib.sha256(key.encode()).hexdigest())

    def put(self, key: str, value: bytes) -> None:
        COMPILED.put(hashlib.sha256(key.encode()).hexdigest(), value)


def _store_for(backend: Any, theirs: Callable = compilation_cache._get_cache) -> Any:
    if _compiling.value:  # XLA cannot serialise what it has read from a cache
        return None
    is_ours = jax.config.values["jax_compilation_cache_dir"] == str(cache_folder(COMPILED.name))
    return _Store() if is_ours else theirs(backend)


compilation_cache._get_cache = _store_for


def one_by_one(function: Callable[..., Any]) -> Callable[..., Any]:
    """Like `vmap`, for rules with many branches and little arithmetic.

    On a CPU the batch is a loop that takes only the branches it needs, which XLA is asked to emit
    as one native function in place of a kernel for each step. It must hold no sort, scatter or
    matrix product.
    """
    return NativeLoop(function) if is_cpu() else jax.vmap(function)


class NativeLoop:
    """A function of one dialogue, looped over a batch."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def __call__(self, *batches: Any) -> Any:
        return _as_native_function(partial(lax.map, lambda row: self._function(*row)), batches)

    def update(self, count: Array, rows: Any, *others: Any) -> Array:
        """Replace each of the first `count` rows by its result. The rest cost nothing."""

        def loop(count: Array, rows: Array, *others: Array) -> Array:
            def update_row(index: Array, rows: Array) -> Array:
                given = (lax.dynamic_index_in_dim(x, index, 0, False) for x in (rows, *others))
                return lax.dynamic_update_index_in_dim(rows, self._function(*given), index, 0)

            return lax.fori_loop(0, count, update_row, rows)

        return _as_native_function(loop, count, rows, *others, in_place=rows)


def _as_native_function(function: Callable[..., T], *arguments: Any, in_place: Any = None) -> T:
    traced, shapes = jax.make_jaxpr(function, return_shape=True)(*arguments)
    leaves = [*traced.consts, *jax.tree.leaves(arguments)]
    to_read = [x.size and x is not in_place for x in leaves]  # a read would force a copy

    @jax.jit
    def call(closed_over: list[Array], operands: list[Array]) -> tuple[Any, list[Array]]:
        # XLA aborts on an operand that nothing reads, so one entry of each is returned too.
        reads = compress(closed_over + operands, to_read)
        read = sum(x[(0,) * x.ndim].astype(jnp.float32) for x in reads)
        return read, jax.core.eval_jaxpr(traced.jaxpr, closed_over, *operands)

    results = call(list(traced.consts), jax.tree.leaves(arguments))
    results = set_xla_metadata(results, xla_cpu_small_call="true", inlineable="false")
    return jax.tree.unflatten(jax.tree.structure(shapes), lax.optimization_barrier(results)[1])


@partial(jax.custom_jvp, nondiff_argnums=(1,))
def native_sum(terms: Array, axis: int = -1) -> Array:
    """A sum of floats that `one_by_one` can hold. XLA gives a plain long one to a library."""
    return lax.reduce(terms, 0.0, lambda total, term: total - -term, (axis % terms.ndim,))


native_sum.defjvp(lambda axis, terms, changes: (terms[0].sum(axis), changes[0].sum(axis)))
