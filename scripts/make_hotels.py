"""Write examples/hotels.csv, the invented table that the tutorial uses."""

import csv
import itertools
import sys
from pathlib import Path

import numpy as np

ROWS = 120
FIRST = ("Alder", "Bramble", "Cobble", "Dune", "Ember", "Fern", "Gull", "Hazel", "Ivy", "Jetty")
SECOND = ("bank", "brook", "field", "gate", "mere", "wood")
KINDS = {"hotel": ("Hotel", "Grand"), "guesthouse": ("House", "Lodge"), "hostel": ("Bunks",)}
AREAS = ("Centre", "Harbour", "North", "Old Town", "South")


def invent() -> list[dict[str, object]]:
    random = np.random.RandomState(0)
    endings = [(ending, kind) for kind, endings in KINDS.items() for ending in endings]
    every = list(itertools.product(FIRST, SECOND, endings))
    rows: list[dict[str, object]] = []
    for number in random.permutation(len(every))[:ROWS]:
        first, second, (ending, kind) = every[number]
        stars = random.randint(*{"hotel": (3, 6), "guesthouse": (2, 5), "hostel": (1, 3)}[kind])
        rows.append(
            {
                "Name": f"{first}{second} {ending}",
                "Kind": kind,
                "Area": random.choice(AREAS),
                "Stars": stars,
                "Price": f"{stars * random.uniform(20, 45):.0f}.{random.choice(['00', '50'])}",
                "Parking": random.choice(["yes", "no"]),
                "Phone": f"01632 960{number:03}",  # a block kept for fiction
                "Postcode": f"0{random.randint(1000, 1100)}",
            }
        )
    return rows


def write(path: Path) -> None:
    rows = invent()
    with path.open("w", newline="") as file:
        table = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        table.writeheader()
        table.writerows(rows)


if __name__ == "__main__":
    write(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "examples/hotels.csv")
