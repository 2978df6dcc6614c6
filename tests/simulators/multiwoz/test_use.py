"""Sets of actions and the extra measures, through what users call."""

import csv
import json
from itertools import compress

import numpy as np
import pytest

from dialrl import api
from dialrl.demos import corpus
from dialrl.demos.playing import demonstrate
from dialrl.errors import UserError
from dialrl.runs.records import read_run
from dialrl.simulators.logs import LEFT_OUT, UNMATCHED
from tests.simulators.multiwoz.town import unified_turn

MEASURES = ["acts_per_step", "book_rate", "complete", "f1"]


@pytest.fixture
def task(folder):
    return {"sim": "multiwoz", "domain": str(folder)}


def words(task):
    return [f"{key}={value}" for key, value in task.items()]


def test_a_measure_is_a_mean_over_the_dialogues_that_it_applies_to(dialrl, task, tmp_path):
    keys = "algo=handcrafted", "noise=0.3", "dialogues=400", "show_failures=1", f"out={tmp_path}/e"
    finished = dialrl("eval", *words(task), *keys)
    assert all(f"  {name} " in finished.out for name in MEASURES)
    assert "  goal " in finished.out
    run = read_run(tmp_path / "e")
    with (run.folder / "dialogues.csv").open() as file:
        rates = [float(row["book_rate"]) for row in csv.DictReader(file) if row["book_rate"]]
    assert 50 < len(rates) == run.metrics[0]["book_rate_n"] < 200
    assert run.summary["book_rate"] == pytest.approx(np.mean(rates), abs=1e-5)
    low, _ = run.summary["intervals"]["book_rate"]
    assert np.mean(rates) - low == pytest.approx(1.96 * np.std(rates) / len(rates) ** 0.5, rel=0.05)


def test_a_measure_that_applies_to_no_dialogue_is_left_out(task):
    tests = [api.evaluate(task, algo="random", dialogues=1, seed=seed) for seed in range(6)]
    assert {"book_rate" in summary for summary in tests} == {False, True}
    assert all(("book_rate" in each) == ("book_rate" in each["measures"]) for each in tests)


def test_a_function_and_gymnasium_play_the_same_sets(task):
    gymnasium = pytest.importorskip("gymnasium")
    from dialrl.gym import score

    env = gymnasium.make("dialrl/MultiWOZ-v0", domain=task["domain"])
    informs = np.array(["inform" in name for name in env.unwrapped.action_names])

    def by_name(seen):
        assert "with commas between" in seen.text
        return list(compress(seen.actions, seen.mask & informs))

    summary = api.evaluate(task, policy=by_name, dialogues=12)
    assert 0 < summary["success"] < 1
    expected = {name: summary[name] for name in ("success", "reward", "turns", *MEASURES)}
    for choose in (
        lambda _, mask: (mask & informs).astype(np.float32),
        lambda _, mask: list(compress(env.unwrapped.action_names, mask & informs)),
    ):
        scores = score(env, choose, dialogues=12)
        assert scores == pytest.approx(expected | {"forbidden": 0, "unreadable": 0}, abs=1e-5)


def test_collected_sets_are_read_back_as_they_were_played(dialrl, task, simulator, tmp_path):
    out = tmp_path / "teacher.jsonl"
    dialrl("collect", *words(task), "algo=handcrafted", "noise=0.2", "dialogues=40", f"out={out}")
    read = corpus.read("file", out, simulator, ("belief",)).examples
    played = demonstrate(simulator.with_noise(0.2, 0.2), 40, ("belief",))
    np.testing.assert_array_equal(read.views["belief"], played.views["belief"])
    np.testing.assert_array_equal(read.action, played.action)
    assert {0, 1, 2} <= set(read.action.sum(axis=1))

    finished = dialrl("train", "demos=file", f"demos.path={out}", f"out={tmp_path}/run")
    assert "a turn has a set of actions" in finished.err


def human_corpus(tmp_path, turns):
    dialogues = [{"data_split": part, "turns": turns} for part in ["test", "validation"] * 3]
    (path := tmp_path / "dialogues.json").write_text(json.dumps(dialogues))
    return path


def test_human_dialogues_give_labelled_beliefs_and_tagged_acts(simulator, tmp_path):
    journey = {"departure": "Ely", "day": "monday", "leave at": "11:07"}
    turns = [
        unified_turn("user", "hotel,inform,area,up north", hotel={"area": "north|south"}),
        unified_turn("system", *["hotel,inform,name,x"] * 3, "hotel,book,", "hotel,nooffer,area"),
        unified_turn(
            "user", "train,inform,", "hotel,request,phone", train=journey, hotel={"name": "x"}
        ),
        unified_turn("system", "hotel,nooffer,name,x"),
    ]
    read = corpus.read("multiwoz", human_corpus(tmp_path, turns), simulator, ("belief",))
    spec, (views, _, actions, _) = simulator.spec, read.examples
    first, second = (
        set(compress(spec.view("belief").labels, bits)) for bits in views["belief"][:2]
    )

    assert {("hotel", "user inform 1", "area"), ("hotel", "matches 2", "")} <= first
    assert ("hotel", "booked", "") in second - first
    assert {("hotel", "system inform 2", "name"), ("hotel", "user request", "phone")} <= second
    assert {("hotel", "matches 0", ""), ("train", "matches 1", "")} <= second  # 12:00 and 16:00
    assert ("hotel", "filled", "area") not in second
    assert [list(compress(spec.action_names, each)) for each in actions[:2]] == [
        ["hotel-book", "hotel-inform-name-1", "hotel-inform-name-2"],
        ["hotel-nooffer"],
    ]
    left_out = {"no action for hotel-inform-name-3": 6, "the mask forbids hotel-nooffer": 6}
    assert read.tally[LEFT_OUT] == left_out
    assert read.tally[UNMATCHED] == {"hotel-name=x": 6}


@pytest.mark.parametrize(
    ("user", "cause"),
    [
        (unified_turn("user") | {"state": {"restaurant": {"food": ""}}}, "another ontology"),
        (unified_turn("user", hotel={"pool": "yes"}), "has the slot 'hotel pool'"),
        (unified_turn("user", "bus,inform,line,4") | {"state": None}, "another domain"),
    ],
)
def test_a_corpus_of_another_ontology_is_refused(simulator, tmp_path, user, cause):
    path = human_corpus(tmp_path, [user, unified_turn("system", "general,reqmore")])
    with pytest.raises(UserError, match=cause):
        corpus.read("multiwoz", path, simulator, ("belief",))


@pytest.mark.parametrize(
    ("command", "cause"),
    [("chat algo=handcrafted", "cannot be talked to"), ("train algo=dqn", "a set of actions")],
)
def test_what_cannot_work_here_is_refused_with_the_reason(dialrl, task, command, cause):
    finished = dialrl(*command.split(), *words(task))
    assert finished.status == 1
    assert cause in finished.err


def test_the_human_dialogues_need_their_simulator(dialrl):
    assert "Add sim=multiwoz" in dialrl("train", "demos=multiwoz").err
