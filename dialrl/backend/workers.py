"""Running seeds side by side in one process, each computation on a single thread.

XLA runs a client's programs on that client's thread pool, and a pool of several threads splits
matrix products, which costs more CPU and changes their rounding. So each worker has a client of
its own, with a pool of one. Workers still share the imports and the traced programs.
"""

import math
import queue
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

import jax

from dialrl.backend.native import worker_device


class Workers:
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
