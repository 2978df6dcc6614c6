"""However a table was saved, it gives the clean table's task or a message that names the cause."""

import csv
import io
import json
import random
import sqlite3
import unicodedata
from contextlib import closing

import openpyxl
import pytest

from dialrl.domains.catalogue import load_domain
from dialrl.domains.domain import MAX_COLUMNS, MAX_ROWS, Domain
from dialrl.domains.goals import sample_goals
from dialrl.domains.tables.settings import KEYS
from dialrl.errors import UserError

HEADER = ["Name", "Area", "Stars", "Price", "Parking", "Postcode"]
NAMES = [
    "Café Zoë",
    "Crème, Brûlée",
    'The "Élan"',
    *(f"Hôtel {letter}" for letter in "ABCDEFGHIJKLM"),
]
AREAS = ["Côte", "North", "Old Town"]
ROWS = [
    [name, AREAS[n % 3], 1 + n % 4, 40.5 + 97 * n, n % 2 == 0, f"0{1200 + n}"]
    for n, name in enumerate(NAMES)
]


def as_text(cell):
    return ("no", "yes")[cell] if isinstance(cell, bool) else str(cell)


def delimited(rows=(HEADER, *ROWS), cell=as_text, **dialect):
    text = io.StringIO()
    writer = csv.writer(text, **{"lineterminator": "\n", **dialect})
    writer.writerows([cell(value) for value in row] for row in rows)
    return text.getvalue()


def european(cell):
    is_price = isinstance(cell, float)
    return f"{cell:,.2f}".translate(str.maketrans(",.", ".,")) if is_price else as_text(cell)


def load(folder, content, name="hotels.csv", settings=""):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    if settings:
        path.with_suffix(".domain.yaml").write_text(settings)
    return load_domain(path)


def task(domain):
    """All that the simulator is built from."""
    codes = {slot: domain.codes(slot).tolist() for slot in domain.informable}
    return domain.requestable, list(domain.informable.items()), codes, domain.cells["postcode"]


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return task(load(tmp_path_factory.mktemp("clean"), delimited()))


def test_the_clean_table_is_read_as_written(clean):
    slots, informable, codes, postcodes = clean

    assert slots == ("name", "area", "parking", "postcode", "price", "price_range", "stars")
    assert dict(informable)["name"][:3] == ("café zoë", "crème, brûlée", 'the "élan"')
    assert dict(informable)["price_range"] == ("under 500", "500 to 1000", "at least 1000")
    assert codes["price_range"] == [0] * 5 + [1] * 5 + [2] * 6
    assert postcodes[0] == "01200"


