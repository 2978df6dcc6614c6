import pytest

from dialrl.domains.catalogue import load_domain

TABLE = """\
name,[bold]kind[/bold],${oc.env:HOME},notes
[red]Inn[/red],\x1b[2Jpub,:smile:,
=1+1,pub,<b>,
=1+1,hotel,<b>,
"""


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    path = tmp_path / "my ${inns}, é=1.csv"
    path.write_text(TABLE, encoding="utf-8")
    return path


def test_it_shows_columns_problems_and_goals_with_cells_as_they_are(dialrl, table):
    finished = dialrl("domain", table, "--no-score")

    assert (finished.status, finished.err) == (0, "")
    shown = " ".join(finished.out.split())
    for text in (
        "[bold]kind[/bold] words search",
        "${oc.env:HOME}",
        "[red]Inn[/red]",
        ":smile:",
        "<b>",
    ):
        assert text in shown
    for text in ("=1+1 (pub)", "Empty columns are left out: notes", "bold_kind_bold"):
        assert text in shown
    assert "\x1b" not in shown


def test_written_settings_are_read_from_then_on_and_never_overwritten(dialrl, table):
    words = ("domain", table, "--no-score", "search=bold_kind_bold", "entity=inn", "--write")

    assert dialrl(*words).status == 0
    domain = load_domain(table)
    assert (domain.search_slots, domain.entity) == (("bold_kind_bold",), "inn")
    assert "exists" in dialrl(*words).err
    assert "new .yaml file" in dialrl(*words, table).err
    assert table.read_text(encoding="utf-8") == TABLE


def test_it_describes_a_domain_with_rules(dialrl):
    shown = " ".join(dialrl("domain", "restaurants", "--no-score").out.split())

    assert "110 rows" in shown
    assert "No row has these values of food" in shown


def test_it_describes_the_movie_domain(dialrl):
    assert "sim=tcbot domain=movies" in dialrl("domain", "movies", "--no-score").out


@pytest.mark.parametrize(
    "words", [(), ("nowhere.csv",), ("restaurants", "--write"), ("restaurants", "search=food")]
)
def test_a_mistake_gets_one_line(dialrl, words):
    finished = dialrl("domain", *words)

    assert (finished.status, finished.out, finished.err.count("\n")) == (1, "", 1)
