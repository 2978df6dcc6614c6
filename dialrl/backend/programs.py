"""Whole programs for the host to call, kept on disk as machine code.

Machine code is filed under the program that was traced, so it is right for any source. Tracing a
simulator takes as long as a short run, so a second cache remembers which program a call traces to.
That one never holds a call that reaches a user's code, which is traced in every run.
"""

import pickle
import threading
from collections.abc import Callable
from functools import partial, update_wrapper
from typing import Any, Generic, ParamSpec, TypeVar

import jax
import numpy as np

from dialrl.backend import native, runtime
from dialrl.backend.caches import Cache
from dialrl.backend.fingerprints import cache_key

P = ParamSpec("P")
T = TypeVar("T")

_TRACED = Cache("traced", megabytes=64)

_programs: dict[tuple, "_Program"] = {}


def unload_programs() -> None:
    """Free their memory. Those that are called again are read from disk."""
    _programs.clear()
    jax.clear_caches()


class cached_jit(Generic[P, T]):
    """`jax.jit` for what the host calls. Positional arguments are traced, and keywords static.

    Inside another traced function it is the plain function.
    """

    def __init__(self, function: Callable[P, T], donated: int | None = None) -> None:
        update_wrapper(self, function)
        self.function, self.donated = function, donated

    def __call__(self, *arguments: P.args, **static: P.kwargs) -> T:
        leaves, structures = zip(*map(jax.tree.flatten, arguments), strict=True)
        if any(isinstance(leaf, jax.core.Tracer) for group in leaves for leaf in group):
            return self.function(*arguments, **static)
        with jax.enable_x64(False):
            program = self._program(leaves, structures, static).ready()
            return jax.tree.unflatten(program.structure, program.loaded()(*leaves))

    def _program(self, leaves: tuple, structures: tuple, static: dict[str, Any]) -> "_Program":
        types = tuple(tuple(map(_type_of, group)) for group in leaves)
        call = self, structures, types, tuple(static.items())
        return _programs.get(call) or _programs.setdefault(call, _Program(*call))


def _type_of(leaf: Any) -> tuple[tuple[int, ...], np.dtype, bool]:
    found = jax.typeof(leaf)
    return found.shape, found.dtype, found.weak_type


class _Program:
    """A function, for one structure and type of its arguments."""

    def __init__(self, owner: cached_jit, structures: tuple, types: tuple, static: tuple) -> None:
        self._owner, self._structures, self._types, self._static = owner, structures, types, static
        self._lock = threading.Lock()
        self._checked_in = -1
        self._key: str | None = None
        self._code: bytes | Callable = b""  # a function, for a program that calls back into Python
        self._executables: dict[jax.Device, Callable] = {}
        self.structure: Any = None  # of the result

    def ready(self) -> "_Program":
        """Code may have been patched between runs, so each run checks it again."""
        with self._lock:
            if self._checked_in != (run := runtime.runs_begun):
                call = self._owner.function, self._owner.donated, self._structures, self._static
                key = cache_key(call, repr(self._types), native.compiler_settings())
                if key is None or key != self._key:
                    code = self._fetch(key) or self._build(key)
                    if code != self._code:
                        self._code, self._executables = code, {}
                self._key, self._checked_in = key, run
        return self

    def loaded(self) -> Callable[..., list[jax.Array]]:
        if callable(self._code):
            return self._code
        if (device := native.current_device()) not in self._executables:
            self._executables[device] = native.load_executable(self._code, device)
        return self._executables[device]

    def _fetch(self, key: str | None) -> bytes | None:
        if (entry := _TRACED.get(key)) is None:
            return None
        code_key, self.structure = pickle.loads(entry)
        return native.COMPILED.get(code_key)

    def _build(self, key: str | None) -> bytes | Callable:
        function = partial(self._owner.function, **dict(self._static))

        def program(*leaves: list[jax.Array]) -> list[jax.Array]:
            # JAX would otherwise reuse its traces of inner functions, whatever was patched since.
            with native.tracing_of(key or object()):
                result = function(*map(jax.tree.unflatten, self._structures, leaves))
            flat, self.structure = jax.tree.flatten(result)
            return flat

        shapes = [
            [jax.ShapeDtypeStruct(shape, dtype, weak_type=weak) for shape, dtype, weak in group]
            for group in self._types
        ]
        jitted = jax.jit(program, donate_argnums=self._owner.donated)
        with jax.default_device(None):
            lowered = jitted.lower(*shapes)
        if native.calls_python(lowered):
            return jitted
        code_key, code = native.compile_once(lowered, {})
        if key:
            _TRACED.put(key, pickle.dumps((code_key, self.structure)))
        return code