SAVED = {
    "semicolons and decimal commas": delimited(cell=european, delimiter=";"),
    "quoted decimal commas": delimited(cell=european),
    "tabs": delimited(delimiter="\t"),
    "byte-order mark": delimited().encode("utf-8-sig"),
    "utf-16": delimited(delimiter="\t").encode("utf-16"),
    "windows": delimited(lineterminator="\r\n").encode("cp1252"),
    "old mac": delimited(lineterminator="\r"),
    "title": "Our hotels\n\n" + delimited(),
    "padded title": "Our hotels;;;;;\nExported;2024;;;;\n" + delimited(delimiter=";"),
    "title full of commas": "Hotels, inns, pubs, lodges, huts, tents\n\n" + delimited(),
    "separator line": "sep=;\n" + delimited(delimiter=";"),
    "empty rows": delimited([[], HEADER, [], *ROWS[:4], [""] * 6, [" "], *ROWS[4:], []]),
    "stray spaces": delimited(cell=lambda cell: f" {as_text(cell).replace(' ', '  ')}\xa0"),
    "capitals": delimited().upper(),
    "uneven case": delimited().replace("North", "NORTH", 2),
    "separate accents": unicodedata.normalize("NFD", delimited()),
    "true and false": delimited(cell=str),
    "total and footnote": delimited([HEADER, *ROWS, ["Total", "", "", 99.5], [], ["Source: us"]]),
    "units row": delimited([HEADER, ["", "", "stars", "EUR"], *ROWS]),
    "columns reversed": delimited([row[::-1] for row in (HEADER, *ROWS)]),
    "margin": delimited([["", *row, ""] for row in (HEADER, *ROWS)]),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_table_as_people_save_it_gives_the_clean_task(tmp_path, clean, how):
    assert task(load(tmp_path, SAVED[how])) == clean


def workbook(path, **sheets):
    book = openpyxl.Workbook()  # its first sheet stays empty
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


def database(path, *tables):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("PRAGMA journal_mode=WAL")
        for table in tables:
            quoted = '"{}"'.format(table.replace('"', '""'))
            connection.execute(f"CREATE TABLE {quoted} ({', '.join(HEADER)})")
            rows = [[*row[:4], as_text(row[4]), row[5]] for row in ROWS]
            connection.executemany(f"INSERT INTO {quoted} VALUES (?,?,?,?,?,?)", rows)


def test_a_workbook_keeps_a_zero_that_only_the_format_shows(tmp_path, clean):
    path = tmp_path / "hotels.XLSX"
    book = workbook(path, Hotels=[["Our hotels"], [], HEADER, *([*r[:5], int(r[5])] for r in ROWS)])
    for cell in book["Hotels"]["F"]:
        cell.number_format = "00000"
    book.save(path)

    assert task(load_domain(path)) == clean


def test_a_merged_cell_belongs_to_each_of_its_rows(tmp_path):
    path = tmp_path / "hotels.xlsx"
    book = workbook(path, Hotels=[HEADER, *ROWS])
    book["Hotels"].merge_cells("B2:B4")
    book.save(path)

    assert load_domain(path).cells["area"][:5] == ("Côte", "Côte", "Côte", "Côte", "North")


def test_json_records_give_the_clean_task(tmp_path, clean):
    records = [dict(zip(HEADER, row, strict=True)) for row in ROWS]

    assert task(load(tmp_path, json.dumps(records), "a.json")) == clean
    assert task(load(tmp_path, json.dumps({"count": 16, "hotels": records}), "b.json")) == clean
    assert task(load(tmp_path, "\n".join(map(json.dumps, records)), "c.jsonl")) == clean


def test_sqlite_is_read_without_touching_its_folder_whatever_its_names(tmp_path, clean):
    path = tmp_path / "what? 100% #1.db"
    database(path, 'x"; DROP TABLE x; --')
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}

    assert task(load_domain(path)) == clean
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_two_sheets_or_two_tables_need_a_key(tmp_path, clean):
    workbook(tmp_path / "a.xlsx", Old=[HEADER, *ROWS[:8]], New=[HEADER, *ROWS])
    database(tmp_path / "b.db", "old", "new")
    for name, key in (("a.xlsx", "sheet"), ("b.db", "table")):
        with pytest.raises(UserError, match=rf"(?i)2 {key}s \((old, new|new, old)\).*`{key}: "):
            load_domain(tmp_path / name)
        (tmp_path / name).with_suffix(".domain.yaml").write_text(f"{key}: new")
        assert task(load_domain(tmp_path / name)) == clean


def test_the_sheet_that_holds_the_table_is_found_among_notes(tmp_path, clean):
    notes = [["How to use this file"], ["Updated", "weekly"], ["Ask at the desk"], ["Thanks"]]
    workbook(tmp_path / "a.xlsx", Notes=notes, Hotels=[HEADER, *ROWS], End=notes)

    assert task(load_domain(tmp_path / "a.xlsx")) == clean


def test_a_percent_format_is_kept_and_one_such_cell_changes_no_other(tmp_path):
    rows = [[f"n{n}", n / 20, n * 3] for n in range(1, 9)]
    book = workbook(tmp_path / "a.xlsx", Sale=[["Name", "Off", "Left"], *rows])
    for cell in (*book["Sale"]["B"], book["Sale"]["C9"]):
        cell.number_format = "0%"
    book.save(tmp_path / "a.xlsx")

    assert load_domain(tmp_path).row(0) == {"Name": "n1", "Off": "5%", "Left": "3"}


def test_a_rare_row_with_a_stray_separator_is_left_out_and_reported(tmp_path, caplog):
    text = "name,kind\n" + "".join(f"n{n},{'ab'[n % 2]}\n" for n in range(200)) + "Inn, The,a\n"

    assert load(tmp_path, text).rows == 200
    assert "more cells than the header are left out: 202" in caplog.text


def test_files_that_would_take_all_time_or_memory_are_refused(tmp_path):
    nested = "a0: &a0 [x, x]\n" + "".join(
        f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(25)
    )
    with pytest.raises(UserError, match="too many values"):
        load(tmp_path, delimited(), settings=nested)

    book = workbook(tmp_path / "far.xlsx", Hotels=[HEADER, *ROWS])
    book["Hotels"]["XFD1048576"] = 1
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(UserError, match="cells in use"):
        load_domain(tmp_path / "far.xlsx")

    with closing(sqlite3.connect(tmp_path / "view.db")) as connection:
        connection.execute(
            "CREATE VIEW v AS WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n) "
            "SELECT max(x) FROM n"
        )
    (tmp_path / "view.domain.yaml").write_text("table: v")
    with pytest.raises(UserError, match="takes too long"):
        load_domain(tmp_path / "view.db")


