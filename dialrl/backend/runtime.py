"""How JAX runs in this process: on which threads, and with which compilation cache."""

import ctypes
import gc
import os
import platform
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from dialrl.backend.caches import cache_folder

# A simulator has a thousand small loops. Unrolling them costs a third of its compiling, and gains
# nothing. XLA takes these options only for a whole process.
_MANY_LOOPS = "--xla_backend_extra_options=xla_cpu_disable_loop_unrolling,-forget-scev-loop-unroll"

on_compile: list[Callable[[], None]] = []  # called, from any thread, for a program in no cache
runs_begun = 0  # programs check their code again when this changes


def configure_jax() -> None:
    """Begin a run: set our defaults without importing JAX. What the environment sets stands."""
    global runs_begun
    runs_begun += 1
    # On a GPU, JAX would take 75% of the memory in each of a sweep's processes.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    # These programs are too small to gain from XLA's thread pool. On one thread each, they also
    # round the same way whatever the number of cores.
    os.environ.setdefault("PJRT_NPROC", "1")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if "xla_backend_extra_options" not in (flags := os.environ.get("XLA_FLAGS", "")):
        os.environ["XLA_FLAGS"] = f"{flags} {_MANY_LOOPS}".strip()
    _default("jax_traceback_in_locations_limit", 0)  # programs compile and load sooner without
    _default("jax_persistent_cache_min_compile_time_secs", 0.0)

    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        with suppress(OSError):
            folder = cache_folder("compiled")
            folder.mkdir(parents=True, exist_ok=True)
            _default("jax_compilation_cache_dir", str(folder))
            _default("jax_compilation_cache_max_size", 2**31)


@contextmanager
def telling_of_compiles(listener: Callable[[], None]) -> Iterator[None]:
    on_compile.append(listener)
    try:
        yield
    finally:
        on_compile.remove(listener)


def _default(option: str, value: object) -> None:
    if option.upper() not in os.environ:
        os.environ[option.upper()] = str(value)
        if "jax" in sys.modules:
            sys.modules["jax"].config.update(option, value)


@contextmanager
def few_collections() -> Iterator[None]:
    """Importing and tracing make a million objects and hardly any garbage to search them for."""
    usual = gc.get_threshold()
    gc.set_threshold(200_000 if usual[0] else 0)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def release_memory() -> None:
    gc.collect()
    if platform.libc_ver()[0] == "glibc":  # which otherwise keeps all that each thread has freed
        ctypes.CDLL(None).malloc_trim(0)


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
