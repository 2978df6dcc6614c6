import errno
import itertools
import os
import shutil

import pytest

from dialrl.errors import UserError
from dialrl.runs import checkpoints
from dialrl.runs.folders import locked
from dialrl.runs.listener import Stopped
from dialrl.runs.records import read_run
from dialrl.runs.train import resume, train
from tests.runs import small


@pytest.fixture
def copied_run(small_run, tmp_path):
    return shutil.copytree(small_run, tmp_path / "copy")


def after(calls):
    counter = itertools.count(1)
    return lambda: next(counter) > calls


def test_the_folder_records_each_seed_at_each_test_point(small_run):
    _, _, metrics, summary = read_run(small_run)
    assert (small_run / "metrics.csv").read_text().startswith("seed,dialogues,success,reward,turns")
    points = [(row["seed"], row["dialogues"]) for row in metrics]
    assert points == list(itertools.product((0, 1), (0, 100, 200)))
    assert summary["finished"]
    assert summary["turns"] == (metrics[2]["turns"] + metrics[5]["turns"]) / 2
    assert len(set(small.learned(small_run)[1].values())) == 6


def test_a_seed_learns_the_same_alone_as_beside_another(small_run, tmp_path):
    alone = train(small.config(tmp_path, {"seed": 1, "seeds": 1})).folder
    assert small.learned(alone) == small.learned(small_run, seed=1)


def test_how_often_one_tests_changes_nothing_that_is_learned(small_run, tmp_path):
    run = train(small.config(tmp_path, {"train.test_every": 75, "seeds": 1}))
    assert [row["dialogues"] for row in run.metrics] == [0, 75, 150, 200]
    assert checkpoints.first(run.folder).weights == checkpoints.first(small_run).weights


def test_a_range_of_error_rates_applies_to_training_only(small_run, tmp_path):
    run = train(small.config(tmp_path, {"train.noise_range": [0.5, 1], "seeds": 1}))
    assert run.metrics[0] == read_run(small_run).metrics[0]
    assert checkpoints.first(run.folder).weights != checkpoints.first(small_run).weights
    assert (run.summary["train_noise"], run.summary["test_noise"]) == ([0.5, 1], 0)


def test_init_starts_each_seed_from_its_own_earlier_weights(small_run, tmp_path):
    train(small.config(tmp_path, {"init": small_run, "seed": 5}))
    for old, new in ((0, 5), (1, 6)):
        start, last = (checkpoints.read(checkpoints.snapshots(tmp_path, new)[n]) for n in (0, -1))
        earlier = checkpoints.read(checkpoints.path_of(small_run, old, "last"))
        assert start.weights == earlier.weights != last.weights


def test_a_run_never_overwrites_another(small_run):
    with pytest.raises(UserError, match="already holds a run"):
        train(small.config(small_run))


def test_an_agent_is_refused_by_a_simulator_that_lacks_its_views(dialrl, tmp_path):
    status, _, err = dialrl("train", "algo=gpsarsa", "sim=tcbot", f"out={tmp_path / 'run'}")
    assert (status, "sorted_belief" in err, list(tmp_path.iterdir())) == (1, True, [])


def test_a_value_that_is_not_finite_stops_training_and_spares_the_checkpoint(tmp_path):
    with pytest.raises(UserError, match=r"by dialogue 50 .* smaller algo\.learning_rate than 1e"):
        train(small.config(tmp_path, {"algo.learning_rate": 1e30, "seeds": 1}))
    assert checkpoints.first(tmp_path).dialogues == 0
    assert not read_run(tmp_path).summary["finished"]


def test_a_run_that_is_stopped_at_every_chance_ends_as_an_unbroken_one(small_run, tmp_path):
    with pytest.raises(Stopped):
        train(small.config(tmp_path, {"cores": 1}), stop=after(0))
    for _ in range(4):
        with pytest.raises(Stopped):
            resume(tmp_path, stop=after(2))
    resume(tmp_path)
    assert small.learned(tmp_path) == small.learned(small_run)


@pytest.mark.slow
def test_a_run_resumes_exactly_with_its_own_demonstrations_wherever_they_lie(dialrl, tmp_path):
    first, moved, other = (tmp_path / f"{name}.jsonl" for name in ("first", "moved", "other"))
    teacher = "algo=random", "sim=tcbot", "sim.max_turns=10", "dialogues=12"
    assert dialrl("collect", *teacher, f"out={first}").status == 0
    other.write_text("".join(reversed(first.read_text().splitlines(keepends=True))))
    demos = {"demos": "file", "demos.path": first, "demos.pretrain_epochs": 2, "seeds": 1}
    whole = train(small.config(tmp_path / "whole", demos))
    with pytest.raises(Stopped):
        train(small.config(tmp_path / "broken", demos), stop=after(2))
    first.rename(moved)
    command = "train", f"resume={tmp_path / 'broken'}"
    assert "demos.path" in dialrl(*command).err
    assert "demonstrations have changed" in dialrl(*command, f"demos.path={other}").err
    assert dialrl(*command, f"demos.path={moved}").status == 0
    broken = read_run(tmp_path / "broken")
    assert small.learned(broken.folder) == small.learned(whole.folder)
    assert broken.summary["demos"] == whole.summary["demos"]


