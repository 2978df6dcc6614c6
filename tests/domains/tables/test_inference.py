import csv
import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dialrl.acts import Condition
from dialrl.commands.domain import settings_text
from dialrl.domains.catalogue import find_problems, load_domain, with_settings
from dialrl.domains.domain import DONTCARE, NOT_AVAILABLE, Domain
from dialrl.domains.goals import sample_goals
from dialrl.domains.tables.build import infer_domain
from dialrl.domains.tables.ranges import even_edges
from dialrl.domains.tables.settings import read_settings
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
    assert uses == "ask search name search search search ask ask ask ignore"
    assert domain.entity == "laptop"
    assert domain.informable["ram"] == ("8gb", "16gb")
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
        ("export.csv", "Course title", "course"),
        ("status.csv", "Name", "item"),
    ],
)
def test_what_a_row_is_comes_from_the_name_column_or_the_file(tmp_path, file, title, entity):
    assert infer(tmp_path, {title: "pqrs", "kind": "abab"}, file).domain.entity == entity


def test_cells_that_are_no_numbers_and_numbers_that_mean_missing_are_reported(tmp_path):
    table = {"name": "pqrstu", "likes": ["950", "1.2k", "3M"] * 2, "votes": [*"1234", "-1", "few"]}
    table["kind"] = ["a", "b", "-1"] * 2
    inference = infer(tmp_path, table, ranges={"likes": ["1k", "5000"], "votes": ["3"]})

    assert inference.domain.codes("likes_range").tolist() == [0, 1, 2] * 2
    assert inference.domain.codes("votes_range").tolist() == [0, 0, 1, 1, -1, -1]
    assert inference.domain.informable["kind"] == ("a", "b")
    assert inference.problems == [
        "-1 is read as a missing value in votes, kind.",
        "These cells of votes are not numbers, so they meet no bound: few.",
    ]


def test_rows_keep_their_cells_as_typed_and_every_column_can_be_searched(tmp_path):
    table = LAPTOPS | {"In stock": ["TRUE", "n/a", "false"] * 10}
    domain = Domain.from_plain(infer(tmp_path, table, search=["In stock"]).domain.to_plain())

    for row in (0, 1, 29):
        assert domain.row(row) == {t: str(cells[row]) for t, cells in table.items() if t != "Notes"}
    assert list(domain.row(0))[:3] == ["ID", "Brand", "Model"]
    assert domain.meeting("price", Condition.of("<=", 350)).nonzero()[0].tolist() == [0, 1]
    assert domain.meeting("ram", "8192 MB").sum() == 0 < domain.meeting("ram", "8000 MB").sum()


def test_a_list_column_is_asked_about_by_its_items(tmp_path):
    table = {"name": "pqrs", "genre": ["Folk, Jazz", "Jazz", "Rock, Folk", "Rock"]}
    domain = infer(tmp_path, table).domain

    assert domain.informable["genre"] == ("folk", "jazz", "rock")
    assert domain.members("genre").astype(int).tolist() == [
        [1, 0, 1, 0],
        [1, 1, 0, 0],
        [0, 0, 1, 1],
    ]


@pytest.mark.parametrize(
    ("title", "cells", "names"),
    [
        ("Berths", [1, 2, 3, 4] * 9 + [*range(5, 15)], "1|2|3|4|5+"),
        ("Seats", [*range(2, 17)] * 2, "under 7|7 to 9|at least 10"),
        ("Year", range(1995, 2025), "before 2005|2005 to 2014|from 2015"),
        ("Fee", [0] * 20 + [*range(5, 20)], "free|5 to 10|at least 10"),
        ("Opened", [f"{y}-06-15" for y in range(2001, 2031)], "before 2011|2011 to 2019|from 2020"),
        (
            "Starts",
            [f"2024-{month:02}-{day}" for month in range(1, 10) for day in (10, 15, 20)],
            "before 2024-04-01|2024-04-01 to 2024-05-31|from 2024-06-01",
        ),
    ],
)
def test_a_ranges_name_says_what_it_holds(tmp_path, title, cells, names):
    table = {"name": [f"n{row}" for row in range(len(cells))], title: cells}

    assert "|".join(infer(tmp_path, table).domain.informable[f"{title.lower()}_range"]) == names


