"""Random wishes in varied words against random tables, checked by a plain filter on raw cells."""

import csv
import io
import random
from datetime import date, timedelta
from operator import eq, ge, gt, le, lt

import pytest

from dialrl import api
from tests.assistant.talking import assistant_on, write_table

COLOURS = ["red", "blue", "green", "black", "silver", "light grey", "olive"]
TOWNS = ["Arden", "Bexley Cross", "Corvo", "Dunmere", "Eskdale", "São Brás"]
EXTRAS = ["basket", "bell", "mudguards", "rear rack", "lamp", "pump", "mirror"]

BOUNDS = {
    lt: ["under {}", "below {}", "less than {}", "< {}", "lower than {}"],
    le: ["at most {}", "{} or less", "no more than {}", "up to {}", "max {}", "not over {}"],
    gt: ["over {}", "above {}", "more than {}", "higher than {}"],
    ge: ["at least {}", "{} or more", "no less than {}", "{} and up", "not under {}"],
}
YEARS = {
    lt: ["before {}", "older than {}"],
    le: ["{} or earlier", "no newer than {}"],
    gt: ["after {}", "newer than {}"],
    ge: ["since {}", "{} or later", "from {} onwards"],
    eq: ["from {}", "year {}"],
}
OPENINGS = ["", "I want ", "I'm looking for something ", "find me one ", "do you have anything "]
JOINTS = [", ", ", ", " and ", "; ", ", and ", ". "]


def random_rows(rng, count):
    money = rng.choice(["{}", "${}", "{:,}", "€{:,}"])
    return [
        {
            "Name": f"Zq{''.join(rng.choices('bcdfghjklm', k=5))}{number}",
            "Colour": rng.choice(COLOURS[number : number + 1] or COLOURS),
            "Town": rng.choice(TOWNS[number : number + 1] or [*TOWNS, ""]),
            "Extras": ", ".join(rng.sample(EXTRAS, rng.randint(1, 4))),
            "Price": money.format(rng.randrange(200, 9000, 50)) if rng.random() > 0.05 else "",
            "Rating": f"{rng.uniform(1, 5):.1f}",
            "Duration (min)": str(rng.randrange(20, 240, 5)),
            "Year": str(rng.randint(1995, 2023)),
            "Serviced": str(date(2022, 1, 1) + timedelta(rng.randrange(700))),
            "Warranty": rng.choice(["yes", "no"]),
        }
        for number in range(count)
    ]


def number(cell):
    return float(cell.strip("$€").replace(",", ""))


def on_words(rng, values):
    a, b, c = rng.sample(values, 3)
    return rng.choice(
        [
            (a, lambda cell: cell == a),
            (f"{a} or {b}", lambda cell: cell in (a, b)),
            (f"either {a}, {b} or {c}", lambda cell: cell in (a, b, c)),
            (rng.choice(["not {}", "anything but {}", "I don't like {}"]).format(a), a.__ne__),
            (f"neither {a} nor {b}", lambda cell: cell not in (a, b)),
            (f"except {a} or {b}", lambda cell: cell not in (a, b)),
        ]
    )


def on_list(rng):
    a, b = rng.sample(EXTRAS, 2)
    refusal = rng.choice(["without", "no", "it shouldn't have a"])
    text, test = rng.choice(
        [
            (f"with a {a}", lambda items: a in items),
            (f"with {a} and {b}", lambda items: a in items and b in items),
            (f"with a {a} or a {b}", lambda items: a in items or b in items),
            (f"{refusal} {a}", lambda items: a not in items),
            (f"{refusal} {a} or {b}", lambda items: a not in items and b not in items),
            (f"with {a} but no {b}", lambda items: a in items and b not in items),
        ]
    )
    return text, lambda cell: test(cell.split(", "))


def on_number(rng, limits, spell, frames):
    low, high = sorted(rng.sample(limits, 2))
    if rng.random() < 0.2:
        text = rng.choice(["between {} and {}", "from {} to {}"]).format(spell(low), spell(high))
        return rng.choice(frames).format(text), lambda cell: low <= number(cell) <= high
    test = rng.choice(list(BOUNDS))
    text = rng.choice(BOUNDS[test]).format(spell(low))
    return rng.choice(frames).format(text), lambda cell: test(number(cell), low)