JUNK = [
    "",
    " ",
    "-1",
    "0",
    "1e99",
    "9" * 30,
    "0,000",
    "1.5 kg",
    "3-5",
    "5-3",
    "[]",
    "[,]",
    ",",
    "$",
]
JUNK += ["yes", "1/2/3", "31/12/99", "0001-01-01", "none", "name", "a, b", "\x1b[2J", "ß", "İ", "."]


@pytest.mark.parametrize("seed", range(3))
def test_any_junk_in_a_table_or_its_settings_gives_a_domain_or_a_message(tmp_path, caplog, seed):
    rng, read = random.Random(seed), 0
    for _ in range(50):
        rows = [list(row) for row in (HEADER, *ROWS)]
        for at in rng.sample(range(6), rng.randint(1, 3)):
            cells, share = rng.sample(JUNK, rng.randint(1, 6)), rng.choice([0.1, 0.5, 1])
            for row in rows[rng.random() < 0.9 :]:
                row[at] = rng.choice(cells) if rng.random() < share else row[at]
        one, title = rng.choice(JUNK), rng.choice(rows[0])
        value = rng.choice([one, title, [title], {title: one}, {title: [one]}, {title: {one: one}}])
        settings = json.dumps({rng.choice(KEYS): value} if rng.random() < 0.5 else {})
        try:
            domain = load(tmp_path, delimited(rows), settings=settings)
        except UserError as error:
            shown = str(error)
        else:
            read += 1
            assert Domain.from_plain(domain.to_plain()) == domain
            assert sample_goals(domain, 1)
            shown = json.dumps(domain.to_plain(), ensure_ascii=False)
        assert "\x1b" not in shown + caplog.text
    assert read > 10


THOUSANDS = delimited([[*r[:3], f"{n + 1}.250", *r[4:]] for n, r in enumerate(ROWS)], delimiter=";")
STAFF = [[], ["Person", "Job"], ["Ann", "cook"], ["Bo", "cook"], ["Cy", "porter"]]
AMBIGUOUS = {
    "both called AREA.*`rename: ": (delimited([[*HEADER[:5], "AREA"], *ROWS]), "rename: {6: zip}"),
    "two tables: row 19.*`last_row: 17`": (delimited([HEADER, *ROWS, *STAFF]), "last_row: 17"),
    "two tables: row 18": (delimited([HEADER, *ROWS, HEADER, *ROWS]), "last_row: 17"),
    "1.250 .* 1.25 or 1250.*`decimal: ": (";".join(HEADER) + "\n" + THOUSANDS, "decimal: comma"),
    "one column.*`separator: ": (delimited(delimiter="~"), "separator: '~'"),
    "row 1 and row 2 .*`header_row: 2`": (
        delimited([list("abcdef"), HEADER, *ROWS]),
        "header_row: 2",
    ),
}


@pytest.mark.parametrize("cause", AMBIGUOUS)
def test_what_is_ambiguous_names_the_key_that_settles_it(tmp_path, cause):
    content, settings = AMBIGUOUS[cause]
    with pytest.raises(UserError, match=cause):
        load(tmp_path, content)

    assert load(tmp_path, content, settings=settings).rows == len(ROWS)


FAULTY = {
    "row 1 looks like data": delimited(ROWS),
    "Row 3 .* more cells": delimited().replace('"Crème, Brûlée"', "Crème, Brûlée"),
    "quote opens on line 6": delimited().replace("Hôtel B", '"Hôtel B'),
    "no rows": delimited([HEADER]),
    "no column to search by": "name,kind\na,inn\nb,inn\n",
    "more than 100 columns": delimited([[f"c{n}" for n in range(MAX_COLUMNS + 1)]] * 3),
    "more than 50,000 rows": "name,kind\n" + "a,b\n" * (MAX_ROWS + 1),
}


@pytest.mark.parametrize("cause", FAULTY)
def test_a_faulty_table_is_refused_with_its_cause(tmp_path, cause):
    with pytest.raises(UserError, match=cause):
        load(tmp_path, FAULTY[cause])


@pytest.mark.parametrize("name", ["a.xlsx", "a.json", "a.db", "a.xls"])
def test_a_file_that_is_not_what_its_name_says_is_refused(tmp_path, name):
    with pytest.raises(UserError, match=name):
        load(tmp_path, delimited(), name)


def test_a_guessed_encoding_is_reported_and_can_be_named(tmp_path, caplog):
    content = delimited().replace("North", "Север").encode("cp1251", "replace")
    load(tmp_path, content)
    assert "not UTF-8" in caplog.text

    assert "север" in load(tmp_path, content, settings="encoding: cp1251").informable["area"]