def test_the_questions_are_those_that_matter_and_narrow_wherever_they_stand(tmp_path):
    random, rows = np.random.default_rng(0), 900
    table = {"Name": [f"n{row}" for row in range(rows)]}
    table |= {f"A{extra}": random.choice(["matt", "gloss"], rows) for extra in "bcdefghi"}
    table |= {
        "Annual tax": random.integers(10, 99, rows),
        "Awning": random.choice(["none", "blue"], rows, p=[0.98, 0.02]),
        "Village": [f"v{row % 300}x" for row in range(rows)],
        "Zone": random.choice(["n", "e", "s", "w"], rows),
        "Zone name": [""] * rows,
        "Weekly rent": random.integers(100, 999, rows),
    }
    table["Zone name"] = [f"{zone} side" for zone in table["Zone"]]
    asked = set(infer(tmp_path, table).domain.search_slots)

    assert len(asked) == 8
    assert {"village", "zone", "weekly_rent_range"} <= asked
    assert not {"annual_tax_range", "awning", "zone_name"} & asked


@pytest.mark.parametrize(
    ("table", "names"),
    [
        (
            {"Make": ["Kor", "Vey"] * 2, "Model": ["A1", "B2", "Kor C3", "D4"]},
            "Kor A1|Vey B2|Kor C3",
        ),
        (
            {
                "Company name": ["Ox", "Yew", "Zed", "Ox"],
                "Job title": ["Cook", "Cook", "Vet", "Cook"],
            },
            "Cook (Ox) #1|Cook (Yew)|Vet",
        ),
        (
            {"Title": ["Fog", "Fog", "Ice", "Oak"], "Year": [1984, 2021] * 2},
            "Fog (1984)|Fog (2021)|Ice",
        ),
        ({"First name": "ABCD", "Last name": "WXYZ"}, "A W|B X|C Y"),
        (
            {"Address": [f"{n} Elm Row" for n in "1234"], "ID": "5678"},
            "1 Elm Row|2 Elm Row|3 Elm Row",
        ),
    ],
)
def test_rows_are_named_as_a_person_would_name_them(tmp_path, table, names):
    domain = infer(tmp_path, table | {"Open": ["yes", "no"] * 2}, "data.csv").domain

    assert "|".join(domain.cells["name"][:3]) == names


def test_dates_that_could_be_read_two_ways_are_not_compared_until_a_setting_says_how(tmp_path):
    table = {"name": "pqrs", "kind": "abab", "due": [f"0{day}/06/2024" for day in range(1, 5)]}
    unsure = infer(tmp_path, table)
    due = infer(tmp_path, table, dates="day first").domain.column("due")

    assert unsure.domain.column("due").kind == "words"
    assert "`dates: day first`" in unsure.problems[0]
    assert due.show(due.numbers[0]) == "2024-06-01"


def test_synonyms_serve_any_column_and_can_be_added_to_a_stored_domain(tmp_path):
    table = LAPTOPS | {"Case": [True, False] * 15}
    domain = infer(tmp_path, table).domain
    path = tmp_path / "laptops.domain.yaml"
    path.write_text(
        "synonyms: {Case: {yes: [a bag]}, Colour: {GREY: ash}, Price: {under $800: low}}"
    )
    reworded = with_settings(domain, path)

    assert reworded.synonyms == load_domain(tmp_path).synonyms
    assert reworded.synonyms == {
        "case": {"a bag": "yes"},
        "colour": {"ash": "grey"},
        "price_range": {"low": "under $800"},
    }
    assert reworded == domain


