import json
import runpy
import sqlite3
from collections import Counter
from contextlib import closing
from itertools import combinations, product
from pathlib import Path

import msgpack
import pytest

from dialrl.domains.catalogue import load_domain
from dialrl.domains.domain import DONTCARE, NOT_AVAILABLE, Domain
from dialrl.domains.goals import goal_set
from dialrl.errors import UserError

RULES = {
    "type": "shop",
    "requestable": ["name", "kind", "area", "phone"],
    "system_requestable": ["kind", "area"],
    "informable": {"name": ["a", "b", "c"], "kind": ["toys", "books"], "area": ["north"]},
}
ROWS = [("A", "Toys", "north", "01"), ("b", "toys", None, None), ("c", "books", "north", "")]


def shops(folder, rows=ROWS, **changes):
    path = folder / "Shops-rules.json"
    path.write_text(json.dumps(RULES | changes))
    with closing(sqlite3.connect(folder / "Shops-dbase.db")) as database, database:
        database.execute("CREATE TABLE Shops (name, kind, area, phone, unused DEFAULT 'secret')")
        database.executemany("INSERT INTO Shops (name, kind, area, phone) VALUES (?,?,?,?)", rows)
    return path


def test_cells_are_coded_without_regard_to_case_and_a_missing_one_has_no_code(tmp_path):
    domain = load_domain(shops(tmp_path))

    assert domain.search_slots == ("area", "kind")
    assert domain.codes("kind").tolist() == [0, 0, 1]
    assert domain.codes("area").tolist() == [0, -1, 0]
    assert domain.cells["phone"] == ("01", NOT_AVAILABLE, "")
    assert "secret" not in json.dumps(domain.to_plain())
    assert load_domain(tmp_path) == domain


def test_a_domain_survives_a_store_that_sorts_its_keys(tmp_path):
    domain = load_domain(shops(tmp_path))
    stored = msgpack.packb(json.loads(json.dumps(domain.to_plain(), sort_keys=True)))

    restored = Domain.from_plain(msgpack.unpackb(stored))

    assert list(restored.informable) == ["name", "kind", "area"]
    assert restored == domain


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"requestable": [*RULES["requestable"], "fax"]}, "contradicts.*no column for fax"),
        ({"rows": [*ROWS, ("d", "toys", "north", "")]}, "contradicts.*row 4.*name='d'"),
        ({"rows": [*ROWS, ("c", "hats", "north", "")]}, "contradicts.*row 4.*kind='hats'"),
        ({"rows": ROWS[:1]}, "allows no goal"),
        ({"rows": []}, "has no rows"),
        ({"system_requestable": ["phone"]}, "no values for phone"),
        ({"system_requestable": []}, "must list some slots"),
        ({"requestable": ["name", "kind"]}, "area is informable"),
        ({"informable": None}, "needs the key informable"),
        ({"informable": {"name": "a"}}, "must be a list"),
    ],
)
def test_a_faulty_domain_is_refused_with_its_cause(tmp_path, changes, cause):
    with pytest.raises(UserError, match=cause):
        load_domain(shops(tmp_path, **changes))


@pytest.mark.parametrize("junk", [None, 10**400, "\x1b[2J", [], [[]], ["\ud800"], {"\x1b": ["a"]}])
def test_junk_under_any_key_gives_a_harmless_domain_or_a_message(tmp_path, junk):
    path = shops(tmp_path)
    for change in (
        *({key: junk} for key in RULES),
        {"informable": RULES["informable"] | {"kind": junk}},
    ):
        path.write_text(json.dumps(RULES | change))
        try:
            shown = load_domain(path).entity
        except UserError as error:
            shown = str(error)
        assert shown.isprintable()


def test_missing_and_damaged_files_are_named(tmp_path):
    rules, database = shops(tmp_path), tmp_path / "Shops-dbase.db"
    database.write_bytes(b"not a database, though long enough to be taken for one")
    with pytest.raises(UserError, match=r"Shops-dbase.db as an SQLite"):
        load_domain(rules)
    database.unlink()
    with pytest.raises(UserError, match="database of Shops is missing"):
        load_domain(rules)
    assert not database.exists()
    rules.write_text("{")
    with pytest.raises(UserError, match="json is damaged"):
        load_domain(rules)


def test_absent_real_data_names_the_command_that_fetches_it(tmp_path, monkeypatch):
    monkeypatch.setenv("DIALRL_DATA", str(tmp_path))
    with pytest.raises(UserError, match="dialrl data fetch pydial"):
        load_domain("Laptops11")
    with pytest.raises(UserError, match="Did you mean Laptops11"):
        load_domain("laptops")


@pytest.mark.parametrize(
    ("name", "sets"), [("CamRestaurants", 56), ("SFRestaurants", 1748), ("Laptops11", 2832)]
)
def test_the_benchmark_domains_have_pydials_number_of_goals(real_data, name, sets):
    assert len(goal_set(load_domain(name)).weights) == sets


def test_goals_are_as_likely_as_redrawing_until_two_or_three_rows_match_makes_them():
    values = {"a": "xy", "b": "xyz", "c": "x", "d": "xy"}
    rows = ["xxxx", "xxxy", "xyxy", "yzxx", "yz?x", "yyxx"]
    cells = {"name": tuple(rows), **dict(zip(values, zip(*rows, strict=True), strict=True))}
    informable = {"name": tuple(rows), **{slot: tuple(each) for slot, each in values.items()}}
    domain = Domain("toy", "thing", tuple(cells), informable, tuple(values), cells)
    chances = Counter()
    for slots in combinations(range(4), 3):
        draws = list(product(*([*values["abcd"[slot]], DONTCARE] for slot in slots)))
        for draw in draws:
            wanted = dict(zip(slots, draw, strict=True))
            fits = [all(v in (row[s], DONTCARE) for s, v in wanted.items()) for row in rows]
            if sum(fits) in (2, 3):
                chances[slots, draw] = 1 / len(draws)

    listed = {
        (
            tuple(slots),
            tuple([*values["abcd"[s]], DONTCARE][v] for s, v in zip(slots, codes, strict=True)),
        ): weight
        for slots, codes, weight in zip(*goal_set(domain), strict=True)
    }

    assert listed == pytest.approx({goal: p / chances.total() for goal, p in chances.items()})


def test_the_built_in_domain_is_what_its_script_writes_and_has_camrestaurants_shape(tmp_path):
    script = Path(__file__).parents[2] / "scripts" / "make_restaurants.py"
    runpy.run_path(str(script))["write"](tmp_path)
    domain = load_domain("restaurants")

    assert load_domain(tmp_path) == domain
    sizes = {slot: len(values) for slot, values in domain.informable.items()}
    assert sizes == {"food": 91, "pricerange": 3, "name": 113, "area": 5}
    assert (domain.rows, len(domain.requestable)) == (110, 9)
