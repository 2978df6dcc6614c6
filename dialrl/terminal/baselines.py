"""The handcrafted and random scores that the live display draws beside the learning curve.

A process of the lowest priority measures them, so training never waits for it. It reads its task
from its input, writes a line for each policy, and ends when that input closes.
"""

import hashlib
import json
import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import dialrl
from dialrl import registry
from dialrl.backend.caches import Cache
from dialrl.errors import UserError
from dialrl.runs.records import SCORES, Config, Summary

_DIALOGUES = 2000
_CACHE = Cache("baselines", megabytes=8)


class Baselines:
    """`scores` fills in as they are measured."""

    def __init__(self) -> None:
        self.scores: dict[str, dict[str, float]] = {}
        self.process: subprocess.Popen[bytes] | None = None

    def start(self, run: Path, config: Config, summary: Summary, config_dir: str | None) -> None:
        keys = {name: _key(name, config, summary) for name in registry.FIXED_POLICIES}
        for name, key in keys.items():
            if content := _CACHE.get(key):
                self.scores[name] = json.loads(content)
        if missing := [name for name in keys if name not in self.scores]:
            task = json.dumps([str(run), config, config_dir, missing]).encode()
            with suppress(OSError):
                self.process = subprocess.Popen(
                    ["nice", "-n", "19", sys.executable, "-P", "-m", __name__],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    bufsize=0,
                    process_group=0,  # Ctrl-C is not meant for it
                    env=os.environ | {"JAX_PLATFORMS": "cpu"},  # a GPU is the run's alone
                )
                threading.Thread(target=self._listen, args=(task, keys), daemon=True).start()

    def _listen(self, task: bytes, keys: dict[str, str | None]) -> None:
        process: Any = self.process
        with suppress(OSError), process:
            process.stdin.write(task + b"\n")
            for line in process.stdout:
                name, _, scores = line.partition(b" ")
                if (name := name.decode(errors="replace")) in keys and line.endswith(b"}\n"):
                    _CACHE.put(keys[name], scores)
                    self.scores[name] = json.loads(scores)

    def close(self) -> None:
        if self.process:
            self.process.kill()


def _key(name: str, config: Config, summary: Summary) -> str | None:
    """The new process runs the package's files, so they stand for its code. A user's may not."""
    if config["sim"]["simulator"] not in registry.SIMULATORS:
        return None
    setting = [name, config["sim"], config["noise"], summary["domain"], summary["versions"]]
    sources = map(Path.read_bytes, sorted(Path(dialrl.__file__).parent.rglob("[!.]*.py")))
    return hashlib.sha256(b"\0".join([json.dumps(setting).encode(), *sources])).hexdigest()


def _measure() -> None:
    run, config, config_dir, names = json.loads(sys.stdin.readline())

    def exit_with_parent() -> None:
        os.read(0, 1)
        os._exit(0)

    threading.Thread(target=exit_with_parent, daemon=True).start()
    # At this priority the imports may take long, so they follow the watch on the parent.
    from dialrl.config.presets import Presets
    from dialrl.runs.policies import load_fixed_policy
    from dialrl.runs.resume import read_manifest

    Presets(config_dir).named("sim", config["sim"]["simulator"])  # this registers a user's class
    # The run holds its domain, whose file may have been edited since.
    domain = registry.restore_domain(config["sim"], read_manifest(Path(run)).domain)
    for name in names:
        with suppress(UserError):  # a user's simulator may have no handcrafted policy
            policy = load_fixed_policy(config | {"algo": {"name": name}}, domain)
            row, _ = policy.test(_DIALOGUES, seed=0)
            print(name, json.dumps({score: row[score] for score in SCORES}), flush=True)


if __name__ == "__main__":
    _measure()