def test_an_updated_table_keeps_the_slots_ranges_and_order_of_values_of_its_training(tmp_path):
    trained = infer(tmp_path).domain
    changed = {title: cells[::-1] for title, cells in LAPTOPS.items()}
    changed |= {"Price": [f"${9 * n + 700}" for n in COUNT], "Shape": "ab" * 15}
    fresh = infer(tmp_path, changed).domain
    updated = load_domain(tmp_path / "laptops.csv", like=trained)

    assert fresh.ranges != trained.ranges == updated.ranges
    assert fresh.search_slots != trained.search_slots == updated.search_slots
    assert all(
        updated.informable[slot] == trained.informable[slot] for slot in trained.search_slots
    )
    assert updated.row(0)["Price"] == "$700"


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
    assert Domain.from_plain(domain.to_plain()).to_plain() == domain.to_plain()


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
    path.write_text(settings_text(inference, path), encoding="utf-8")

    assert load_domain(path).to_plain() == inference.domain.to_plain()


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ({"serch": ["brand"]}, "Did you mean search"),
        ({"search": ["brnd"]}, "Did you mean Brand"),
        ({"search": ["notes"]}, "Notes is empty"),
        ({"search": ["ram"], "ignore": ["ram"]}, "both search and ignore"),
        ({"ranges": {"brand": "3"}}, "holds no numbers"),
        ({"ranges": {"price": ["nan"]}}, "nan, which is no number"),
        ({"synonyms": {"brand": {"dyno": ["d"]}}}, "dyno, which is not a value"),
        ({"synonyms": {"brand": {"acme": "x", "bolt": "x"}}}, "two meanings"),
        ({"synonyms": {"brand": {"acme": []}}}, "synonyms must be"),
        ({"synonyms": {"brand": {"acme": "x"}}, "ignore": "brand"}, "synonyms names the column"),
        ({"ranges": {"price": "3", "PRICE": "4"}}, "Price twice"),
        ({"dates": "day first"}, "holds no dates"),
        ({"encoding": "punycode"}, "encoding must be"),
        ({"sheet": "one"}, "sheet does not apply"),
        ({"encoding": "rot13"}, "encoding must be"),
        ({"header_row": "0"}, "header_row must be"),
    ],
)
def test_a_faulty_setting_is_refused_with_its_cause(tmp_path, overrides, cause):
    with pytest.raises(UserError, match=cause):
        infer(tmp_path, **overrides)


def test_too_many_values_or_search_columns_are_refused(tmp_path):
    long = {"name": [f"n{n}" for n in range(1500)], "kind": [f"k{n}" for n in range(1500)]}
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
            "район": ["Центр", "Центр", "ЦЕНТР", "Юг", "Юг", "n/a"],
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
    ):
        assert problem in found


@pytest.mark.parametrize("columns", [1, 2, 3, 12])
def test_every_goal_describes_some_row_whatever_the_number_of_columns(tmp_path, columns):
    cells = np.random.default_rng(0).choice(["red", "green", "blue", ""], (columns, 30))
    table = {"name": LAPTOPS["Model"], "phone": LAPTOPS["Shop zip"]}
    domain = infer(tmp_path, table | {f"c{n}": column for n, column in enumerate(cells)}).domain

    for goal in sample_goals(domain, 200):
        wishes = [domain.meeting(slot, wish) for slot, wish in goal.items() if wish != DONTCARE]
        assert len(goal) == min(columns, 3)
        assert wishes
        assert np.all(wishes, axis=0).any()


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.integers(-(10**6), 10**6).map(lambda n: n / 100), min_size=2), st.integers(2, 6))
def test_no_range_is_empty(numbers, count):
    edges = even_edges(np.sort(numbers), count)

    assert len(edges) < count
    assert len(set(np.searchsorted(edges, numbers, side="right"))) == len(edges) + 1


def test_the_example_table_is_what_its_script_writes(tmp_path):
    runpy.run_path(str(ROOT / "scripts" / "make_hotels.py"))["write"](tmp_path / "hotels.csv")

    assert load_domain(tmp_path) == load_domain(ROOT / "examples" / "hotels.csv")


def test_a_benchmark_database_read_as_a_table_gets_the_benchmarks_search_slots(real_data):
    for name in ("CamRestaurants", "SFRestaurants"):
        table = load_domain(real_data / "pydial" / f"{name}-dbase.db")
        assert table.search_slots == load_domain(name).search_slots
