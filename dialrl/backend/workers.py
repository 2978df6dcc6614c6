"""Running seeds side by side in one process, each on a single thread; and JAX after a fork.

XLA runs a client's programs on that client's thread pool, and a pool of several threads splits
matrix products, which costs more CPU and changes their rounding. So each worker has a client of
its own, with a pool of one. Workers still share the imports and the traced programs.
"""

import math
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import jax

from dialrl.backend.native import has_started, worker_device

T = TypeVar("T")


class Workers:
    """Runs jobs on threads, each with a device of its own."""

    def __init__(self, cores: int) -> None:
        self._cores = cores
        self.halting = threading.Event()  # a job failed, or the caller was interrupted
        self.compiled = threading.Event()  # until it is set, only the first job runs

    def run(self, jobs: Sequence[Callable[[], None]]) -> None:
        """Returns or raises only when every job has ended."""
        count = worker_count(len(jobs), self._cores)
        devices: queue.LifoQueue[jax.Device] = queue.LifoQueue()
        for number in reversed(range(count)):
            devices.put(worker_device(number))

        def work(number: int) -> None:
            if number:
                self.compiled.wait()  # then the compilation cache serves it
            device = devices.get()
            try:
                with jax.default_device(device):
                    jobs[number]()
            except BaseException:
                self.halting.set()
                raise
            finally:
                devices.put(device)
                self.compiled.set()

        with ThreadPoolExecutor(count) as pool:
            try:
                futures = [pool.submit(work, number) for number in range(len(jobs))]
                wait(futures, return_when=FIRST_EXCEPTION)
            finally:
                self.halting.set()
        for future in futures:
            future.result()


def worker_count(jobs: int, cores: int) -> int:
    """A few more than the cores, where that saves a last round in which some would be idle."""
    return max(1, math.ceil(jobs / max(1, jobs // cores)))


_forked_from_jax: list[bool] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _forked_from_jax.append(has_started()))


def outside_fork(cls: Callable[..., T], *arguments: Any) -> T:
    """An instance whose methods may use JAX, even in a child that was forked after JAX started.

    Such a child has none of JAX's threads, and would wait for them for ever. So there the instance
    lives in a new process, and its methods' arguments and results are pickled.
    """
    remote: Any = _Remote
    return remote(cls, arguments) if any(_forked_from_jax) else cls(*arguments)


class _Remote:
    def __init__(self, cls: Callable, arguments: tuple) -> None:
        program = f"import sys; sys.path[:] = {sys.path}; from {__name__} import serve; serve()"
        pipe = subprocess.PIPE
        self._process: Any = subprocess.Popen([sys.executable, "-c", program], -1, None, pipe, pipe)
        self._call(cls, *arguments)

    def __getattr__(self, method: str) -> Callable[..., Any]:
        if method.startswith("_"):
            raise AttributeError(method)
        return partial(self._call, method)

    def _call(self, *call: Any) -> Any:
        pickle.dump(call, self._process.stdin)
        self._process.stdin.flush()
        result = pickle.load(self._process.stdout)
        if isinstance(result, Exception):
            raise result
        return result


def serve() -> None:
    """The other end of a `_Remote`. It ends when that closes its pipe, or dies."""
    results, instance = os.fdopen(os.dup(1), "wb"), None
    os.dup2(2, 1)  # so that a user's `print` does not land among the results
    with suppress(EOFError, BrokenPipeError, KeyboardInterrupt):
        while True:
            called, *arguments = pickle.load(sys.stdin.buffer)
            try:
                if instance is None:
                    instance, result = called(*arguments), None
                else:
                    result = getattr(instance, called)(*arguments)
            except Exception as error:
                result = error
            pickle.dump(result, results)
            results.flush()
