"""What tables commonly record, such as a price or a weight, and people's words for it."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from dialrl.assistant.english import listed


class Concept(NamedTuple):
    titles: str  # patterns for a column's title, the likeliest first
    nouns: str = ""
    units: str = ""  # that point to it when the column states no unit
    after: str = ""  # words that come before one of its values, as "by" does before an author
    is_measure: bool = True  # its column holds numbers, dates or levels
    best: int = 1  # whether more of it is better


def _words(titles: str, nouns: str = "", after: str = "") -> Concept:
    return Concept(titles, nouns, after=after, is_measure=False)


_PER = "( (per|for|in) .*| euros?| usd| eur| gbp| inr| rs| amount)?"
CONCEPTS = {
    "price": Concept(
        f"^(price|cost|rent|fare|fee){_PER}$, (selling|sale|discounted|final|current|monthly) "
        "(price|rent|cost), price(?! ?range)|cost|rent|rental|msrp|mrp|tuition, "
        "preis|miete|prix|loyer|precio|alquiler|pre[cç]o|valor|alugue[lr]|prezzo|prijs, "
        "fees?|fare|premium|price ?range, (nightly|daily|hourly) rate",
        "price, priced, pricing, price range, price tag, cost, costs, costing, how much, rent, "
        "fee, budget, spend, pay, afford",
        best=-1,
    ),
    "rating": Concept(
        "^((average|avg|aggregate|user|overall|imdb|review|star|customer) )?(rating|score)s?$, "
        "^imdb|^rate$, (?<!content )(?<!age )(?<!battery )ratings?(?! count)|stars, "
        "score|points|metascore, ^rank(ing)?$",
        "rating, rated, star, stars, starred, score, scored, scoring, scores, reviewed, "
        "reviews, review, "
        "imdb rating, imdb score, user rating, user score, review score, customer rating",
        "stars, %",
    ),
    "time": Concept(
        "^(year|date)$, releas|publi|launch|built|founded|vintage|premier|aired, year|date",
        "year, date, released, release, release date, came out, come out, published, launched, "
        "built, model year",
    ),
    "rank": Concept("rank|ranking", "rank, ranked", best=-1),
    "departure": Concept(
        "departure|departs?|dep time", "leave, leaves, leaving, departs, departing"
    ),
    "arrival": Concept("arrival|arrives?", "arrive, arrives, arriving, land, lands, landing"),
    "age": Concept("^age|(min|minimum) age", "age, aged, years old", "year, month", best=-1),
    "duration": Concept(
        "duration|run ?time|total time|^minutes$|^mins$|^hours$|^time$|^length$|ready in, "
        "time|minutes|hours|days|weeks",
        "duration, length, runtime, running time, time, lasts, lasting, takes, how long",
        "second, min, hour, day, week",
        best=-1,
    ),
    "length": Concept("pages|episodes|chapters|seasons|length", "length, eps", "m, km, mile"),
    "weight": Concept(
        "weight|mass|weightrange", "weight, weighs, weigh, weighing", "g, kg, lb", best=-1
    ),
    "size": Concept(
        "^(area|size)$|sq ?ft|sqm|square|surface|(living|floor|carpet|up) area, size|capacity",
        "size, area, space, floor space",
        "m², ft², l, ml, MB",
    ),
    "screen": Concept(
        "inch|inches|screen size|display size, screen|display", "screen, display", "inch"
    ),
    "mileage": Concept(
        "driven|odometer|^km|^kilomet|^miles$, mileage",
        "mileage, driven, on the clock, odometer",
        "km, mile",
        best=-1,
    ),
    "distance": Concept("distance", "distance, away", "m, km, mile", best=-1),
    "popularity": Concept(
        "popularity|votes|members|subscribers|installs|downloads|students|ratings count, "
        "(global|total) sales|^sales$, reviews|likes|views|followers",
        "popularity",
    ),
    "sales": Concept(
        "(global|total) sales|^sales$|sold|revenue|gross",
        "sales, selling, sold, copies, grossing, grossed, box office, earned",
    ),
    "downloads": Concept("installs|downloads", "downloads, downloaded, installs"),
    "students": Concept("subscribers|students|enrol+ed", "students, subscribers, learners"),
    "salary": Concept(
        "salary|wage|^pay|compensation", "salary, pay, pays, paying, paid, wage, earn"
    ),
    "bedrooms": Concept(
        "bedrooms?|beds?|bhk, ^rooms$", "bed, beds, bedroom, bedrooms, bedroomed, br, bhk"
    ),
    "bathrooms": Concept("bathrooms?|baths?", "bath, baths, bathroom, bathrooms, toilets"),
    "people": Concept(
        "seats|seating|sleeps|guests|accommodates|serv(es|ings)|passengers|players|people|capacity",
        "people, persons, guests, adults, seats, seater, sleeps, passengers",
    ),
    "ram": Concept("ram|sysmemory, ^memory$", "ram, memory", "GB"),
    "storage": Concept(
        "storage|^drive$|disk|rom, ^memory$", "storage, disk, drive, space", "GB, TB"
    ),
    "calories": Concept("calories|kcal|energy", "calories", "kcal", best=-1),
    "power": Concept(
        "horsepower|power|hp|bhp, tdp|watts?|wattage", "power, horsepower", "hp, kW, W"
    ),
    "battery": Concept("battery|batteryrating", "battery, battery life", "mAh"),
    "speed": Concept("speed|tempo|bpm", "speed, bpm", "km/h, mph, GHz"),
    "height": Concept("height", "height", "cm, m"),
    "width": Concept("width", "width", "cm"),
    "strength": Concept("abv|alcohol|strength", "abv, alcohol"),
    "difficulty": Concept("difficulty|level", "difficulty"),
    "certificate": _words("ratings?|certificate|rated", "rated"),
    "sex": _words("^(sex|gender)$", "sex, gender"),
    "birth": _words("birth|born|dob", "born"),
    "population": _words("^population", "people, inhabitants, residents"),
    "address": _words(
        "addr|address|street", "address, street, where is it, where it is, where is that"
    ),
    "phone": _words(
        "^(tele)?phone|^tel$", "phone, phone number, telephone, telephone number, number"
    ),
    "postcode": _words("post ?(al )?code|zip", "postcode, postal code, zip, zip code"),
    "place": _words(
        "^(area|city|town|location)$, district|locality|neighbou?rhood|region|state|country",
        "area, location, part of town, neighbourhood, neighborhood, located, where, city",
        "in, near, at",
    ),
    "origin": _words("origin|^from|source|depart", "origin", "from"),
    "destination": _words("destination|^to$|arriv", "destination", "to"),
    "food": _words("^(food|cuisines?)$", "food, cuisine"),
    "genre": _words("^genres?$, ^categor|^listed in$", "genre, category"),
    "author": _words(
        "authors?|writer|artists?|director|creator|instructor",
        "author, writer, written, wrote, who wrote",
        "by",
    ),
    "director": _words("directors?", "directed, director"),
    "cast": _words(
        "actors?|cast|starring|^stars?$",
        "actor, actress, starring, stars, cast, who's in, who is in",
        "with",
    ),
    "maker": _words(
        "^(brand|make|manufacturer|company|maker)( name)?$, publisher|developer|studio|producer",
        "brand, manufacturer, maker, made by, company",
        "by, from",
    ),
    "publisher": _words("publisher", "published by"),
    "colour": _words("^colou?rs?$", "colour, color"),
    "ingredients": _words(
        "ingredients", "contains, contain, containing, made of, made with", "with"
    ),
    "system": _words("^(os|op ?sys|operating system|platform)$", "os, operating system, platform"),
    "processor": _words("cpu|processor|processorclass", "cpu, processor, chip"),
    "graphics": _words("gpu|graphics", "gpu, graphics, graphics card"),
    "internet": _words("internet|wi ?fi|hasinternet", "internet, wifi"),
    "pets": _words("pets?|animals?|dogs", "pet, pets, dog, dogs, cat, cats, animals"),
    "children": _words("kids?|child|children|allowedforkids", "kid, kids, children"),
    "parking": _words("parking|garage", "parking, garage, car park"),
    "delivery": _words("delivery", "deliver, delivers, delivery"),
    "booking": _words("booking|reservations?", "booking, reservation, reserve, book a table"),
    "description": _words("description|summary|plot|overview|synopsis", "plot, story, summary"),
    "hours": _words("open ?(ing )?hours", "open, hours, opening hours"),
}


class Degree(NamedTuple):
    """An adjective such as "cheaper": what it can be about, and which way it points there."""

    senses: tuple[tuple[str, int], ...]  # a concept and -1, 0 or 1, the likeliest first
    direction: int  # for a column that is named beside it
    form: Literal["plain", "comparative", "superlative", "too", "how"]
    is_praise: bool = False  # "good" points to a low price and to a high rating

    def turned(self) -> "Degree":
        senses = tuple((concept, -way) for concept, way in self.senses)
        return self._replace(senses=senses, direction=-self.direction)


# A line has senses, then adjectives. A sense's sign gives its direction, and one without a concept
# needs a column beside it. An adjective lists its own comparative and superlative.
_ADJECTIVES = """
    -price: cheap cheaper cheapest, cheaply, inexpensive, affordable, budget, economical, low-cost
    -price: tight-budget, small-budget, bargain
    +price: expensive, pricey pricier priciest, costly costlier costliest, luxury, luxurious
    +price: dear dearer dearest, premium, high-end, upmarket
    =price: moderate, moderately, mid-range, mid-priced, reasonable, reasonably
    +rating: good better best, great, excellent, top top top, fine finer finest, nice nicer nicest
    -rating: bad worse worst, poor poorer poorest, poorly, badly
    +time -age: new newer newest, recent, recently, late later latest, modern
    +time -age: young younger youngest
    -time +age: old older oldest, early earlier earliest
    +duration +length +distance: long longer longest, lengthy
    -duration -length -distance -height: short shorter shortest, brief
    -duration +speed: quick quicker quickest, quickly
    +speed -duration: fast faster fastest
    -speed +duration: slow slower slowest
    -weight: light lighter lightest, lightweight, portable
    +weight: heavy heavier heaviest
    +size +screen +bedrooms +people +length: big bigger biggest, large larger largest, spacious
    -size -screen -bedrooms -people -length: small smaller smallest, tiny, compact
    -distance: close closer closest, near nearer nearest
    +distance: far farther farthest, far further furthest
    +popularity: popular, famous
    +power: powerful
    +strength +power: strong stronger strongest
    +height: tall taller tallest
    +width: wide wider widest
    -difficulty: easy easier easiest
    +difficulty: hard harder hardest, difficult
    +: high higher highest, highly, many more most, lots, plenty, rich, great greater greatest
    +: high higher maximum, high higher max
    -: low lower lowest, low less least, low fewer fewest, low lower minimum
    =: medium, mid, average
