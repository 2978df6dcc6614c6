"""Write the built-in `restaurants` domain. Every venue, street and number in it is invented.

It has the shape of CamRestaurants: 110 rows, 113 names, 91 foods of which 23 are served, 5 areas,
3 price ranges and 9 requestable slots. So a network sized for one fits the other.
"""

import itertools
import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import numpy as np

from dialrl.domains.catalogue import BUILT_IN
from dialrl.domains.domain import NOT_AVAILABLE
from dialrl.domains.rules import DATABASE_SUFFIX, RULES_SUFFIX

ROWS, NAMES = 110, 113
AREAS = {"centre": 0.5, "east": 0.12, "north": 0.14, "south": 0.12, "west": 0.12}
PRICE_RANGES = {"cheap": 0.27, "moderate": 0.33, "expensive": 0.4}
SERVED = {  # with a dish of each, most common first
    "italian": "saffron risotto", "indian": "black dal", "chinese": "steamed dumplings",
    "french": "onion soup", "thai": "green curry", "japanese": "miso aubergine",
    "mexican": "fish tacos", "british": "steak pie", "greek": "spinach pie",
    "spanish": "seafood paella", "turkish": "lamb kofte", "vietnamese": "beef pho",
    "korean": "kimchi stew", "lebanese": "mixed mezze", "seafood": "dressed crab",
    "vegetarian": "mushroom wellington", "ethiopian": "lentil wot", "peruvian": "ceviche",
    "polish": "cheese pierogi", "moroccan": "apricot tagine", "georgian": "khachapuri",
    "nepalese": "chicken momos", "jamaican": "jerk chicken",
}  # fmt: skip
UNSERVED = """albanian algerian argentinian armenian austrian balinese bangladeshi bavarian belgian
bolivian bosnian brazilian bulgarian burmese cajun cambodian chilean colombian croatian cuban
cypriot czech danish dutch ecuadorian egyptian estonian filipino finnish german ghanaian hawaiian
hungarian icelandic indonesian iranian iraqi irish kenyan kurdish laotian latvian lithuanian
malaysian maltese mongolian nigerian norwegian pakistani portuguese romanian sardinian senegalese
serbian sicilian slovak somali swedish swiss syrian taiwanese tibetan tunisian ukrainian uzbek
vegan venezuelan yemeni"""
ADJECTIVES = "Amber Copper Crooked Drowsy Gilded Hidden Jolly Lucky Misty Nimble Quiet Velvet"
NOUNS = "Acorn Badger Compass Heron Kettle Ladle Lantern Otter Quince Thimble Walnut Windmill"
STREETS = "Alder Bellfounder Candlewick Dovecote Eelpie Fuller Glover Hatter Inkwell Juniper"
SETTINGS = ("a garden terrace", "an open kitchen", "a view of the river", "long shared tables")


def invent() -> tuple[dict[str, object], list[dict[str, str]]]:
    random = np.random.RandomState(0)
    pairs = itertools.product(ADJECTIVES.split(), NOUNS.split())
    names = random.permutation([f"The {first} {second}" for first, second in pairs])[:NAMES]
    popularity = 1 / np.arange(1, len(SERVED) + 1) ** 1.2
    foods = [*SERVED, *random.choice([*SERVED], ROWS - len(SERVED), p=popularity / sum(popularity))]

    def sometimes(chance: float, text: str) -> str:
        return text if random.uniform() < chance else NOT_AVAILABLE

    rows = [
        {
            "addr": f"{random.randint(1, 90)} {random.choice(STREETS.split())} Street",
            "area": random.choice([*AREAS], p=[*AREAS.values()]),
            "food": food,
            "name": name,
            "phone": sometimes(0.97, f"01632 960{number:03}"),  # a block kept for fiction
            "pricerange": random.choice([*PRICE_RANGES], p=[*PRICE_RANGES.values()]),
            "postcode": f"ZZ{random.randint(1, 6)} {random.randint(1, 10)}QX",
            "signature": sometimes(0.3, SERVED[food]),
            "description": sometimes(0.7, f"a dining room with {random.choice(SETTINGS)}"),
        }
        for name, food, number in zip(
            names[:ROWS], random.permutation(foods), random.permutation(1000)[:ROWS], strict=True
        )
    ]
    rules = {
        "type": "restaurant",
        "requestable": [*rows[0]],
        "system_requestable": ["food", "pricerange", "area"],
        "informable": {
            "food": sorted([*SERVED, *UNSERVED.split()]),
            "pricerange": [*PRICE_RANGES],
            "name": sorted(name.lower() for name in names),
            "area": [*AREAS],
        },
        "method": ["none", "byconstraints", "byname", "finished", "byalternatives", "restart"],
        "discourseAct": ["ack", "hello", "none", "repeat", "silence", "thankyou"],
    }
    return rules, rows


def write(folder: Path) -> None:
    rules, rows = invent()
    (folder / f"restaurants{RULES_SUFFIX}").write_text(json.dumps(rules, indent=1) + "\n")
    path = folder / f"restaurants{DATABASE_SUFFIX}"
    path.unlink(missing_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(f"CREATE TABLE restaurants ({', '.join(f'{c} TEXT' for c in rows[0])})")
        places = ", ".join(f":{column}" for column in rows[0])
        database.executemany(f"INSERT INTO restaurants VALUES ({places})", rows)


if __name__ == "__main__":
    write(Path(sys.argv[1]) if len(sys.argv) > 1 else BUILT_IN["restaurants"].parent)
