"""Whole programs for the host to call, kept on disk as machine code.

Machine code is filed under the program that was traced, so it is right for any source. Tracing a
simulator takes as long as a short run, so a second cache remembers which program a call traces to.
That one never holds a call that reaches a user's code, which is traced in every run.
"""

import pickle
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import update_wrapper
from typing import Any, Generic, NamedTuple, ParamSpec, TypeVar

import jax

from dialrl.backend import native, runtime
from dialrl.backend.caches import Cache
from dialrl.backend.fingerprints import cache_key

P = ParamSpec("P")
T = TypeVar("T")

_TRACED = Cache("traced", megabytes=64)
_FORMAT = 2  # of its entries

_programs: dict["_Call", "Program"] = {}


def unload_programs() -> None:
    """Free their memory. Those that are called again are read from disk."""
    _programs.clear()
    jax.clear_caches()


def on_device(tree: Any) -> list[jax.Array]:
    """Its leaves, ready to be passed to a `Program` many times."""
    with jax.enable_x64(False):
        return jax.device_put(jax.tree.leaves(tree), native.current_device())


class cached_jit(Generic[P, T]):
    """`jax.jit` for what the host calls. Positional arguments are traced, and keywords static.

    It computes in 32 bits whatever JAX is set to. Inside a trace it is the plain function. A lower
    `effort`, 1 or 0, compiles sooner to slower code.
    """

    def __init__(
        self, function: Callable[P, T], donated: int | None = None, effort: int = 2
    ) -> None:
        update_wrapper(self, function)
        self._function, self._options = function, (donated, effort)

    def __call__(self, *arguments: P.args, **static: P.kwargs) -> T:
        if native.is_traced(*jax.tree.leaves(arguments)):
            return self._function(*arguments, **static)
        with jax.enable_x64(False):
            return self.program(*arguments, **static).callable()(*arguments)

    def program(self, *arguments: Any, **static: Any) -> "Program":
        """The program for arguments like these, which may be `jax.ShapeDtypeStruct`s."""
        leaves, structure = jax.tree.flatten(arguments)
        with jax.enable_x64(False):
            types = tuple((t.shape, t.dtype.name, t.weak_type) for t in map(jax.typeof, leaves))
        call = _Call(self._function, *self._options, structure, types, tuple(static.items()))
        return _programs.get(call) or _programs.setdefault(call, Program(call, leaves))


class _Call(NamedTuple):
    function: Callable
    donated: int | None
    effort: int
    structure: Any
    types: tuple
    static: tuple

    def key(self) -> str | None:
        with jax.enable_x64(False):
            settings = native.compiler_settings(), native.compiler_options(self.effort), _FORMAT
        return cache_key(*self._replace(types=(repr(self.types),)), settings)


class Program:
    """A function, for one structure and type of its arguments."""

    def __init__(self, call: _Call, leaves: list[Any]) -> None:
        self._call, self._lock = call, threading.Lock()
        with jax.enable_x64(False):
            types = map(jax.typeof, leaves)
            self._shapes = [
                jax.ShapeDtypeStruct(t.shape, t.dtype, weak_type=t.weak_type) for t in types
            ]
        self._checked_in = -1
        self._key: str | None = None
        self._code: bytes | Callable = b""  # a function, for a program that calls back into Python
        self._read: list[int] = []  # the places of the leaves that it reads
        self._results: Any = None  # their structure, and each one's shape and type
        self._executables: dict[jax.Device, Callable] = {}

    def callable(self) -> Callable[..., Any]:
        """It checks no structure, so any argument may be replaced by the list of its leaves."""
        execute, read, structure = self._on(native.current_device()), self._read, self._results[0]

        def call(*arguments: Any) -> Any:
            leaves = jax.tree.leaves(arguments)
            return structure.unflatten(execute(*[leaves[place] for place in read]))

        return call

    def prepare(self) -> Any:
        """The shapes of its results, as soon as they are known. It compiles on another thread."""
        device, traced = native.current_device(), Future[bool]()

        def work() -> None:
            try:
                self._on(device, lambda: None if traced.done() else traced.set_result(True))
            except BaseException as error:  # once traced, the next call meets the error itself
                if not traced.done():
                    traced.set_exception(error)

        if self._checked_in != runtime.runs_begun or device not in self._executables:
            threading.Thread(target=work).start()
            traced.result()
        structure, types = self._results
        return structure.unflatten(jax.ShapeDtypeStruct(*each) for each in types)

    def _on(self, device: jax.Device, traced: Callable[[], object] = lambda: None) -> Callable:
        with self._lock, jax.enable_x64(False):
            # Code may have been patched between runs, so each run checks it again.
            if self._checked_in != (run := runtime.runs_begun):
                key = self._call.key()
                if key is None or key != self._key:
                    code = self._fetch(key) or self._build(key, traced)
                    if code != self._code:
                        self._code, self._executables = code, {}
                self._key, self._checked_in = key, run
            traced()
            if device not in self._executables:
                code = self._code
                self._executables[device] = code if callable(code) else native.load(code, device)
            return self._executables[device]

    def _fetch(self, key: str | None) -> bytes | None:
        if (entry := _TRACED.get(key)) is None:
            return None
        code_key, self._read, self._results = pickle.loads(entry)
        return native.COMPILED.get(code_key)

    def _build(self, key: str | None, traced: Callable[[], object]) -> bytes | Callable:
        call = self._call

        def program(*leaves: jax.Array) -> list[jax.Array]:
            with _tracing(call, key):
                result = call.function(*call.structure.unflatten(leaves), **dict(call.static))
            flat, structure = jax.tree.flatten(result)
            self._results = structure, [(t.shape, t.dtype) for t in map(jax.typeof, flat)]
            return flat

        places = call.structure.unflatten(range(len(self._shapes)))
        donated = [] if call.donated is None else jax.tree.leaves(places[call.donated])
        with jax.default_device(None):
            # Agents that differ only in what this program ignores then share its machine code.
            pruned, self._read = native.pruned(program, self._shapes)
            used_up = [at for at, place in enumerate(self._read) if place in donated]
            jitted = jax.jit(pruned, donate_argnums=used_up, keep_unused=True)
            lowered = jitted.lower(*(self._shapes[place] for place in self._read))
        if native.calls_python(lowered):
            return jax.enable_x64(False)(jitted)
        code_key, code = native.compile_once(lowered, native.compiler_options(call.effort), traced)
        if key:
            _TRACED.put(key, pickle.dumps((code_key, self._read, self._results)))
        return code


class _Traces:
    """Calls that share JAX's traces of their inner functions, with the key that each then had."""

    def __init__(self) -> None:
        self.run, self.keys = runtime.runs_begun, dict[_Call, str | None]()


_traces = _Traces()


@contextmanager
def _tracing(call: _Call, key: str | None) -> Iterator[None]:
    """JAX would reuse an inner function's trace for ever, whatever was patched since."""
    global _traces
    earlier = list(_traces.keys.items())
    if _traces.run != runtime.runs_begun or any(one.key() != was for one, was in earlier):
        _traces = _Traces()
    _traces.keys[call] = key
    with native.tracing_of(_traces):
        yield
