import json
import os
import pickle

import pytest

from dialrl.errors import UserError
from dialrl.simulators.tcbot import files as movies_files
from dialrl.simulators.tcbot.domain import MovieDomain, load_movies
from scripts import make_movies

# As Python 2 writes {1: {"theater": "Café ", "conversationid": "7"}, 2: {"zip": ""}}.
KB = (
    b"(dp0\nI1\n(dp1\nS'theater'\np2\nS'Caf\\xc3\\xa9 '\np3\nsS'conversationid'\np4\nS'7'\np5\nss"
    b"I2\n(dp6\nS'zip'\np7\nS''\np8\nss."
)
GOALS = [{"inform_slots": {"greeting": "hi"}, "request_slots": {"ticket": "UNK", "date": "UNK"}}]


@pytest.fixture
def load(tmp_path):
    def load(kb=KB, goals=GOALS):
        for name, content in (("kb.p", kb), ("goals.p", goals)):
            (tmp_path / name).write_bytes(
                content if isinstance(content, bytes) else pickle.dumps(content, 0)
            )
        return load_movies("movies", kb=str(tmp_path / "kb.p"), goals=str(tmp_path / "goals.p"))

    return load


def test_values_keep_their_spelling_and_columns_that_are_no_slot_are_dropped(load):
    domain = load()
    assert domain.rows == ({"theater": "Café "}, {"zip": ""})
    assert domain.goals == (({"greeting": "hi"}, ("date",)),)
    assert domain.name == "movies+kb.p+goals.p"


def test_windows_line_ends_json_and_newer_pickles_load_as_the_clean_file_does(load):
    clean = load()
    rows = list(clean.rows)
    assert load(KB.replace(b"\n", b"\r\n")) == clean
    assert load(json.dumps(rows).encode("utf-8-sig")) == clean
    assert load(pickle.dumps(rows, 5)) == clean
    assert load(rows[::-1]) != clean


@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_a_pickle_that_names_a_function_is_refused_and_not_run(load, tmp_path, protocol):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with pytest.raises(UserError, match=r"kb\.p names the class or function '\w+\.mkdir'"):
        load(pickle.dumps({0: MakesAFolder()}, protocol))
    assert not (tmp_path / "ran").exists()


def test_a_file_cut_off_anywhere_is_refused(load):
    for length in range(len(KB)):
        with pytest.raises(UserError, match="is cut off" if length else "is empty"):
            load(KB[:length])


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"goals": [{"inform_slots": {"snack": "x"}, "request_slots": {}}]}, "goal 0 .* 'snack'"),
        ({"goals": [{"inform_slots": {}, "request_slots": {"snack": "UNK"}}]}, "unknown slot"),
        ({"goals": [{"inform_slots": {}}]}, "lacks inform_slots or request_slots"),
        ({"goals": []}, "has 0 goals"),
        ({"goals": KB}, "does not hold goals"),
        ({"kb": GOALS}, "no column named as a slot"),
        ({"kb": {0: {"city": None}}}, "row 0 has a NoneType for city"),
        ({"kb": [{"city": "x"}] * (movies_files.MAX_ROWS + 1)}, "20,001 rows"),
        ({"kb": KB.replace(b"\\xc3\\xa9", b"\\xe9")}, "not UTF-8"),
        ({"kb": b"city,date\nx,y\n"}, "neither a pickle nor JSON"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(load, files, message):
    with pytest.raises(UserError, match=message):
        load(**files)


def test_a_missing_file_and_a_domain_of_another_kind_are_named():
    with pytest.raises(UserError, match=r"Cannot read nowhere\.p"):
        load_movies("movies", kb="nowhere.p")
    with pytest.raises(UserError, match="'restaurants' is not one"):
        load_movies("restaurants")


def test_a_domain_survives_its_plain_form():
    domain = load_movies("movies")
    assert MovieDomain.from_plain(json.loads(json.dumps(domain.to_plain()))) == domain


def test_the_built_in_domain_is_what_its_script_writes():
    assert make_movies.TARGET.read_text() == make_movies.make_text()


def test_tcbots_own_files_load_and_a_bare_name_is_found_beside_them(real_data):
    domain = load_movies("TCBotMovies")
    assert (len(domain.rows), len(domain.goals), len(domain.dictionary)) == (991, 128, 20)
    assert load_movies(str(real_data / "tcbot"), kb="movie_kb.1k.json") == domain


@pytest.mark.parametrize(
    ("goal", "cause"),
    [
        ({"inform_slots": {"city": "\ud800"}, "request_slots": []}, "valid text"),
        ({"inform_slots": {"city": "x" * 3000}, "request_slots": []}, "valid text"),
        ({"inform_slots": {}, "request_slots": ["city"] * 99}, "more requests"),
    ],
)
def test_a_goal_past_the_limits_is_refused(tmp_path, goal, cause):
    (tmp_path / "goals.json").write_text(json.dumps([goal]))
    with pytest.raises(UserError, match=cause):
        load_movies("movies", goals=str(tmp_path / "goals.json"))