"""
_UNSAID = ("fine", "nice", "near", "far", "dear")  # too common to be taken for a wish


def degrees() -> Iterator[tuple[str, Degree]]:
    """Every form of every adjective. Where a phrase comes twice, the first stands."""
    for line in _ADJECTIVES.strip().splitlines():
        meant, adjectives = line.split(":")
        signed = [(sense[1:], "-=+".index(sense[0]) - 1) for sense in meant.split()]
        senses = tuple(sense for sense in signed if sense[0])
        # Beside a column, "quick" and "young" keep the direction of an amount, and not of a date.
        base = Degree(senses, signed[0][1], "plain", is_praise=signed[0][0] == "rating")
        more, most = base._replace(form="comparative"), base._replace(form="superlative")
        for plain, *compared in map(str.split, listed(adjectives)):
            yield from zip(reversed(compared), (most, more), strict=False)
            if plain not in _UNSAID:
                yield plain, base
            if not base.direction:
                continue
            yield from ((f"more {plain}", more), (f"less {plain}", more.turned()))
            yield from ((f"most {plain}", most), (f"least {plain}", most.turned()))
            yield f"as {plain} as possible", most
            yield f"too {plain}", base._replace(form="too")
            yield f"not {plain} enough", base.turned()._replace(form="too")
            if senses:
                yield f"how {plain}", base._replace(form="how")
    price = Degree((("price", 1),), 1, "too")
    for phrase in listed(
        "too much, over budget, over my budget, out of my budget, can't afford it"
    ):
        yield phrase, price
    yield from dict.fromkeys(
        ("well rated", "well reviewed"), Degree((("rating", 1),), 1, "plain")
    ).items()
