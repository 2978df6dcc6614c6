"""python -m scripts.check_pairs [WORD ...]: every agent learns on every simulator, or is refused.

Each pair is trained with its defaults. A WORD is an agent or a simulator, to check only those, or
an override for every run, such as seed=3.
"""

import json
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

from dialrl import registry

# The lowest final success. The handcrafted policy scores 0.14 on tcbot's default domain.
FLOORS = {"pydial": 0.85, "env3": 0.75, "tcbot": 0.6, "multiwoz": 0.9}
OWN_FLOORS = {
    ("dqn", "tcbot"): 0.5,  # TC-Bot's recipe, which is kept as it is, varies widely
    ("enacer", "multiwoz"): 0.45,  # without a critic or demonstrations, it is slow to learn booking
}
REFUSALS = {  # words that the message must hold
    ("enacer", "tcbot"): "cannot learn",
    ("gpsarsa", "tcbot"): "reads the view",
    ("slotq", "tcbot"): "reads the view",
    **{
        (algo, "multiwoz"): "needs a set of actions"
        for algo in ("acer", "dqn", "ddqn", "gpsarsa", "drqn", "hybrid", "slotq")
    },
}


def check(algo: str, sim: str, overrides: list[str]) -> tuple[bool, str]:
    """Whether the pair did as it should, and what it did."""
    with tempfile.TemporaryDirectory() as parent:
        out = Path(parent) / "run"
        words = ["train", f"algo={algo}", f"sim={sim}", *overrides, f"out={out}"]
        ended = subprocess.run(
            [sys.executable, "-m", "dialrl", *words], capture_output=True, text=True, check=False
        )
        reason = REFUSALS.get((algo, sim))
        if ended.returncode:
            refused = reason is not None and reason in ended.stderr and not out.exists()
            return refused, " ".join(ended.stderr.split())[-300:]
        success = json.loads((out / "summary.json").read_text(encoding="utf-8"))["success"]
    floor = OWN_FLOORS.get((algo, sim), FLOORS[sim])
    wanted = "a refusal" if reason else f"at least {floor}"
    return not reason and success >= floor, f"success {success:.3f}; expected {wanted}"


def main(words: list[str]) -> int:
    agents = [name for name in registry.targets("algo") if name not in registry.FIXED_POLICIES]
    overrides = [word for word in words if "=" in word]
    if unknown := set(words) - {*agents, *FLOORS, *overrides}:
        sys.exit(f"{min(unknown)} is not one of {', '.join((*agents, *FLOORS))}.")
    chosen = ([name for name in names if name in words] or names for names in (agents, FLOORS))
    failures = 0
    for algo, sim in product(*chosen):
        passed, what = check(algo, sim, overrides)
        failures += not passed
        print(f"{'ok' if passed else 'FAILED':6} {algo:8} {sim:8} {what}", flush=True)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
