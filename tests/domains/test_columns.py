"""What cells mean, and which rows meet a condition on them."""

import json
import random
from datetime import date
from pathlib import Path

import numpy as np
import pytest

from dialrl.acts import Condition
from dialrl.domains.catalogue import load_domain
from dialrl.domains.column import Column
from dialrl.domains.domain import Domain
from dialrl.domains.goals import goal_set
from dialrl.domains.quantities import read_amount
from dialrl.domains.readings import habits_of, judge
from dialrl.errors import UserError
from dialrl.runs import checkpoints

ROOT = Path(__file__).parents[2]
NAN = float("nan")
of = Condition.of


def column(cells, title="x"):
    cells = cells.split("¦")
    return Column(title, cells, judge(title, cells, habits_of([cells], "point")).reading)


def meeting(found, condition):
    return np.flatnonzero(found.meeting(condition)).tolist()


@pytest.mark.parametrize(
    ("cell", "point", "comma"),
    [
        ("1,234.5", 1234.5, None),
        ("1.234,5 €", None, 1234.5),
        ("1\u202f234,5", None, 1234.5),
        ("1,234", 1234, 1.234),
        ("0,125", None, 0.125),
        ("12,34,567", 1234567, None),
        ("\u22123.5 kg", -3.5, None),
        ("1.5E+003", 1500, None),
    ],
)
def test_numbers_are_read_with_each_decimal_mark_that_fits(cell, point, comma):
    assert read_amount(cell)[:2] == (point, comma)


@pytest.mark.parametrize("cell", ["01234", "2024-01-31", "31.01.2024", "555 0100", "A4", "1e999"])
def test_codes_and_dates_are_not_numbers(cell):
    assert read_amount(cell) is None


@pytest.mark.parametrize(
    ("title", "cells", "unit", "numbers"),
    [
        ("x", "8,200 mi¦0,000 mi¦31,000 mi", "mile", [8200, 0, 31000]),
        ("x", "2,05,000¦75,000¦1,20,00,000", "", [205000, 75000, 12000000]),
        ("x", "Rs. 4.5 Lakh¦₹1.2 Cr¦₹80,000", "₹", [450000, 12000000, 80000]),
        ("x", "950¦1.2k¦3M", "", [950, 1200, 3000000]),
        ("x", "$1.5m¦$900k¦Free", "$", [1500000, 900000, 0]),
        ("x", "250 g¦1.1 Kg¦300gm¦1 lb", "g", [250, 1100, 300, 453.59237]),
        ("x", "2 tb¦500 GB¦256GB", "GB", [2000, 500, 256]),
        ("x", "1h 35m¦45m¦2 hrs¦50 min", "min", [95, 45, 120, 50]),
        ("x", "2 m¦80 cm¦90 cm", "cm", [200, 80, 90]),
        ("x", "4.5/5¦3/5¦4", "", [4.5, 3, 4]),
        ("x", "1 bedroom¦2 bedrooms¦5+ bedrooms", "bedroom", [1, 2, 5]),
        ("x", "€20¦€30¦$25¦€40", "€", [20, 30, NAN, 40]),
        ("x", "90¦100¦2 h¦110", "", [90, 100, NAN, 110]),
        ("Length (min)", "90¦100¦2 h", "min", [90, 100, 120]),
        ("Built", "1990¦-1¦2001¦0¦1975¦9999", "", [1990, NAN, 2001, NAN, 1975, NAN]),
        ("Age", "31¦999¦45¦28¦-999", "", [31, NAN, 45, 28, NAN]),
        ("Price", "20¦999¦45¦28", "", [20, 999, 45, 28]),
        ("Floor", "3¦-1¦0¦7", "", [3, -1, 0, 7]),
        ("x", "3¦-1¦-4¦7", "", [3, -1, -4, 7]),
    ],
)
def test_numbers_are_read_in_one_unit(title, cells, unit, numbers):
    found = column(cells, title)

    assert (found.kind, found.unit) == ("number", unit)
    np.testing.assert_allclose(found.numbers, numbers)


CLEAN = {
    "number": ["12,500¦48,000¦7,250¦91,000¦3,100", "1.250¦2.125¦3.500¦4.750¦9.001", "9¦12¦7¦3¦8"],
    "date": ["03/14/2020¦04/25/2020¦01/02/2020¦06/30/2021¦11/13/2019"],
    "yesno": ["yes¦no¦Yes¦no¦yes", "1¦0¦0¦1¦1"],
    "words": ["red¦blue¦red¦green¦blue"],
    "list": ["jazz, folk¦folk¦rock, jazz¦rock¦folk, rock"],
}


@pytest.mark.parametrize(("kind", "cells"), [(k, c) for k in CLEAN for c in CLEAN[k]])
@pytest.mark.parametrize(
    "odd", ["0,000", "0.000", "4,5", "4.5", "2 kg", "007", "ask", "a, b", "25/12/2020", "-1", "NA"]
)
def test_one_odd_cell_never_changes_how_the_others_are_read(kind, cells, odd):
    clean, spoilt = column(cells), column(f"{cells}¦{odd}")

    if kind == "yesno" and cells[0].isdigit():  # a third number shows that these are numbers too
        assert (spoilt.rows_with("1")[:5] == clean.rows_with("1")).all()
    else:
        assert (clean.kind, spoilt.kind, spoilt.unit) == (kind, kind, clean.unit)
        assert [*map(spoilt.values_of, range(5))] == [*map(clean.values_of, range(5))]
    np.testing.assert_array_equal(spoilt.numbers[:5], clean.numbers)


