"""A result says where it came from. These run on toy/, which lies outside the package."""

import csv
import shutil
import sys
from pathlib import Path

import pytest

from dialrl import api
from dialrl.config.compose import compose
from dialrl.errors import UserError
from dialrl.runs import checkpoints
from dialrl.runs.records import read_run
from dialrl.runs.seeds import advice
from dialrl.runs.summaries import Origin, training_of
from dialrl.training import loop

TOY = {
    **{"algo": "counter", "sim": "colours", "noise": 0.3, "cores": 1},
    **{"train.dialogues": 800, "train.test_every": 400, "train.test_dialogues": 50},
}


@pytest.fixture(scope="module")
def toy_runs(tmp_path_factory):
    return {}, tmp_path_factory.mktemp("toy")


@pytest.fixture(autouse=True)
def toy(monkeypatch, tmp_path):
    """Each test works in a folder of its own, with the toy's presets in sight."""
    folder = Path(__file__).parent / "toy"
    monkeypatch.setenv("DIALRL_CONFIG", str(folder / "conf"))
    monkeypatch.syspath_prepend(folder)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def base(toy, toy_runs):
    """A copy of a finished run of two seeds."""
    made, folder = toy_runs
    if not made:
        made["run"] = api.train(TOY, seeds=2, out=folder / "base")
    return read_run(shutil.copytree(made["run"].folder, Path("base").absolute()))


@pytest.fixture
def edit_helper(monkeypatch):
    """Replace a function in the module that the agent imports."""
    import toy_helper

    def edit(body):
        scope = {"__name__": "toy_helper"}
        exec(f"def step_size(rate):\n    {body}", scope)
        monkeypatch.setattr(toy_helper.step_size, "__code__", scope["step_size"].__code__)

    return edit


def identities(summary):
    return [(e["train_seed"], e["test_seed"], e["weights"]) for e in summary["per_seed"]]


def test_a_run_and_its_evals_name_the_same_weights_training_and_code(base):
    digests = [checkpoints.read(path).digest for path in checkpoints.locate(base.folder)]
    tested = api.evaluate(checkpoint="base", noise=0.5, seed=7, dialogues=50)
    assert len(set(digests)) == 2
    assert identities(base.summary) == [(0, 0, digests[0]), (1, 1, digests[1])]
    assert identities(tested) == [(0, 7, digests[0]), (1, 8, digests[1])]
    assert all(tested[key] == base.summary[key] for key in ("training", "train_task", "code"))
    assert (tested["train_task"]["noise"], tested["test_task"]["noise"]) == (0.3, 0.5)
    assert set(tested["code"]) == {"toy_world", "toy_helper"}
    assert set(tested["test_task"]["code"]) == {"toy_world"}
    assert tested["intervals"]["over"] == "seeds"


def test_repeated_tests_of_one_policy_are_not_training_seeds(base):
    file = checkpoints.path_of(base.folder, 1, "last")
    tested = api.evaluate(checkpoint=file, seeds=3, dialogues=50)
    assert [identity[:2] for identity in identities(tested)] == [(1, 0), (1, 1), (1, 2)]
    assert tested["intervals"]["over"] == "tests"


def test_a_perfect_score_keeps_an_interval(base):
    tested = api.evaluate(checkpoint="base", noise=0, dialogues=20)
    assert tested["success"] == 1
    assert tested["intervals"]["success"] == pytest.approx([40 / (40 + 1.96**2), 1], abs=1e-4)


@pytest.mark.parametrize("command", ["eval checkpoint=base", "train init=base out=new"])
@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (None, "no last checkpoint for seed 1"),
        ("seed1-at400", "seed 0 on 800, seed 1 on 400"),
        ("seed0-last", "another run or seed"),
    ],
)
def test_a_run_does_not_stand_for_seeds_that_it_lacks(dialrl, base, command, source, cause):
    (last := checkpoints.path_of(base.folder, 1, "last")).unlink()
    if source:
        shutil.copy(last.with_stem(source), last)
    status, _, err = dialrl(*command.split())
    assert (status, cause in err, Path("new").exists()) == (1, True, False), err


