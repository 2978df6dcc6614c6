import csv
import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dialrl.domains.catalogue import load_domain
from dialrl.domains.checks import find_problems
from dialrl.domains.domain import NOT_AVAILABLE, Domain
from dialrl.domains.goals import goal_set
from dialrl.domains.tables.build import infer_domain
from dialrl.domains.tables.numbers import even_edges, read_amount
from dialrl.domains.tables.settings import read_settings
from dialrl.domains.tables.template import choices_text
from dialrl.errors import UserError

ROOT = Path(__file__).parents[3]
COUNT = range(30)
LAPTOPS = {
    "ID": [n + 1 for n in COUNT],
    "Brand": [("Acme", "Bolt", "Cirrus")[n % 3] for n in COUNT],
    "Model": [f"Book {n}x" for n in COUNT],
    "Price": [f"${300 + 50 * n:,}" for n in COUNT],
    "RAM": [("16 GB", "8GB", "8 GB")[n % 3] for n in COUNT],
    "Country": [("NA", "FR")[n % 2] for n in COUNT],
    "Shop zip": [10001 + n // 2 for n in COUNT],
    "Review": [f"A long review that says far too much, number {n % 2}" for n in COUNT],
    "Colour": ["grey" for _ in COUNT],
    "Notes": ["" for _ in COUNT],
}


def infer(folder, columns=LAPTOPS, file="laptops.csv", **overrides):
    path = folder / file
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    return infer_domain(read_settings(path, overrides))


def test_each_column_gets_the_use_that_a_person_would_give_it(tmp_path):
    inference = infer(tmp_path)
    domain = inference.domain

    uses = " ".join(role.use for role in inference.roles.values())
    assert uses == "ignore search name search search search ask ask ask ignore"
    assert domain.entity == "laptop"
    assert domain.informable["ram"] == ("8 gb", "16 gb")
    assert domain.informable["country"] == ("na", "fr")
    assert domain.informable["price_range"] == ("under $800", "$800 to $1300", "at least $1300")
    assert (domain.cells["price"][10], domain.cells["price_range"][10]) == ("$800", "$800 to $1300")
    assert inference.problems == ["Empty columns are left out: Notes."]


def test_codes_with_a_leading_zero_are_only_asked_about_whatever_their_title(tmp_path):
    domain = infer(tmp_path, LAPTOPS | {"Código": [f"0{1000 + n // 2}" for n in COUNT]}).domain

    assert "código" not in domain.search_slots
    assert domain.cells["código"][0] == "01000"


def test_a_model_that_is_listed_several_times_still_names_its_rows(tmp_path):
    table = {"ID": range(60), "Model": [f"Book {n % 20}x" for n in range(60)], "Kind": "ab" * 30}

    assert infer(tmp_path, table).domain.cells["name"][20] == "Book 0x #2"


@pytest.mark.parametrize(
    ("file", "title", "entity"),
    [
        ("Tech Companies.csv", "Name", "company"),
        ("watches2024.csv", "Name", "watch"),
        ("movies.csv", "Name", "movie"),
        ("species.csv", "Name", "species"),
        ("export.csv", "Demonstrations title", "course"),
        ("status.csv", "Name", "item"),
    ],
)
def test_what_a_row_is_comes_from_the_name_column_or_the_file(tmp_path, file, title, entity):
    assert infer(tmp_path, {title: "pqrs", "kind": "abab"}, file).domain.entity == entity


def test_thousands_and_millions_are_multiplied_out_and_a_lone_m_is_not_guessed(tmp_path):
    table = {"name": "pqrstu", "likes": ["950", "1.2k", "3M"] * 2, "votes": [*"12345", "3.0M"]}
    inference = infer(tmp_path, table, ranges={"likes": ["1000", "5000"], "votes": ["3"]})

    assert inference.domain.codes("likes_range").tolist() == [0, 1, 2] * 2
    assert inference.domain.codes("votes_range").tolist() == [0, 0, 1, 1, 1, -1]
    assert "in no range: 3.0M" in inference.problems[0]


def test_na_is_a_missing_word_where_it_is_a_missing_number_but_stays_a_code(tmp_path):
    table = {"name": "pqrs", "sex": ["male", "NA", "female", "male"], "land": ["NA", "FR"] * 2}

    assert "na" in infer(tmp_path, table).domain.informable["sex"]
    domain = infer(tmp_path, table | {"age": [1, "NA", 2, 1]}).domain
    assert (domain.informable["sex"], domain.informable["land"]) == (
        ("male", "female"),
        ("na", "fr"),
    )


def test_settings_override_every_choice(tmp_path):
    domain = infer(
        tmp_path,
        entity="computer",
        name=["brand", "model"],
        search=["brand", "PRICE", "shop_zip"],
        ask=["id"],
        ignore=["review"],
        ranges={"price": ["1000"]},
        synonyms={"brand": {"BOLT": ["lightning"]}},
    ).domain

    assert (domain.entity, domain.cells["name"][1]) == ("computer", "Bolt Book 1x")
    assert domain.search_slots == ("brand", "price_range", "shop_zip")
    assert domain.informable["price_range"] == ("under $1000", "at least $1000")
    assert {"id", "ram", "review"} & set(domain.requestable) == {"id", "ram"}
    assert domain.synonyms == {"brand": {"lightning": "bolt"}}
    assert vars(Domain.from_plain(domain.to_plain())) == vars(domain)


@pytest.mark.parametrize(
    "overrides",
    [
        {},
        {"name": ["Brand", "Model"], "search": ["Brand", "Price"], "ranges": {"price": []}},
        {"name": [], "rename": {"2": "no"}, "synonyms": {"no": {"acme": ["007", "${x}"]}}},
    ],
)
def test_the_written_yaml_gives_the_same_domain(tmp_path, overrides):
    inference = infer(tmp_path, **overrides)
    path = tmp_path / "elsewhere" / "mine.yaml"
    path.parent.mkdir()
    path.write_text(choices_text(inference, path), encoding="utf-8")

    assert load_domain(path).to_plain() == inference.domain.to_plain()


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ({"serch": ["brand"]}, "Did you mean search"),
        ({"search": ["brnd"]}, "Did you mean Brand"),
        ({"search": ["notes"]}, "Notes is empty"),
        ({"search": ["ram"], "ignore": ["ram"]}, "both search and ignore"),
        ({"ranges": {"brand": "3"}}, "does not hold plain numbers"),
        ({"ranges": {"price": ["nan"]}}, "ranges must be"),
        ({"synonyms": {"brand": {"dyno": ["d"]}}}, "dyno, which is not a value"),
        ({"sheet": "one"}, "sheet does not apply"),
        ({"encoding": "rot13"}, "encoding must be"),
        ({"header_row": "0"}, "header_row must be"),
    ],
)
def test_a_faulty_setting_is_refused_with_its_cause(tmp_path, overrides, cause):
    with pytest.raises(UserError, match=cause):
        infer(tmp_path, **overrides)


