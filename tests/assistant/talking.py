"""Invented tables, and an assistant whose policy needs no compiling."""

import random

from dialrl.acts import Act
from dialrl.assistant.dialogue import Assistant
from dialrl.assistant.tracking import Decision
from dialrl.domains.catalogue import load_domain

_BEDROOMS = [1] * 10 + [2] * 12 + [3] * 9 + [4, 4, 4, *range(5, 13)]
TABLES = {
    "kayaks": """Name,Colour,Price,Rating,Weight (kg),Rudder
Avocet,orange,270,8.4,19,yes
Bittern,teal,130,3.6,24,no
Curlew,white,75,5.5,21.5,no
Dunlin,orange,88,6.1,28,no
Egret,teal,380,7.2,17,yes
Fulmar,white,340,4.2,22,yes
Gannet,orange,215,9.1,18,yes
Heron,teal,190,5.9,26,no
Ibis,white,560,6.7,16,yes
Jaeger,orange,545,7.9,15.5,yes
Knot,teal,470,3.3,25,no
Loon,white,430,7.6,20,yes
Merlin,orange,950,4.6,30,no
Noddy,teal,870,6.3,14,yes
Osprey,white,720,8.8,13,yes
Petrel,orange,640,9.7,14.5,yes
""",
    "films": """Title,Genre,Year,Minutes,Director,Lead,Released,Plot
Amber Tide,"Comedy,Romance",2021,97,Ila Voss,Oren Pike,2021-02-12,Rivals must share one lighthouse
Brass Orchard,"Comedy,Crime",2021,146,Oren Pike,Una Marsh,2021-09-03,Old dentists rob their own bank
Cold Kite,Comedy,2019,104,Ila Voss,Una Marsh,2019-05-24,A shy robot enters a baking contest
Dry Ferry,Drama,2021,138,Teo Lund,Oren Pike,2021-03-19,A captain sails on after the lake dries
Elm Signal,Drama,2020,101,Teo Lund,Bea Crane,2020-11-06,Three sisters inherit a radio station
2020,Drama,2019,131,Oren Pike,Bea Crane,2019-10-18,An accountant loses twelve whole months
Fog Almanac,"Horror,Sci-Fi",2020,89,Ila Voss,Bea Crane,2020-01-31,Robots predict only the past
Grey Parade,"Comedy,Crime",2020,124,Teo Lund,Una Marsh,2020-07-10,A marching band covers a getaway
Half Lantern,Drama,2021,82,Ila Voss,Oren Pike,2021-12-25,A porter writes to absent guests
""",
    "dishes": """Name,Diet,Course,Ingredients,Prep time,Cook time
Toffee Slab,vegetarian,dessert,"roasted peanuts, treacle, butter, sea salt",15,25
Plum Snow,vegetarian,dessert,"plums, egg white, icing sugar, vanilla",20,10
Duck Roll,non vegetarian,starter,"duck, spring onions, peanuts, hoisin sauce",35,15
Beet Cup,vegetarian,starter,"beetroot, soured cream, dill, lemon",10,45
Beef Crock,non vegetarian,main,"beef, onions, basmati rice, stout, thyme",25,150
Hake Parcel,non vegetarian,main,"hake, fennel, butter, lemon, capers",15,20
Lentil Bowl,vegetarian,main,"lentils, rice, cumin, garlic, onions",5,35
""",
    "flats": "Name,Bedrooms,Town,Rent,Area,Balconies,Furnishing\n"
    + "".join(
        f'Flat {"GHJKL"[n % 5]}{n},{beds},{("Orm", "Pell")[n % 2]},"{9_000 + 3_500 * n:,}",'
        f"{400 + 45 * n},{n % 3},{('Unfurnished', 'Furnished')[n % 4 < 2]}\n"
        for n, beds in enumerate(_BEDROOMS)
    ),
}


class Wayward:
    """A player whose policy heeds no mask. It asks anything, or claims that nothing fits."""

    def __init__(self, domain, asks):
        self.asks, self.slots = asks, domain.search_slots
        self.actions = (*(f"request_{slot}" for slot in self.slots), "inform")

    def track(self, seed, number):
        return _WaywardTracking(self, random.Random(seed + number))


class _WaywardTracking:
    def __init__(self, player, rng):
        self.player, self.rng = player, rng

    def decide(self, heard, rows, allowed):
        if self.rng.random() < self.player.asks:
            slot = self.rng.choice(self.player.slots)
            return Decision(Act("request", ((slot, None),)), f"request_{slot}", None, None)
        return Decision(Act("inform", (("name", "none"),)), "inform", None, None)

    def bind(self, conditions):
        pass

    def said(self, *act):
        pass

    said_instead = said


def write_table(folder, name, text=None):
    path = folder / f"{name}.csv"
    path.write_text(text or TABLES[name], encoding="utf-8")
    return path


def assistant_on(table, asks=0.0):
    domain = load_domain(table)
    return Assistant(domain, Wayward(domain, asks))


def cases(text):
    """A case on each line, with ` => ` between its fields."""
    return [tuple(map(str.strip, line.split(" => "))) for line in text.strip().splitlines()]


def talk(assistant, lines):
    """The replies to lines that ` | ` separates."""
    dialogue = assistant.start()
    return [dialogue.say(line) for line in lines.split(" | ")]


def names(*replies):
    return [next(iter(row.values())) for reply in replies for row in reply.rows]
