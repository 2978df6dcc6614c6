"""Kill runs with SIGKILL at random moments, resume them, and compare them with unbroken runs.

python -m scripts.check_resume  # every kind of agent
python -m scripts.check_resume "algo=dqn seeds=3" --kills 10
"""

import argparse
import random
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from dialrl.runs import checkpoints

SHORT = "seeds=2 noise=0.15 train.dialogues=400 train.test_every=100 train.test_dialogues=50"
DEMOS = "demos=simulated demos.dialogues=60 demos.pretrain_epochs=2"
CASES = [
    *(f"algo={name}" for name in ("tracer", "enacer", "acer", "dqn", "gpsarsa", "slotq")),
    *(f"algo={name} sim=tcbot" for name in ("drqn", "hybrid")),
    *(f"algo={name} {DEMOS}" for name in ("tracer", "enacer")),
]


def start(*words: str) -> subprocess.Popen:
    command = [sys.executable, "-m", "dialrl", "train", "train.save_every=0", *words]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL)


def wait_until(process: subprocess.Popen, happened: Callable[[], object]) -> None:
    while process.poll() is None and not happened():
        time.sleep(0.002)


def learned(run: Path) -> list[bytes]:
    """The metrics and the weights of every checkpoint, byte for byte."""
    weights = [checkpoints.read(path).weights for path in sorted(run.glob("checkpoints/seed*"))]
    return [(run / "metrics.csv").read_bytes(), *weights]


def kill_once(process: subprocess.Popen, run: Path, in_a_save: bool, rng: random.Random) -> bool:
    """Whether it was still running. Most of a start is spent importing, so first let it train."""

    def points() -> dict[Path, int]:
        return {path: path.stat().st_mtime_ns for path in run.glob("checkpoints/seed*-last*")}

    for _ in range(rng.randint(1, 2)):
        wait_until(process, lambda before=points(): points() != before)  # noqa: B008
    if in_a_save:
        wait_until(process, lambda: any(run.glob("resume/.*.partial")))
    else:
        time.sleep(rng.uniform(0, 0.3))
    process.kill()
    return process.wait() < 0


def check(case: str, kills: int, folder: Path, rng: random.Random) -> bool:
    words, whole, broken = shlex.split(f"{SHORT} {case}"), folder / "whole", folder / "broken"
    if start(*words, f"out={whole}").wait():
        return False
    process, killed, in_saves = start(*words, f"out={broken}"), 0, 0
    for number in range(kills):
        killed += kill_once(process, broken, number % 2 == 0, rng)
        in_saves += any(broken.glob("resume/.*.partial"))
        process = start(f"resume={broken}")
    same = process.wait() == 0 and learned(broken) == learned(whole)
    print(f"{'same' if same else 'DIFFERENT'} after {killed} kills, {in_saves} in a save: {case}")
    return same and killed > 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", default=CASES, help="settings, quoted as one word")
    parser.add_argument("--kills", type=int, default=3)
    given, rng, failures = parser.parse_args(), random.Random(0), 0
    for case in given.cases:
        with tempfile.TemporaryDirectory() as folder:
            failures += not check(case, given.kills, Path(folder), rng)
    return int(failures > 0)


if __name__ == "__main__":
    raise SystemExit(main())