def test_too_many_values_or_search_columns_are_refused(tmp_path):
    long = {"name": [f"n{n}" for n in range(1001)], "kind": [f"k{n}" for n in range(1001)]}
    with pytest.raises(UserError, match="more than 1,000 values"):
        infer(tmp_path, long, search=["kind"])
    wide = {f"c{n}": list("abab") for n in range(31)}
    with pytest.raises(UserError, match="more than 30 search columns"):
        infer(tmp_path, {"name": list("pqrs"), **wide}, search=list(wide))


def test_problems_are_found_and_every_row_gets_a_name_of_its_own(tmp_path):
    inference = infer(
        tmp_path,
        {
            "name": ["Inn", "INN", "Inn #1", "None", "", "Hut"],
            "район": ["Центр", "ЦЕНТР", "Центр", "Юг", "Юг", "n/a"],
            "phone": ["01", "02", "03", "04", "05", "06"],
        },
    )
    domain = inference.domain

    assert domain.cells["name"] == ("Inn #2", "INN #3", "Inn #1", "None #1", "Hut")
    assert domain.cells["район"] == ("Центр", "Центр", "Центр", "Юг", NOT_AVAILABLE)
    found = "\n".join([*inference.problems, *find_problems(domain)])
    for problem in (
        "without a name are left out: 6",
        "Repeated names get #1, #2 and so on: Inn",
        "ЦЕНТР as Центр",
        "nothing to be searched by: Hut",
        "3 rows cannot be told apart",
    ):
        assert problem in found


@pytest.mark.parametrize("columns", [1, 2, 3, 12])
def test_every_goal_describes_some_row_whatever_the_number_of_columns(tmp_path, columns):
    cells = np.random.default_rng(0).choice(["red", "green", "blue", ""], (columns, 30))
    table = {"name": LAPTOPS["Model"], "phone": LAPTOPS["Shop zip"]}
    domain = infer(tmp_path, table | {f"c{n}": column for n, column in enumerate(cells)}).domain
    codes = np.stack([domain.codes(slot) for slot in domain.search_slots])

    slots, values, weights = goal_set(domain)

    assert slots.shape[1] == min(columns, 3)
    assert (np.diff(slots) > 0).all()
    is_dontcare = values == 3
    assert not is_dontcare.all(axis=1).any()
    fits = (codes[slots] == values[..., None]) | is_dontcare[..., None]
    assert fits.all(axis=1).any(axis=1).all()
    assert weights.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("cell", "point", "comma"),
    [
        ("1,234.5", 1234.5, None),
        ("1.234,5 €", None, 1234.5),
        ("1\u202f234,5", None, 1234.5),
        ("1,234", 1234, 1.234),
        ("0,125", None, 0.125),
        ("\u22123.5 kg", -3.5, None),
        ("1.5E+03", 1500, None),
    ],
)
def test_numbers_are_read_with_each_decimal_mark_that_fits(cell, point, comma):
    assert read_amount(cell)[:2] == (point, comma)


@pytest.mark.parametrize("cell", ["01234", "2024-01-31", "31.01.2024", "555 0100", "A4", "1e999"])
def test_codes_and_dates_are_not_numbers(cell):
    assert read_amount(cell) is None


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.integers(-(10**6), 10**6).map(lambda n: n / 100), min_size=2), st.integers(2, 6))
def test_no_range_is_empty(numbers, count):
    edges = even_edges(numbers, count)

    assert len(edges) < count
    assert len(set(np.searchsorted(edges, numbers, side="right"))) == len(edges) + 1


def test_the_example_table_is_what_its_script_writes(tmp_path):
    runpy.run_path(str(ROOT / "scripts" / "make_hotels.py"))["write"](tmp_path / "hotels.csv")

    assert load_domain(tmp_path) == load_domain(ROOT / "examples" / "hotels.csv")


def test_a_benchmark_database_read_as_a_table_gets_the_benchmarks_search_slots(real_data):
    for name in ("CamRestaurants", "SFRestaurants"):
        table = load_domain(real_data / "pydial" / f"{name}-dbase.db")
        assert table.search_slots == load_domain(name).search_slots