@pytest.mark.parametrize(
    ("tag", "finished", "chosen", "said"),
    [("at400", False, None, "has not finished"), ("best", False, "best", "best of many")],
)
def test_weights_from_along_the_way_say_so(dialrl, base, tag, finished, chosen, said):
    file = checkpoints.path_of(base.folder, 0, tag)
    assert said in dialrl("eval", f"checkpoint={file}", "dialogues=9", "out=scored").out
    training = read_run(Path("scored")).summary["training"]
    assert (training["finished"], training["chosen"]) == (finished, chosen)
    assert said not in dialrl("eval", "checkpoint=base", "dialogues=9").out


def test_init_records_and_tells_which_weights_each_seed_started_from(dialrl, base):
    digests = [entry["weights"] for entry in base.summary["per_seed"]]
    said = dialrl("train", "init=base", "seed=1", "seeds=1", "train.dialogues=0", "out=one").out
    assert "1 from 1" in said
    assert "That run has 2 seeds" in said
    summary = read_run(Path("one")).summary
    assert summary["training"]["init"] == sorted(digests)
    assert [(e["init"], e["weights"]) for e in summary["per_seed"]] == [(digests[1], digests[1])]


def test_an_edited_helper_changes_the_digest_and_blocks_a_resume(dialrl, base, edit_helper):
    edit_helper("return 2 * rate")
    with pytest.raises(UserError, match="the code of toy_helper has changed"):
        api.train({"train.dialogues": 900}, resume="base")
    assert read_run(base.folder) == base
    assert "toy_helper has changed since training" in dialrl("eval", "checkpoint=base").out


@pytest.mark.parametrize(
    "error", ["MemoryError()", "ValueError('oops')", "FileNotFoundError(2, '')"]
)
def test_a_failure_before_any_learning_leaves_no_folder(edit_helper, error):
    edit_helper(f"raise {error}")
    Path("mine").mkdir()
    Path("mine/notes.txt").touch()
    for out in (None, "mine") if "Value" in error else ("new/deep",):
        with pytest.raises(type(eval(error))):
            api.train(TOY, out=out)
    assert sorted(map(str, Path().rglob("*"))) == ["mine", "mine/notes.txt"]


def test_advice_on_a_value_that_is_not_finite_blames_only_a_large_rate():
    def config(rate):
        return {"algo": {"learning_rate": rate}, "demos": {"pretrain_learning_rate": 5.0}}

    assert "smaller algo.learning_rate" in advice(config(3.0), {}, 50)
    assert "smaller demos.pretrain_learning_rate" in advice(config(3.0), {}, 0)
    assert "smaller" not in advice(config(0.001), {}, 50)
    assert "in my_agents" in advice(config(0.001), {"my_agents": "digest"}, 50)
    assert "learning rate" not in advice({"algo": {}}, {}, 50)


def test_a_changed_task_is_not_labelled_as_its_preset(small_run):
    summary = read_run(small_run).summary
    assert summary["sim"] == summary["train_task"]["sim"] == "tcbot[max_turns=10]"
    tested = api.evaluate(checkpoint=small_run, dialogues=4, **{"sim.intent_noise": 0.5})
    assert tested["sim"] == "tcbot[intent_noise=0.5,max_turns=10]"
    assert tested["train_task"] == summary["train_task"]


def test_a_changed_benchmark_is_labelled_with_each_change():
    def label(changes):
        config = compose("train", {"sim": "env3", **changes})
        return training_of(config, Origin(), finished=True)["train_task"]["sim"]

    assert label({}) == "env3"
    assert label({"sim.habits.greeting": 0.5}) == "env3[habits.greeting=0.5]"
    assert label({"sim.masks": False, "noise": 0.3}) == "env3[masks=false,noise=0.3]"
    assert label({"train.noise_range": [0, 0.3]}) == "env3[noise=[0,0.3]]"


