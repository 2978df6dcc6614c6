"""The handcrafted and random scores that the live display draws beside the learning curve.

They are measured once for each setting, by a process of their own that training never waits for.
"""

import hashlib
import json
import multiprocessing
import os
import signal
from contextlib import suppress
from multiprocessing.process import BaseProcess
from pathlib import Path

from dialrl.agents.registry import FIXED_POLICIES
from dialrl.backend.caches import cache_folder
from dialrl.errors import UserError
from dialrl.files import write_atomically
from dialrl.runs.records import SCORES, Config, Summary

_DIALOGUES = 2000


class Baselines:
    def __init__(self) -> None:
        self._files: dict[str, Path] = {}
        self._process: BaseProcess | None = None

    def __enter__(self) -> "Baselines":
        return self

    def __exit__(self, *error: object) -> None:
        if self._process:
            self._process.kill()
            self._process.join()

    def start(self, config: Config, summary: Summary) -> None:
        setting = [config["sim"], config["noise"], summary["domain"]["hash"], summary["versions"]]
        digest = hashlib.sha256(json.dumps(setting).encode()).hexdigest()[:16]
        folder = cache_folder("references")
        self._files = {name: folder / f"{digest}-{name}.json" for name in FIXED_POLICIES}
        if missing := {name: file for name, file in self._files.items() if not file.exists()}:
            spawn = multiprocessing.get_context("spawn")
            work = config, summary["domain"]["hash"], missing
            self._process = spawn.Process(target=_measure, args=work, daemon=True)
            self._process.start()

    def scores(self) -> dict[str, dict[str, float]]:
        """Those that are known so far."""
        known = {}
        for name, file in self._files.items():
            with suppress(OSError, ValueError):
                known[name] = json.loads(file.read_bytes())
        return known


def _measure(config: Config, domain_hash: str, files: dict[str, Path]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"  # compiling is nearly all of this work
    from dialrl.runs.policies import load_fixed_policy

    with suppress(OSError, UserError):
        for name, file in files.items():
            file.parent.mkdir(parents=True, exist_ok=True)
            subject = load_fixed_policy({**config, "algo": {"name": name}})
            if subject.simulator.domain.digest != domain_hash:
                return  # a resumed run keeps its domain, and the file has been edited since
            row, _ = subject.test(_DIALOGUES, seed=0)
            write_atomically(file, json.dumps({score: row[score] for score in SCORES}).encode())
