"""An invented town in the layout of ConvLab-3's files, and a corpus about it."""

import json
import pickle
from collections import Counter
from itertools import product

from dialrl.simulators.multiwoz.ontology import BELIEF, WEEKDAYS

PLACE = {"address": "1 mill lane", "phone": "555 0100", "postcode": "zz1"}
HOTEL = {**PLACE, "stars": "3", "type": "hotel", "internet": "yes", "price": {"single": "40"}}
ROWS = {
    "attraction": [
        {**PLACE, "name": "clock museum", "type": "museum", "area": "north", "entrance fee": "?"},
        {**PLACE, "name": "otter park", "type": "park", "area": "south", "entrance fee": "free"},
    ],
    "hospital": [{**PLACE, "department": "eyes"}, {**PLACE, "department": "ears"}],
    "hotel": [
        {**HOTEL, "name": "the wren", "area": "north", "pricerange": "cheap", "parking": "yes"},
        {**HOTEL, "name": "the lark", "area": "north", "pricerange": "cheap", "parking": "no"},
        {**HOTEL, "name": "the rook", "area": "south", "pricerange": "expensive", "parking": "yes"},
    ],
    "police": [{**PLACE, "name": "Mill Station"}],
    "restaurant": [
        {**PLACE, "name": "Basil", "food": "thai", "area": "north", "pricerange": "cheap"},
        {**PLACE, "name": "sage", "food": "greek", "area": "south", "pricerange": "expensive"},
    ],
    "train": [
        {"day": day, "departure": start, "destination": end, "duration": "60 minutes"}
        | {"leaveAt": f"{hour:02}:00", "arriveBy": f"{hour + 1:02}:00", "price": "5 pounds"}
        | {"trainID": f"TR{day[:2]}{start[0]}{hour}"}
        for day, (start, end), hour in product(
            WEEKDAYS, [("cambridge", "ely"), ("ely", "cambridge")], (8, 12, 16)
        )
    ],
    "taxi": {"taxi_types": ["cart", "tram"]},
}

AREAS, PRICES, PEOPLE = ["north", "south"], ["cheap", "expensive"], ["1", "2", "3"]
GOALS = {  # the constraints' values, what may be wanted, and the book slots' values
    "attraction": ({"area": AREAS, "type": ["museum", "park"]}, ["entrance fee", "phone"], {}),
    "hospital": ({"department": ["eyes", "ears"]}, ["phone"], {}),
    "hotel": (
        {"area": AREAS, "pricerange": PRICES},
        ["phone", "parking"],
        {"stay": ["1", "2"], "day": WEEKDAYS, "people": PEOPLE},
    ),
    "police": ({}, ["phone"], {}),
    "restaurant": (
        {"area": AREAS, "food": ["thai", "greek"], "pricerange": PRICES},
        ["phone"],
        {"time": ["9:45", "19:00"], "day": WEEKDAYS, "people": PEOPLE},
    ),
    "taxi": (
        {"leaveAt": ["10:00"], "departure": ["sage", "Basil"], "destination": ["sage", "Basil"]},
        ["car type", "phone"],
        {},
    ),
    "train": (
        {"day": WEEKDAYS, "leaveAt": ["09:15", "20:00"]}
        | dict.fromkeys(("departure", "destination"), ("cambridge", "ely")),
        ["trainID"],
        {"people": PEOPLE},
    ),
}
SEQUENCES = [
    *((domain,) for domain in GOALS),
    ("hotel", "train"),
    ("attraction", "restaurant"),
    ("hotel", "restaurant", "taxi"),
]


def goal_model():
    chances, values, slot_sets = {}, {}, {}
    for domain, (info, wanted, book) in GOALS.items():
        chances[domain] = {"reqt": dict.fromkeys(wanted, 0.6), "book": dict.fromkeys(book, 0.5)}
        values[domain] = {
            kind: {slot: Counter(listed) for slot, listed in slots.items()}
            for kind, slots in (("info", info), ("book", book))
        }
        slot_sets[domain] = {"info": {tuple(info): 1}}
    booking = {domain: 0.5 * bool(book) for domain, (*_, book) in GOALS.items()}
    return chances, values, Counter(SEQUENCES), booking, {}, slot_sets


def vocabularies():
    system = {("general", "reqmore", "none", "none"), ("restaurant", "nobook", "book time", "1")}
    user = {("general", "bye", "none", "none")}
    beliefs = {domain.text: [slot.text for slot in slots] for domain, slots in BELIEF.items()}
    for domain, (_, wanted, _) in GOALS.items():
        believed = beliefs.get(domain, [])
        asked = [{"car type": "type", "trainID": "train id"}.get(slot, slot) for slot in wanted]
        system |= {(domain, "inform", slot, "1") for slot in (*believed, *asked)}
        system |= {(domain, "request", slot, "?") for slot in believed}
        user |= {(domain, "inform", slot, "1") for slot in believed}
        user |= {(domain, "request", slot, "?") for slot in asked}
        user.add((domain, "inform", "none", "none"))
    for domain in ("attraction", "hotel", "restaurant"):
        system |= {(domain, "nooffer", "none", "none"), (domain, "inform", "choice", "1")}
        system |= {(domain, "inform", "name", "2"), (domain, "select", "name", "1")}
    system |= {(domain, "book", "none", "none") for domain in ("hotel", "restaurant", "train")}
    return {"sys_da_voc.txt": sorted(system), "user_da_voc.txt": sorted(user)}


def write(folder):
    folder.mkdir()
    for domain, rows in ROWS.items():
        (folder / f"{domain}_db.json").write_text(json.dumps(rows))
    (folder / "new_goal_model.pkl").write_bytes(pickle.dumps(goal_model(), protocol=3))
    for name, lines in vocabularies().items():
        (folder / name).write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    return folder


def unified_turn(speaker, *acts, **believed):
    """An act is `domain intent slot value`, with commas. A belief is given as `hotel={...}`."""
    listed = [
        dict(zip(("domain", "intent", "slot", "value"), act.split(","), strict=False))
        for act in acts
    ]
    state = {
        domain.text: {slot.text: "" for slot in slots} | believed.get(domain.text, {})
        for domain, slots in BELIEF.items()
    }
    turn = {"speaker": speaker, "dialogue_acts": {"categorical": listed, "binary": []}}
    return turn | ({"state": state} if speaker == "user" else {})