def random_wish(rng, title):
    """Its words, and its test of a cell that is not empty."""
    if title in ("Colour", "Town"):
        return on_words(rng, COLOURS if title == "Colour" else TOWNS)
    if title == "Extras":
        return on_list(rng)
    if title == "Price":
        forms = [str, "{:,}".format, lambda n: f"{n / 1000:g}k"]
        frames = ["price {}", "costing {}", "priced {}", "a price of {}"]
        return on_number(rng, range(500, 9500, 250), rng.choice(forms), frames)
    if title == "Rating":
        return on_number(rng, [1.5, 2, 3, 3.5, 4, 4.8], str, ["rated {}", "with a rating {}"])
    if title == "Duration (min)":
        forms = ["{} minutes".format, "{}min".format, lambda n: f"{n / 60:g} hours"]
        return on_number(rng, range(30, 240, 30), rng.choice(forms), ["{}", "lasting {}"])
    if title == "Year":
        year, test = rng.randint(1996, 2022), rng.choice(list(YEARS))
        return rng.choice(YEARS[test]).format(year), lambda cell: test(int(cell), year)
    if title == "Serviced":
        day = date(2022, 1, 1) + timedelta(rng.randrange(700))
        word, test = rng.choice([("before", lt), ("after", gt), ("since", ge)])
        spelt = rng.choice([str(day), f"{day.day} {day:%B %Y}", f"{day:%b} {day.day}, {day.year}"])
        return f"serviced {word} {spelt}", lambda cell: test(cell, str(day))
    text = rng.choice(["with a warranty", "must have warranty", "no warranty", "without warranty"])
    return text, lambda cell: (cell == "no") == text.startswith(("no", "without"))


def write_rows(folder, rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return write_table(folder, "tandems", text.getvalue())


def check_dialogue(assistant, rows, rng):
    """Says whether any row fitted."""
    titles = rng.sample(list(rows[0])[1:], rng.randint(1, 4))
    texts, tests = zip(*(random_wish(rng, title) for title in titles), strict=True)
    cut = rng.randint(1, 4)
    halves = filter(None, (texts[:cut], texts[cut:]))
    lines = [rng.choice(OPENINGS) + rng.choice(JOINTS).join(half) for half in halves]
    wishes = list(zip(titles, tests, strict=True))
    fitting = [row for row in rows if all(row[t] and test(row[t]) for t, test in wishes)]

    dialogue = assistant.start(seed=rng.randrange(1000), number=0)
    for line in lines:
        reply = dialogue.say(line.lower() if rng.random() < 0.5 else line)
        assert not reply.unknown, lines
    for _ in range(len(rows[0])):
        if reply.kind == "request":
            assert assistant.domain.column(reply.slots[0][0]).title not in titles, lines
            reply = dialogue.say(rng.choice(["any", "I don't mind", "doesn't matter"]))
    assert (("name", "none") in reply.slots) == (not fitting), (lines, reply.text)
    assert bool(reply.rows) == bool(fitting), (lines, reply.text)
    offered = reply.rows
    for line in ("anything else?", "show me three more", "the cheapest one"):
        offered += dialogue.say(line).rows
    assert all(row in fitting for row in offered), lines
    assert dialogue.matches() == [row["Name"] for row in fitting], lines
    if prices := [number(row["Price"]) for row in fitting if row["Price"]]:
        assert number(offered[-1]["Price"]) == min(prices), lines
    return bool(fitting)


@pytest.mark.parametrize("seed", range(6))
def test_no_offer_breaks_a_wish_and_none_is_missed(tmp_path, seed):
    rng = random.Random(seed)
    rows = random_rows(rng, rng.choice([30, 80, 300]))
    assistant = assistant_on(write_rows(tmp_path, rows), asks=0.7)

    fitted = [check_dialogue(assistant, rows, rng) for _ in range(100)]
    assert 0 < sum(fitted) < len(fitted)


@pytest.mark.slow
@pytest.mark.parametrize("algo", ["random", "handcrafted"])
def test_the_same_holds_through_the_real_tracker(tmp_path, algo):
    rng = random.Random(algo)
    rows = random_rows(rng, 60)
    assistant = api.load(algo=algo, domain=write_rows(tmp_path, rows))

    fitted = [check_dialogue(assistant, rows, rng) for _ in range(100)]
    assert 0 < sum(fitted) < len(fitted)
