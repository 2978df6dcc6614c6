"""Write the invented `movies` domain, dialrl/simulators/tcbot/movies.json.

It has the shape of TC-Bot's data: about a thousand showings with gaps in them, and 128 goals
of two to eight constraints. Every title, town and cinema is made up, and no person is named.
"""

import json
import random
from itertools import product
from pathlib import Path

TARGET = Path(__file__).parents[1] / "dialrl" / "simulators" / "tcbot" / "movies.json"
SHOWINGS, GOALS = 1000, 128

ADJECTIVES = ("tin", "velvet", "upside-down", "sleepless", "borrowed", "ninth", "unlikely", "damp")
NOUNS = ("lighthouse", "marmot", "orbit", "teapot", "glacier")
GENRES = ("comedy", "thriller", "drama", "animation", "science fiction", "documentary")
TOWNS = [
    a + b for a, b in product(("quill", "fennel", "sorrel", "tansy"), ("mere", "wick", "holt"))
]
STATES = ("north reach", "east reach", "south reach", "west reach")
CHAINS = ("moonbeam screens", "limelight halls", "flicker house", "reel barn")
DATES = ("today", "tomorrow", "friday", "saturday", "sunday", "next monday")
TIMES = [f"{hour}:{minute} pm" for hour in range(1, 11) for minute in ("00", "20", "45")]

# The chance that a row has each column, and that a goal constrains it.
KNOWN = {
    "moviename": (0.98, 1.0),
    "theater": (0.94, 0.52),
    "starttime": (0.92, 0.6),
    "date": (0.93, 0.7),
    "city": (0.9, 0.75),
    "state": (0.6, 0.3),
    "zip": (0.3, 0.12),
    "distanceconstraints": (0.25, 0.15),
    "video_format": (0.15, 0.1),
    "theater_chain": (0.1, 0.1),
    "genre": (0.3, 0.0),
    "critic_rating": (0.15, 0.0),
    "mpaa_rating": (0.1, 0.0),
    "price": (0.05, 0.0),
}


def make_showings(rng: random.Random) -> list[dict[str, str]]:
    films = [
        {
            "moviename": f"the {adjective} {noun}",
            "genre": rng.choice(GENRES),
            "critic_rating": rng.choice(("good", "mixed", "top rated")),
            "mpaa_rating": rng.choice(("g", "pg", "pg-13", "r")),
        }
        for adjective, noun in product(ADJECTIVES, NOUNS)
    ]
    rng.shuffle(films)
    cinemas = [
        {
            "theater": f"{town} {chain}",
            "theater_chain": chain,
            "city": town,
            "state": STATES[number % len(STATES)],
            "zip": f"000{10 + number}",
            "distanceconstraints": rng.choice(("downtown", "near the station", "by the river")),
        }
        for number, town in enumerate(TOWNS)
        for chain in CHAINS
    ]
    popularity = [1 / rank for rank in range(1, len(films) + 1)]
    showings = []
    for film in rng.choices(films, popularity, k=SHOWINGS):
        full = {
            **film,
            **rng.choice(cinemas),
            "date": rng.choice(DATES),
            "starttime": rng.choice(TIMES),
            "video_format": rng.choice(("2d", "3d", "wide screen")),
            "price": f"${rng.randint(7, 15)}",
        }
        showings.append({slot: full[slot] for slot in KNOWN if rng.random() < KNOWN[slot][0]})
    return showings


def make_goal(showing: dict[str, str], rng: random.Random) -> dict[str, object]:
    constraints = {slot: text for slot, text in showing.items() if rng.random() < KNOWN[slot][1]}
    constraints["numberofpeople"] = str(rng.randint(1, 6))
    requests = [slot for slot in ("theater", "starttime", "date") if slot not in constraints]
    return {"inform_slots": constraints, "request_slots": requests}


def make_text() -> str:
    """One showing or goal a line, so that a change shows plainly in a diff."""
    rng = random.Random(0)
    showings = make_showings(rng)
    titled = [showing for showing in showings if "moviename" in showing]
    goals = [make_goal(showing, rng) for showing in rng.sample(titled, GOALS)]
    rows, wishes = (",\n".join(map(json.dumps, records)) for records in (showings, goals))
    return f'{{"rows": [\n{rows}\n], "goals": [\n{wishes}\n]}}\n'


if __name__ == "__main__":
    TARGET.write_text(make_text())
