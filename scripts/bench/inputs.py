"""python -m scripts.bench.inputs NAME: make an input in the current folder."""

import csv
import shutil
import sys
from functools import partial
from pathlib import Path

import numpy as np

EXAMPLES = Path(__file__).parents[2] / "examples"


def write_large_table(path: Path, rows: int) -> None:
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


def write_edited_table(path: Path) -> None:
    """The example's hotels, of which five have closed and two opened in a new area."""
    header, *rows = csv.reader((EXAMPLES / "hotels.csv").read_text().splitlines())
    opened = [[f"{row[0]} Annexe", row[1], "Riverside", *row[3:]] for row in rows[:2]]
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows[:-5], *opened])


def edit_loss(path: Path) -> None:
    source = path.read_text()
    assert "0.5 * error**2" in source
    path.write_text(source.replace("0.5 * error**2", "jnp.abs(error)"))


def write_runs(path: Path) -> None:
    from tests.analysis.made_up import write_sweep

    write_sweep(path)


INPUTS = {
    "products.csv": partial(write_large_table, rows=50_000),
    "edited.csv": write_edited_table,
    "my_project": partial(shutil.copytree, EXAMPLES / "my_project"),
    "my_project/my_agents.py": edit_loss,
    "runs200": write_runs,
}

if __name__ == "__main__":
    INPUTS[sys.argv[1]](Path(sys.argv[1]))
