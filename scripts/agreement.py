"""Print how far the fixed policies' scores are from those recorded in PyDial.

    python scripts/agreement.py [pydial_env.json] [DIALOGUES]

The file is by default that in $DIALRL_REFERENCE. A gap is in standard errors of the difference.
"""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dialrl.config.compose import compose
from dialrl.domains.catalogue import load_domain
from dialrl.simulators.pydial.simulator import PyDial
from dialrl.training.evaluate import evaluate
from dialrl.training.policies import Handcrafted, Random

ABBREVIATIONS = {"CR": "CamRestaurants", "SFR": "SFRestaurants", "LAP": "Laptops11"}
POLICIES = {"hdc": Handcrafted(), "random": Random()}
MOST_GAP = 3.5


class Score(NamedTuple):
    ours: float
    theirs: float
    gap: float


def compare(records: list[dict], dialogues: int) -> Iterator[tuple[dict, dict[str, Score]]]:
    for record in records:
        if record["variant"] not in ("standard", "error_rate"):
            continue
        preset = compose("train", {"sim": f"env{record['env']}"})["sim"]
        simulator = PyDial.build(
            load_domain(ABBREVIATIONS.get(record["domain"], record["domain"])),
            noise=record["error_rate"],
            **{key: preset[key] for key in ("errors", "masks", "user", "max_turns")},
        )
        outcome = evaluate(simulator, POLICIES[record["policy"]], dialogues, seed=0)
        scores = {}
        for name in ("success", "reward", "turns"):
            ours, theirs = getattr(outcome, name).astype(float), record[name]
            error = np.hypot(ours.std() / np.sqrt(dialogues), theirs["se"])
            difference = ours.mean() - theirs["mean"]
            scores[name] = Score(ours.mean(), theirs["mean"], difference and difference / error)
        yield record, scores


def main(path: str | None = None, dialogues: str = "10000") -> int:
    file = Path(path or Path(os.environ["DIALRL_REFERENCE"], "pydial_env.json"))
    print("| Domain | Env | Noise | Policy | Success: ours, PyDial, gap | Reward | Turns |")
    print("|---" * 7 + "|")
    widest = 0.0
    for record, scores in compare(json.loads(file.read_text())["runs"], int(dialogues)):
        cells = [str(record[key]) for key in ("domain", "env", "error_rate", "policy")]
        for name, (ours, theirs, gap) in scores.items():
            digits = 3 if name == "success" else 2
            cells.append(f"{ours:.{digits}f}, {theirs:.{digits}f}, {gap:+.1f}")
            widest = max(widest, abs(gap))
        print(f"| {' | '.join(cells)} |", flush=True)
    print(f"\nThe widest gap is {widest:.1f} standard errors; up to {MOST_GAP} counts as agreeing.")
    return int(widest > MOST_GAP)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
