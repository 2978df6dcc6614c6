"""The scores that ship with dialrl, so that a new method needs only its own runs."""

import csv
import json
from pathlib import Path

from dialrl.analysis.naming import split
from dialrl.analysis.results import pool
from dialrl.runs.records import RunRecord

SUFFIX = " (shipped)"
SCORES_FILE = Path(__file__).with_name("baselines.csv")
ORIGIN_FILE = Path(__file__).with_name("baselines.json")


def names() -> list[str]:
    return list(json.loads(ORIGIN_FILE.read_bytes())["algos"])


def runs_beside(name: str, runs: list[RunRecord]) -> list[RunRecord]:
    """The shipped runs of this algorithm, on exactly the tasks that `runs` were tested on."""
    shipped = runs_of(name)
    results = pool([*runs, *shipped])
    own = [each.task_settings for each in results if each.runs[0] not in shipped]
    return [
        each.runs[0] for each in results if each.runs[0] in shipped and each.task_settings in own
    ]


def runs_of(name: str) -> list[RunRecord]:
    origin = json.loads(ORIGIN_FILE.read_bytes())
    with SCORES_FILE.open(encoding="utf-8", newline="") as lines:
        rows = [row for row in csv.DictReader(lines) if row["algo"] == name]
    runs = []
    for part in split(rows, lambda row: (row["domain"], row["sim"])):
        domain, sim = part[0]["domain"], part[0]["sim"]
        task = {
            **origin["sims"][sim],
            "domain": {"name": domain, "hash": origin["domains"][domain]},
        }
        own = origin["algos"][name]
        metrics = [{key: json.loads(cell) for key, cell in list(row.items())[3:]} for row in part]
        summary = {
            **origin["summary"],
            "algo": name + SUFFIX,
            "sim": sim,
            "test_noise": task["noise"],
            "test_task": task,
            "train_task": own["training"] and task,
            **own,
        }
        runs.append(RunRecord(SCORES_FILE, {}, metrics, summary))
    return runs
