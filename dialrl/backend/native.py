"""Every private or unstable call to JAX and XLA."""

import hashlib
import os
import pickle
from collections.abc import Callable
from functools import cache, partial
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import zstandard
from jax import lax
from jax._src import compilation_cache
from jax.experimental import serialize_executable
from jax.experimental.xla_metadata import set_xla_metadata
from jaxlib import xla_client
from jaxtyping import Array

from dialrl.backend.caches import Cache, cache_folder

T = TypeVar("T")

COMPILED = Cache("compiled", megabytes=2048)

# What is traced under one value of this context is never reused under another.
tracing_of = jax.make_user_context()
_compiling = jax.make_user_context(False)


def is_cpu() -> bool:
    return jax.default_backend() == "cpu"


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


def _arguments(lowered: Any) -> str:
    """A program's text leaves out the arguments that it never reads, but its code knows them."""
    kept = sorted(lowered._lowering.compile_args["kept_var_idx"])
    return f"{lowered.in_tree}{lowered.args_info}{kept}"


def compile_once(lowered: jax.stages.Lowered, options: dict[str, Any]) -> tuple[str, bytes]:
    """The key of its machine code in `COMPILED`, and that code."""
    described = f"{compiler_settings()}{options}{_arguments(lowered)}{lowered.as_text()}"
    key = hashlib.sha256(described.encode()).hexdigest()
    if (code := COMPILED.get(key)) is None:
        with _compiling(True):
            compiled = lowered.compile(options)
        code = zstandard.compress(pickle.dumps(serialize_executable.serialize(compiled)), 1)
        COMPILED.put(key, code)
    return key, code


def load_executable(code: bytes, device: jax.Device) -> jax.stages.Compiled:
    return serialize_executable.deserialize_and_load(
        *pickle.loads(zstandard.decompress(code)), backend=device.client, execution_devices=[device]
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
    is_ours = jax.config.jax_compilation_cache_dir == str(cache_folder(COMPILED.name))
    return _Store() if is_ours else theirs(backend)


compilation_cache._get_cache = _store_for


def one_by_one(function: Callable[..., Any]) -> Callable[..., Any]:
    """Like `vmap`, for rules with many branches and little arithmetic.

    On a CPU the batch is a loop that takes only the branches it needs, which XLA is asked to emit
    as one native function in place of a kernel for each step. It must hold no sort, scatter or
    matrix product.
    """
    if not is_cpu():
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
