"""Reading ConvLab-3's files, and refusing bad ones."""

import json
import pickle
import shutil
from collections import Counter, OrderedDict

import pytest

from dialrl.errors import UserError
from dialrl.simulators.data_files import read_data
from dialrl.simulators.multiwoz.source import DOMAINS
from tests.simulators.multiwoz import town


def changed_model(change):
    change(model := town.goal_model())
    return pickle.dumps(model)


NO_WANTS = changed_model(lambda model: model[0]["police"]["reqt"].clear())
NO_WEIGHT = changed_model(lambda model: model[2].update({("hotel",): -1}))
NO_STAY = changed_model(lambda model: model[0]["hotel"]["book"].pop("stay"))
NO_WEEKDAY = changed_model(lambda model: model[1]["hotel"]["book"]["day"].update(["today"]))
NO_TIME = json.dumps([*town.ROWS["train"], town.ROWS["train"][0] | {"leaveAt": "5am"}]).encode()
USER_ACTS = "\n".join(map(json.dumps, town.vocabularies()["user_da_voc.txt"])).encode()
NO_MATCH = json.dumps([town.ROWS["hotel"][0] | {"area": "west"}]).encode()


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("train_db.json", None, "Cannot read .*train_db.json"),
        ("train_db.json", b"", "is empty"),
        ("train_db.json", json.dumps(town.ROWS["train"]).encode()[:300], "cut off"),
        ("train_db.json", b"[]", "has 0 rows"),
        ("train_db.json", b"[1]", "not a list of rows"),
        ("train_db.json", NO_TIME, "leave at 5am is not a time"),
        ("train_db.json", json.dumps(town.ROWS["hotel"]).encode(), "train_db.json"),
        ("hotel_db.json", NO_MATCH, "no row of hotel matches any goal"),
        ("taxi_db.json", b"{}", "taxi_types"),
        ("new_goal_model.pkl", pickle.dumps(OrderedDict(a=1)), "names .*collections.OrderedDict"),
        ("new_goal_model.pkl", pickle.dumps(town.goal_model())[:200], "cut off"),
        ("new_goal_model.pkl", pickle.dumps((1, 2)), "new_goal_model.pkl: it is not a goal model"),
        ("new_goal_model.pkl", NO_WANTS, "nothing to ask about police"),
        ("new_goal_model.pkl", NO_WEIGHT, "weights above 0"),
        ("new_goal_model.pkl", NO_STAY, "all of its book slots"),
        ("new_goal_model.pkl", NO_WEEKDAY, "book day today"),
        ("sys_da_voc.txt", b'["hotel", "inform", "ar', "cut off or damaged"),
        ("sys_da_voc.txt", b'["hotel", "inform", "area", "1"]', "no line for attraction"),
        ("sys_da_voc.txt", b'["bus", "inform", "area", "1"]', "no domain 'bus'"),
        ("sys_da_voc.txt", USER_ACTS, "reqmore must be in the system's vocabulary"),
        ("user_da_voc.txt", b'["hotel", "request", "area", "1"]', "wrong tag"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_in_plain_words(tmp_path, file, content, cause):
    (path := town.write(tmp_path / "town") / file).unlink()
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(UserError, match=cause):
        DOMAINS.load(str(path.parent))


def test_a_pickle_gets_no_hold_of_the_class_counter(tmp_path):
    (path := tmp_path / "model.pkl").write_bytes(b"\x80\x02ccollections\nCounter\n.")
    assert read_data(path, counters=True) is not Counter
    with pytest.raises(UserError, match="Counter"):
        read_data(path)


def test_without_the_data_the_user_is_told_how_to_fetch_it(dialrl, tmp_path, monkeypatch):
    monkeypatch.setenv("DIALRL_DATA", str(tmp_path))
    finished = dialrl("train", "sim=multiwoz", f"out={tmp_path / 'run'}")
    assert finished.status == 1
    assert "`dialrl data fetch multiwoz`" in finished.err
    assert not (tmp_path / "run").exists()


def test_other_files_cannot_pass_for_the_benchmarks(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("DIALRL_DATA", str(tmp_path))
    shutil.copytree(folder, tmp_path / "multiwoz")
    with pytest.raises(UserError, match="cut off or altered"):
        DOMAINS.load("MultiWOZ")


def test_a_domain_comes_back_from_its_plain_form(simulator):
    restored = DOMAINS.restore(json.loads(json.dumps(simulator.domain.to_plain(), sort_keys=True)))
    assert restored == simulator.domain
    assert list(restored.odds.items()) == list(simulator.domain.odds.items())