@pytest.mark.parametrize(
    "cells",
    [
        "2021-03-04¦2021-03-25T10:30:00Z¦2020-12-31",
        "04/03/2021¦25/03/2021¦31/12/2020",
        "3/4/21¦3/25/21¦12/31/20",
        "20210304¦20210325T103000¦20201231",
        "44259¦44280¦44196",
        "04.03.2021¦25.03.2021¦31.12.2020",
        "March 4, 2021¦25 Mar 2021¦31-Dec-20",
    ],
)
def test_dates_are_compared_as_days(cells):
    found = column(cells, "Start date")

    assert [*map(found.show, found.numbers)] == ["2021-03-04", "2021-03-25", "2020-12-31"]
    assert meeting(found, of("<", date(2021, 3, 25))) == [0, 2]
    assert meeting(found, of(">", 2020)) == meeting(found, of("=", "march 2021")) == [0, 1]


@pytest.mark.parametrize(
    "cells",
    [
        "Jazz, Folk¦folk¦Rock,Jazz¦",
        "Jazz; Folk¦folk¦Rock;Jazz¦n/a",
        "Jazz|Folk¦folk¦Rock|Jazz¦-",
        "['Jazz', 'Folk']¦['folk']¦['Rock', 'Jazz']¦[]",
    ],
)
def test_a_list_has_each_of_its_items_and_a_missing_one_meets_nothing(cells):
    found = column(cells)

    assert (found.kind, set(found.values)) == ("list", {"jazz", "folk", "rock"})
    assert meeting(found, of("=", "folk")) == [0, 1]
    assert meeting(found, of("~", "jazz", "rock")) == [2]
    assert meeting(found, of("!=", "rock")) == [0, 1]


def test_an_exclusion_from_a_list_goes_by_words_and_a_value_never_by_part_of_one():
    foods = column("oats, roasted almond, figs¦almonds, rice, salt¦rice, peas, berry")
    diets = column("vegetarian¦non vegetarian¦vegan")

    assert meeting(foods, of("!=", "almonds")) == meeting(foods, of("=", "berries")) == [2]
    assert meeting(diets, of("=", "Vegetarian")) == [0]
    assert meeting(diets, of("=", "veg")) == []


def test_text_has_its_phrases():
    tail = ", a short walk from the station, and with a view over the old harbour"
    found = column(f"A café with a roof garden{tail}¦A garden roof{tail}")

    assert found.kind == "text"
    assert meeting(found, of("~", "roof gardens")) == meeting(found, of("~", "cafe")) == [0]
    assert meeting(found, of("~", "harbour a")) == []


def test_all_of_a_span_must_meet_a_bound():
    found = column("$40K-$60K (est.)¦$55-80k¦$70,000", "Salary")

    assert meeting(found, of(">=", 50000)) == [1, 2]
    assert meeting(found, of("<=", 70000)) == [0, 2]
    assert meeting(found, of("=", "58k")) == [0, 1]


def test_what_someone_types_is_put_in_the_columns_unit():
    minutes, price = column("95¦120¦88", "Runtime (min)"), column("10¦20¦30", "Price")

    assert [*map(minutes.number, ("2 hours", "1h 30m", "90", "2 kg"))] == [120, 90, 90, None]
    assert [*map(price.number, ("30k", "1.5m", "$5", "5 pounds"))] == [30000, 1500000, 5, 5]
    assert column("1.5¦20¦30", "Revenue (millions)").number("2 billion") == 2000


@pytest.fixture(scope="module")
def stored():
    return checkpoints.first(ROOT / "tests/runs/stored/format1_slotq_table").domain


def test_a_domain_of_the_first_release_keeps_its_digest_and_gets_typed_columns(stored):
    summary = (ROOT / "tests/runs/stored/format1_slotq_table/summary.json").read_text()
    domain = Domain.from_plain(stored)

    assert domain.digest == json.loads(summary)["domain"]["hash"]
    assert load_domain("restaurants").digest == "84529f93ca1bfcf4"
    cheap = [float(price) < 70 for price in domain.cells["price"]]
    assert domain.meeting("price_range", of("<", 70)).tolist() == cheap
    assert domain.row(0)["price"] == "178.50"


def test_a_stored_domain_with_any_part_replaced_is_refused_or_works(stored):
    junk = [None, -1, 1e308, NAN, "", "\x1b[2J", "name", [], [[]], ["a", "a"], [1, 2], {}, {"a": 1}]
    rng, refused = random.Random(0), 0
    plain = load_domain(ROOT / "examples/hotels.csv").to_plain()
    for attempt in range(400):
        copy = holder = json.loads(json.dumps(plain if attempt % 2 else stored))
        while True:
            key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
            if not isinstance(holder[key], dict | list) or not holder[key] or rng.random() < 0.2:
                break
            holder = holder[key]
        holder[key] = rng.choice(junk)
        try:
            domain = Domain.from_plain(copy)
        except UserError:
            refused += 1
            continue
        assert "\\u001b" not in json.dumps(domain.to_plain())
        assert domain.row(0)
        for slot in domain.requestable:
            assert len(domain.meeting(slot, of("!=", "a") & of("<", 3))) == domain.rows
        if attempt < 60:
            assert len(goal_set(domain).weights)
    assert 200 < refused < 400


def test_a_count_of_years_is_shown_with_its_unit_whatever_its_type():
    years = column("1 year¦2 years¦3 years", "Tenure")
    assert [years.show(number) for number in np.array([1.0, 2.0])] == ["1 year", "2 years"]


def test_k_in_a_title_is_thousands_but_for_a_temperature():
    assert column("5¦7", "Sales (K)").unit == "thousand"
    assert column("5000¦7000", "Temperature (K)").unit == ""
