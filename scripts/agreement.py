"""Print how far the fixed policies' scores are from those recorded in PyDial.

    python -m scripts.agreement [pydial_env.json [FOLDER_OF_RULES_FILES]]

The file is by default that in $DIALRL_REFERENCE. A gap is in standard errors of the difference.
Where we have measured a task again in PyDial on more dialogues, both rows are printed and the
larger sample decides.
"""

import json
import os
import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dialrl.backend.runtime import configure_jax
from dialrl.config.compose import compose
from dialrl.domains.catalogue import load_domain
from dialrl.domains.domain import Domain
from dialrl.registry import build_simulator
from dialrl.training.evaluate import evaluate
from dialrl.training.policies import Handcrafted, Random

ABBREVIATIONS = {"CR": "CamRestaurants", "SFR": "SFRestaurants", "LAP": "Laptops11"}
POLICIES = {"hdc": Handcrafted(), "random": Random()}
TASK = ("domain", "env", "error_rate", "policy")
LARGER_SAMPLES = Path(__file__).with_name("pydial_larger_samples.json")
DIALOGUES = 10_000
MOST_GAP = 3.5


class Score(NamedTuple):
    ours: float
    theirs: float
    gap: float


class Row(NamedTuple):
    task: tuple
    recorded_dialogues: int
    scores: dict[str, Score]


@cache
def recorded_domain(name: str, folder: str | None) -> Domain:
    name = ABBREVIATIONS.get(name, name)
    return load_domain(str(Path(folder, f"{name}-rules.json")) if folder else name)


def compare(path: Path, folder: str | None = None) -> list[Row]:
    runs = json.loads(path.read_text())["runs"]
    records = [run for run in runs if run["variant"] in ("standard", "error_rate")]
    tasks = list(map(_task, records))
    records += [
        run for run in json.loads(LARGER_SAMPLES.read_text())["runs"] if _task(run) in tasks
    ]
    return [_row(run, folder) for run in sorted(records, key=lambda run: tasks.index(_task(run)))]


def widest_gap(rows: list[Row]) -> float:
    largest = {row.task: row for row in sorted(rows, key=lambda row: row.recorded_dialogues)}
    return max(abs(score.gap) for row in largest.values() for score in row.scores.values())


def _task(record: dict) -> tuple:
    return tuple(record[key] for key in TASK)


def _row(record: dict, folder: str | None) -> Row:
    preset = compose("train", {"sim": f"env{record['env']}"})["sim"]
    domain = recorded_domain(record["domain"], folder)
    simulator = build_simulator(preset, domain, record["error_rate"])
    outcome = evaluate(simulator, POLICIES[record["policy"]], DIALOGUES, seed=0)
    scores = {}
    for name in ("success", "reward", "turns"):
        ours, theirs = getattr(outcome, name).astype(float), record[name]
        error = np.hypot(ours.std() / np.sqrt(DIALOGUES), theirs["se"])
        difference = ours.mean() - theirs["mean"]
        scores[name] = Score(ours.mean(), theirs["mean"], difference and difference / error)
    return Row(_task(record), record["n_dialogues"], scores)


def main(path: str | None = None, folder: str | None = None) -> int:
    configure_jax()
    rows = compare(Path(path or Path(os.environ["DIALRL_REFERENCE"], "pydial_env.json")), folder)
    print("| Domain | Env | Noise | Policy | PyDial's dialogues | Success | Reward | Turns |")
    print("|---" * 8 + "|")
    for task, dialogues, scores in rows:
        cells = [*map(str, task), str(dialogues)]
        for name, (ours, theirs, gap) in scores.items():
            digits = 3 if name == "success" else 2
            cells.append(f"{ours:.{digits}f} / {theirs:.{digits}f} ({gap:+.1f})")
        print(f"| {' | '.join(cells)} |")
    widest = widest_gap(rows)
    print("\nEach cell is dialrl / PyDial (gap).")
    print(
        f"The widest gap from each task's largest sample is {widest:.1f}; up to {MOST_GAP} agrees."
    )
    return int(widest > MOST_GAP)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