def test_an_extended_run_ends_as_one_that_was_long_from_the_start(dialrl, small_run, tmp_path):
    train(small.config(tmp_path / "old", {"train.dialogues": 100}))
    moved = (tmp_path / "old").rename(tmp_path / "new")
    assert dialrl("train", f"resume={moved}", "train.dialogues=200", "algo=a2c_er").status == 0
    assert (moved / "metrics.csv").read_text() == (small_run / "metrics.csv").read_text()
    assert checkpoints.first(moved).weights == checkpoints.first(small_run).weights
    assert "train.dialogues=200" in read_run(moved).summary["commands"][-1]


def test_a_run_extended_with_only_some_seeds_finished_is_scored_at_its_end(small_run, tmp_path):
    config = small.config(tmp_path, {"train.dialogues": 50, "cores": 1})
    with pytest.raises(Stopped):
        train(config, stop=(tmp_path / "resume/seed0.msgpack").exists)
    run = resume(tmp_path, config | {"train": config["train"] | {"dialogues": 200}})
    assert [row["dialogues"] for row in run.metrics] == [0, 50, 100, 200, 0, 100, 200]
    assert run.summary["dialogues"] == 200
    assert run.summary["per_seed"] == read_run(small_run).summary["per_seed"]


@pytest.mark.parametrize("writes", [1, 5, 9, 13])
def test_a_full_disk_gives_a_plain_error_and_loses_nothing(
    dialrl, small_run, tmp_path, monkeypatch, writes
):
    is_full, real = after(writes), os.fsync

    def fsync(descriptor):
        if is_full():
            os.ftruncate(descriptor, 10)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        real(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        words = small.words({"train.save_every": 0, "cores": 1})
        status, _, err = dialrl("train", *words, f"out={tmp_path}")
    assert (status, len(err.splitlines())) == (1, 1)
    assert "no space left" in err
    assert all(checkpoints.read(path) for path in tmp_path.glob("checkpoints/*"))
    resume(tmp_path)
    assert small.learned(tmp_path) == small.learned(small_run)


def replace_in(path, old, new):
    path.write_bytes(path.read_bytes().replace(old, new))


@pytest.mark.parametrize(
    ("spoil", "typed", "cause"),
    [
        (lambda run: None, "noise=0.2", "the run has noise=0.0"),
        (lambda run: None, "algo=dqn", "the run has algo=a2c_er"),
        (lambda run: None, "train.dialogues=100", "below the 200"),
        (lambda run: replace_in(run / "config.yaml", b"seeds: 2", b"seeds: 3"), "", "seeds is 3"),
        (lambda run: os.truncate(run / "resume/seed1.msgpack", 900), "", "seed1.msgpack is cut"),
        (lambda run: os.truncate(run / "resume/setup.msgpack", 900), "", "setup.msgpack is cut"),
        (lambda run: shutil.rmtree(run / "resume"), "", "has no resume/"),
        (
            lambda run: shutil.copy(run / "resume/seed0.msgpack", run / "resume/seed1.msgpack"),
            "",
            "another run or seed",
        ),
    ],
)
def test_resuming_is_refused_with_the_cause(dialrl, small_run, copied_run, spoil, typed, cause):
    spoil(copied_run)
    status, _, err = dialrl("train", f"resume={copied_run}", *typed.split())
    assert (status, cause in err) == (1, True), err
    assert small.learned(copied_run) == small.learned(small_run)


def test_two_processes_cannot_write_one_run(copied_run):
    with locked(copied_run):
        other = small.spawn("train", f"resume={copied_run}")
        assert "Another process is writing" in other.communicate()[0]


def test_tensorboard_gets_each_point_once_across_a_resume(tmp_path):
    with pytest.raises(Stopped):
        train(small.config(tmp_path, {"tensorboard": True, "seeds": 1}), stop=after(3))
    resume(tmp_path)
    events = b"".join(path.read_bytes() for path in tmp_path.glob("tensorboard/seed0/events*"))
    assert events.count(b"test/success") == 3
