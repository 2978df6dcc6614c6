"""One seed's saved state: all that it has measured, and all that its training carries."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import jax
import numpy as np
import zstandard
from jaxtyping import PyTree

from dialrl.errors import UserError
from dialrl.runs import checksummed
from dialrl.runs.folders import RESUME
from dialrl.runs.manifests import STATE_KIND, STATE_VERSION, Manifest
from dialrl.runs.records import Row


@dataclass
class Log:
    dialogues: int = 0
    rows: list[Row] = field(default_factory=list)
    totals: dict[str, float] = field(default_factory=dict)  # of statistics since the last test
    counted: int = 0  # the dialogues that those totals are summed over
    pretraining: dict[str, float] = field(default_factory=dict)


class StateFile:
    def __init__(self, run: Path, setup: Manifest, seed: int) -> None:
        self._path = run / RESUME / f"seed{seed}{checksummed.SUFFIX}"
        self._owner = hashlib.sha256(json.dumps([setup.config, seed]).encode()).hexdigest()

    def write(self, log: Log, progress: PyTree) -> None:
        # A replay is mostly zeros, so the quickest compression already makes it small.
        leaves = [
            zstandard.compress(np.ravel(leaf).data, level=1) for leaf in jax.tree.leaves(progress)
        ]
        content = {"owner": self._owner, "log": asdict(log), "leaves": leaves}
        checksummed.write(self._path, STATE_KIND, STATE_VERSION, content)

    def read_log(self) -> Log:
        """A seed that was never saved starts again, which gives the same result."""
        return Log(**self._read()["log"]) if self._path.exists() else Log()

    def read_progress(self, template: PyTree) -> PyTree:
        shapes, structure = jax.tree.flatten(template)
        try:
            leaves = [
                np.frombuffer(zstandard.decompress(packed), like.dtype).reshape(like.shape)
                for packed, like in zip(self._read()["leaves"], shapes, strict=True)
            ]
        except ValueError as error:
            raise UserError(f"{self._path} does not fit this version of the agent.") from error
        return jax.tree.unflatten(structure, leaves)

    def _read(self) -> dict[str, Any]:
        content = checksummed.read(self._path, STATE_KIND, STATE_VERSION)
        if content.get("owner") != self._owner:
            raise UserError(f"{self._path} belongs to another run or seed. Remove it.")
        return content
