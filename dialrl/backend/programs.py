"""Whole programs, kept on disk as traced.

JAX's own cache saves compiling, but a process must still trace a program to look it up, which for
a simulator takes as long as a short run.
"""

import hashlib
import os
import pickle
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial, update_wrapper
from importlib.metadata import version
from pathlib import Path
from typing import Any, Generic, NamedTuple, ParamSpec, TypeVar

import jax

from dialrl.backend.caches import cache_folder, running_sources
from dialrl.files import write_atomically

P = ParamSpec("P")
T = TypeVar("T")

_MOST_TRACES = 1000
_LIBRARIES = ("jax", "jaxlib", "flax", "optax", "numpy")


class _Loaded(NamedTuple):
    on: Callable[[jax.Device], Callable[..., list[jax.Array]]]
    structure: Any  # of the result


_loaded: dict[tuple, _Loaded] = {}


def unload_programs() -> None:
    """Free their memory, about 100 MB each. Those that are called again are read from disk."""
    _loaded.clear()
    jax.clear_caches()


class cached_jit(Generic[P, T]):
    """`jax.jit` for what the host calls. Positional arguments are traced, and keywords static."""

    def __init__(self, function: Callable[P, T], donated: int | None = None) -> None:
        update_wrapper(self, function)
        self._function, self._donated = function, donated
        self._loading = threading.Lock()

    def __call__(self, *arguments: P.args, **static: P.kwargs) -> T:
        leaves, structures = zip(*map(jax.tree.flatten, arguments), strict=True)
        types = tuple(tuple(map(jax.typeof, group)) for group in leaves)
        key = structures, types, tuple(static.items())
        with self._loading:
            if (loaded := _loaded.get((self, key))) is None:
                loaded = _loaded[self, key] = self._load(*key)
        call = loaded.on(jax.default_device.value or jax.devices()[0])
        return jax.tree.unflatten(loaded.structure, call(*leaves))

    def _load(self, structures: tuple, types: tuple, static: tuple) -> _Loaded:
        function = self._function
        path = _path_of(function.__module__, function.__qualname__, structures, types, static)
        kept = _read(path) if path else None
        if kept is None:
            kept = _trace(partial(function, **dict(static)), structures, types)
            if path and running_sources():
                _write(path, kept)
        module, structure = kept
        call = jax.export.deserialize(module).call

        @cache
        def on(device: jax.Device) -> Callable[..., list[jax.Array]]:
            # Left open, arguments from the host and from a program would compile separately.
            place = jax.sharding.SingleDeviceSharding(device)
            return jax.jit(call, in_shardings=place, donate_argnums=self._donated)

        return _Loaded(on, structure)


def _trace(function: Callable, structures: tuple, types: tuple) -> tuple[bytearray, Any]:
    structure = None

    def program(*leaves: list[jax.Array]) -> list[jax.Array]:
        nonlocal structure
        result = function(*map(jax.tree.unflatten, structures, leaves))
        flat, structure = jax.tree.flatten(result)
        return flat

    shapes = (
        [jax.ShapeDtypeStruct(t.shape, t.dtype, weak_type=t.weak_type) for t in group]
        for group in types
    )
    return jax.export.export(jax.jit(program))(*shapes).serialize(), structure


def _path_of(*call: object) -> Path | None:
    """Named by all that tracing reads: our sources, the libraries, JAX's settings and the call."""
    if not (sources := running_sources()):
        return None
    settings = {name: value for name, value in jax.config.values.items() if "cache" not in name}
    del settings["jax_default_device"]
    libraries = [*map(version, _LIBRARIES), jax.default_backend(), sorted(settings.items())]
    name = hashlib.sha256(repr((sources, libraries, call)).encode()).hexdigest()
    return cache_folder("traced") / f"{name}.trace"


def _read(path: Path) -> Any:
    # Trusted as far as JAX's cache beside it, which holds machine code.
    with suppress(OSError):
        digest, content = (whole := path.read_bytes())[:32], whole[32:]
        if digest == hashlib.sha256(content).digest():
            return pickle.loads(content)
    return None


def _write(path: Path, kept: Any) -> None:
    content = pickle.dumps(kept)
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, hashlib.sha256(content).digest() + content)
        for oldest in sorted(path.parent.glob("*.trace"), key=os.path.getmtime)[:-_MOST_TRACES]:
            oldest.unlink()
