"""python -m scripts.bench.inputs NAME: invent a large input in the current folder."""

import csv
import sys
from pathlib import Path

import numpy as np

from tests.analysis.made_up import write_sweep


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


INPUTS = {"products.csv": write_large_table, "runs200": write_sweep}

if __name__ == "__main__":
    INPUTS[sys.argv[1]](Path(sys.argv[1]))