def records(folder):
    with Path(folder, "dialogues.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def test_each_dialogue_gets_a_record_and_a_measure_reaches_every_output(dialrl, base):
    out = dialrl("eval", "checkpoint=base", "dialogues=5000", "out=scored").out
    rows, scored = records("scored"), read_run(Path("scored"))
    assert [(r["seed"], int(r["dialogue"])) for r in rows] == [
        (seed, number) for seed in "01" for number in range(5000)
    ]
    # The policy says what it heard. A misheard blue is heard as red, which misses by 1.
    misses = {"'=red": ("0.5", "guessed too high"), "green, or so": ("0.5", "guessed too high")}
    misses["blue"] = "1.0", "guessed too low"
    for row in rows:
        expected = ("0.0", "") if row["success"] == "1" else misses[row["goal"]]
        assert (row["miss"], row["cause"]) == expected
    for name in ("success", "miss"):
        assert scored.summary[name] == pytest.approx(sum(float(r[name]) for r in rows) / len(rows))
    assert scored.summary["miss"] == pytest.approx(0.3 * 2 / 3, abs=0.02)
    assert f"miss     {scored.summary['miss']:.3f} [" in out
    assert all("miss" in row for row in (*base.metrics, *scored.metrics))
    assert base.summary["intervals"]["miss"][0] < base.summary["miss"]


def test_the_failures_shown_are_the_first_scored_ones_of_that_cause(dialrl, base):
    words = "checkpoint=base", "dialogues=40", "show_failures=6", "cause=low", "out=scored"
    out = dialrl("eval", *words).out
    failed = [row for row in records("scored") if row["cause"] == "guessed too low"]
    transcripts = [dict(each) for each in read_run(Path("scored")).summary["transcripts"]]
    assert [each["dialogue"] for each in transcripts] == [
        f"{row['dialogue']} of test seed {row['test_seed']}" for row in failed[:6]
    ]
    assert {row["test_seed"] for row in failed[:6]} == {"0", "1"}
    for each in transcripts:
        assert (each["goal"], each["belief"], each["mask"]) == ("blue", "heard 0", "forbids leave")
        assert each["values"].startswith("count: red ")
        assert "leave" not in each["values"]
        assert each["values"] in out
    assert "\x1b" not in out


def test_too_few_failures_are_mentioned(dialrl, base):
    out = dialrl("eval", "checkpoint=base", "noise=0", "dialogues=9", "show_failures=2").out
    assert "None of the dialogues failed" in out


@pytest.fixture
def function_file(monkeypatch):
    Path("my_policy.py").write_text("def choose(observation):\n    return 'red'\n")
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    sys.modules.pop("my_policy", None)


@pytest.mark.usefixtures("function_file")
def test_a_function_meets_the_same_users_and_gets_the_same_files(dialrl, base):
    words = "sim=colours", "noise=0.3", "dialogues=60", "show_failures=2"
    status, out, err = dialrl("eval", "policy=my_policy:choose", "name=Red", *words, "out=mine")
    assert status == 0, err
    api.evaluate(checkpoint=checkpoints.locate(base.folder)[0], dialogues=60, out="theirs")
    mine, summary = records("mine"), read_run(Path("mine")).summary
    assert [row["goal"] for row in mine] == [row["goal"] for row in records("theirs")]
    assert all((row["success"] == "1") == (row["goal"] == "'=red") for row in mine)
    assert (summary["algo"], summary["training"], len(summary["transcripts"])) == ("Red", None, 2)
    assert "my_policy" in summary["code"]
    assert "Of 60 replies, 0 were forbidden and 0 unreadable." in out


@pytest.mark.usefixtures("function_file")
@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("policy=my_policy:chose", "has no chose. Did you mean choose?"),
        ("policy=nowhere:choose", "no module nowhere"),
        ("policy=nowhere.py:choose", "no file nowhere.py"),
        ("policy=my_policy.py", "Write it as my_module:my_function"),
        ("algo=random name=mine", "name= labels a function"),
        ("algo=random cause=low", "Add show_failures"),
        ("algo=random cause=guessed show_failures=1", "fits 2 of this simulator's causes"),
        ("algo=random cause=rain show_failures=1", "guessed too low; guessed too high"),
    ],
)
def test_a_mistake_in_eval_is_named_and_leaves_no_folder(dialrl, words, cause):
    status, _, err = dialrl("eval", "sim=colours", *words.split(), "out=scored")
    assert (status, cause in err, Path("scored").exists()) == (1, True, False), err


def test_copies_of_one_policy_do_not_pass_for_training_seeds(base):
    with pytest.raises(UserError, match="one policy of init= as several"):
        api.train({"train.dialogues": 0}, init="base", seeds=3)


def test_a_statistic_with_a_scores_name_leaves_no_folder(monkeypatch):
    monkeypatch.setattr(loop.Trainer, "advance", lambda self, state, _: (state, {"reward": 1.0}))
    with pytest.raises(UserError, match="statistic reward has a score's name"):
        api.train(TOY, out="clash")
    assert not Path("clash").exists()
