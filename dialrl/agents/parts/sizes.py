"""Refusing an agent that cannot fit in memory, before anything is allocated."""

import math
import os
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from dialrl.core import Spec
from dialrl.errors import UserError

# Training holds the weights, a target or average, Adam's two moments, up to three gradients and
# their sums. Saving copies all that it carries.
_COPIES_OF_WEIGHTS = 16
_BYTES = 4


def network(layers: tuple[int, ...]) -> int:
    """The numbers that training holds for dense layers of these sizes."""
    return _COPIES_OF_WEIGHTS * sum((below + 1) * above for below, above in pairwise(layers))


def turn(spec: Spec, views: tuple[str, ...]) -> int:
    """The numbers in one stored turn."""
    return sum(math.prod(spec.view(name).shape) for name in views) + spec.actions


def check_memory(**numbers: int) -> None:
    """Each keyword is a key of `algo`, with how many numbers its value makes training hold."""
    needed = _BYTES * sum(numbers.values())
    if needed > (memory := machine_memory()):
        raise UserError(
            f"algo.{max(numbers, key=numbers.__getitem__)} is too large: training would need about"
            f" {needed / 1e9:.0f} GB, and this machine has {memory / 1e9:.0f} GB. Make it smaller."
        )


def machine_memory() -> int:
    """In bytes. A container may be allowed less than the machine has."""
    whole = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with suppress(OSError, ValueError):  # no such file, or no limit
        return min(whole, int(Path("/sys/fs/cgroup/memory.max").read_bytes()))
    return whole
