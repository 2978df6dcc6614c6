"""Write the shipped baselines from a finished run of the benchmark.

dialrl train +experiment=benchmark out=outputs/benchmark
python -m scripts.ship_baselines outputs/benchmark

An agent that the folder has no runs of keeps its shipped scores.
"""

import csv
import json
import sys
from pathlib import Path

from dialrl.analysis.baselines import ORIGIN_FILE, SCORES_FILE
from dialrl.analysis.markup import csv_text
from dialrl.analysis.results import read_runs

COLUMNS = ("seed", "dialogues", "success", "reward", "turns", "reward_sd", "turns_sd")
SHARED = ("kind", "finished", "seeds", "test_dialogues", "measures")
OWN = ("training", "versions", "source", "code")


def main(folder):
    runs, damaged = read_runs([folder])
    summaries = [run.summary for run in runs]
    shared = {key: summaries[0][key] for key in SHARED}
    if damaged or not shared["finished"]:
        sys.exit("Finish the benchmark first.")
    if apart := [key for key in SHARED if any(each[key] != shared[key] for each in summaries)]:
        sys.exit(f"The runs differ in {apart[0]}. Run them by the benchmark's protocol.")
    if any(each["code"] or each["test_task"]["changed"] for each in summaries):
        sys.exit("Some runs changed the task or ran outside code. Run the benchmark as it is.")
    command = "dialrl train +experiment=benchmark"
    origin = {
        "summary": {**shared, "commands": [command], "per_seed": []},
        "domains": {each["domain"]["name"]: each["domain"]["hash"] for each in summaries},
        "sims": {each["sim"]: {**each["test_task"], "domain": None} for each in summaries},
        "algos": {each["algo"]: {key: each[key] for key in OWN} for each in summaries},
    }
    shipped = json.loads(ORIGIN_FILE.read_bytes())
    kept = shipped["algos"].keys() - origin["algos"].keys()
    if kept and any(origin[part] != shipped[part] for part in ("summary", "domains", "sims")):
        sys.exit("These tasks or seeds are not those of the other shipped agents. Run them all.")
    origin["algos"] = shipped["algos"] | origin["algos"]
    with SCORES_FILE.open(encoding="utf-8", newline="") as lines:
        rows = [
            row | {key: json.loads(row[key]) for key in COLUMNS}
            for row in csv.DictReader(lines)
            if row["algo"] in kept
        ]
    ORIGIN_FILE.write_text(json.dumps(origin, indent=1) + "\n")
    rows += [
        {"algo": run.summary["algo"], "domain": run.summary["domain"]["name"]}
        | {"sim": run.summary["sim"]}
        | {key: round(row[key], 2 if key.endswith("_sd") else 6) for key in COLUMNS}
        for run in runs
        for row in run.metrics
    ]
    SCORES_FILE.write_text(csv_text(rows).replace("\r\n", "\n"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
