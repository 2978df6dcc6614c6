"""Measure what tables, chat and the API cost, in CPU time on this machine.

    python scripts/measure_tables.py            a turn through the API, and chat's start
    python scripts/measure_tables.py --large    also train on 20,000 rows and 30 columns

It prints one JSON object.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from dialrl import api

HOTELS = Path(__file__).parents[1] / "examples" / "hotels.csv"
TRAIN = ("train", "algo=slotq", "noise=0.15")
DIALOGUES = 100


def write_large_table(path: Path, rows: int = 20_000) -> None:
    """Invented products: a name, 14 categories of 2 to 150 values, 8 numbers and 7 texts."""
    random = np.random.RandomState(0)
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]

    def invent(count: int, length: int) -> list[str]:
        return ["".join(word) for word in random.choice(syllables, (count, length))]

    columns: dict[str, object] = {"name": invent(rows, 6)}
    for number, size in enumerate((2, 2, 2, 3, 3, 4, 5, 6, 8, 12, 20, 40, 80, 150)):
        popularity = 1 / np.arange(1, size + 1)
        columns[f"kind {number}"] = random.choice(
            invent(size, 4), rows, p=popularity / popularity.sum()
        )
    for title in ("price", "rating", "weight", "width", "height", "depth", "power", "stock"):
        columns[title] = random.lognormal(4, 0.7, rows).round(2)
    for number in range(7):
        columns[f"note {number}"] = invent(rows, 5 + 3 * number)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])


def run(*words: str) -> dict[str, float]:
    """The CPU seconds and peak memory of one command, in a process of its own."""
    command = [sys.executable, "-m", "dialrl", *words]
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"dialrl {' '.join(words)} failed.")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return {"cpu_seconds": round(usage.ru_utime + usage.ru_stime, 1), "peak_mb": round(megabytes)}


def use(checkpoint: Path) -> dict[str, float]:
    """Chat's start includes one turn, and is timed once the compilation cache is warm."""
    starts = [run("chat", f"checkpoint={checkpoint}") for _ in range(2)]
    assistant = api.load(checkpoint)
    slots, values = assistant.domain.search_slots, assistant.domain.informable
    turns = [
        [(api.Act("inform", ((slot, values[slot][at]),)), p) for at, p in ((0, 0.8), (-1, 0.1))]
        for slot in slots
    ]
    assistant.start().respond(turns[0])
    milliseconds = []
    for dialogue in [assistant.start() for _ in range(DIALOGUES)]:
        for n_best in (*turns, "request(name)", "reqalts()"):
            before = time.process_time()
            dialogue.respond(n_best)
            milliseconds.append(1000 * (time.process_time() - before))
    return {
        "chat_start_cpu_seconds": starts[1]["cpu_seconds"],
        "api_turn_mean_ms": round(float(np.mean(milliseconds)), 2),
        "api_turn_p99_ms": round(float(np.percentile(milliseconds, 99)), 2),
    }


def measure(large: bool) -> dict[str, dict[str, float]]:
    with tempfile.TemporaryDirectory() as scratch:
        small, big, table = (Path(scratch, name) for name in ("small", "big", "products.csv"))
        # What a turn costs does not depend on how well the policy is trained.
        run(*TRAIN, f"domain={HOTELS}", f"out={small}", "train.dialogues=0")
        figures = {"hotels": use(small)}
        if large:
            write_large_table(table)
            cost = run(*TRAIN, f"domain={table}", f"out={big}")
            success = json.loads((big / "summary.json").read_text())["success"]
            figures["large"] = {**cost, "success": success, **use(big)}
    return figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true")
    print(json.dumps(measure(parser.parse_args().large), indent=2))
