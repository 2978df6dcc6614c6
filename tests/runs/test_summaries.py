import numpy as np
import pytest

from dialrl.runs.intervals import interval
from dialrl.runs.records import MetricsFile, read_metrics
from dialrl.runs.summaries import identity, scores_of


def row(seed, success, reward, dialogues=10, **others):
    scores = {"success": success, "reward": reward, "turns": 5.0}
    return {"seed": seed, "dialogues": dialogues, **scores, **others}


def intervals(rows, train_seeds):
    identities = [identity(r["seed"], s, r["seed"]) for r, s in zip(rows, train_seeds, strict=True)]
    return scores_of(rows, identities, [], 100)["intervals"]


def test_several_seeds_give_students_interval():
    found = intervals([row(0, 0.8, 9.0), row(1, 0.9, 10.0), row(2, 1.0, 11.0)], [0, 1, 2])
    half = 4.3027 / 3**0.5  # the table's t for two degrees of freedom; the deviation is 1
    assert found["over"] == "seeds"
    assert found["reward"] == pytest.approx([10 - half, 10 + half], abs=1e-3)
    assert found["success"][1] == 1.0


def test_one_seed_gives_intervals_over_its_dialogues():
    found = intervals([row(0, 1.0, 9.0, reward_sd=5.0, turns_sd=0.0)], [0])
    assert found["over"] == "dialogues"
    assert found["reward"] == pytest.approx([9 - 0.98, 9 + 0.98], abs=1e-3)
    assert found["success"] == pytest.approx([100 / (100 + 1.96**2), 1.0], abs=1e-4)


@pytest.mark.parametrize("train_seed", [None, 3])
def test_tests_of_one_policy_do_not_pass_for_training_seeds(train_seed):
    assert intervals([row(0, 0.8, 9.0), row(1, 0.9, 10.0)], [train_seed] * 2)["over"] == "tests"


def test_seeds_that_agree_by_luck_get_the_interval_of_all_their_dialogues():
    rows = [row(seed, 1.0, 14.0, reward_sd=2.0) for seed in (0, 1)]
    assert interval("success", rows, 20) == pytest.approx((40 / (40 + 1.96**2), 1.0), abs=1e-4)
    half = 2.0227 * 2 / 39**0.5  # the table's t for 39 degrees of freedom
    assert interval("reward", rows, 20) == pytest.approx((14 - half, 14 + half), abs=1e-3)


@pytest.mark.parametrize("seeds", [1, 2, 10])
@pytest.mark.parametrize("dialogues", [1, 20, 10**7])
@pytest.mark.parametrize(("name", "value"), [("success", 0), ("success", 1), ("reward", 0)])
def test_no_interval_has_zero_width(seeds, dialogues, name, value):
    low, high = interval(name, [{name: value, f"{name}_sd": 0.0}] * seeds, dialogues)
    assert low <= value <= high
    assert low < high


@pytest.mark.parametrize("seeds", [1, 3])
def test_intervals_cover_the_true_mean_as_often_as_they_claim(seeds):
    rewards = np.random.default_rng(0).normal(10, 5, (1000, seeds, 8))
    tests = [[{"reward": r.mean(), "reward_sd": r.std()} for r in rows] for rows in rewards]
    covered = [low <= 10 <= high for low, high in (interval("reward", t, 8) for t in tests)]
    assert 0.93 <= np.mean(covered) < 0.995


def test_rows_keep_their_values_when_a_column_appears_and_a_cut_line_is_left_out(tmp_path):
    rows = [row(0, 0.1, 1.0, dialogues=0), row(0, 0.2, 2.0, loss=3.0), row(1, 0.3, 4.0)]
    metrics = MetricsFile(tmp_path, [])
    for each in rows:
        metrics.add(each)
    with (tmp_path / "metrics.csv").open("a") as file:
        file.write("1,20,0.")
    assert read_metrics(tmp_path) == rows


def test_an_interval_holds_no_negative_turns():
    assert interval("turns", [{"turns": 4.0}, {"turns": 9.0}], 100)[0] == 0
