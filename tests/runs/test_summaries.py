import pytest

from dialrl.runs.records import MetricsFile, read_metrics
from dialrl.runs.summaries import scores_of


def row(seed, success, reward, dialogues=10, **others):
    scores = {"success": success, "reward": reward, "turns": 5.0}
    return {"seed": seed, "dialogues": dialogues, **scores, **others}


def test_several_seeds_give_students_interval():
    summary = scores_of([row(0, 0.8, 9.0), row(1, 0.9, 10.0), row(2, 1.0, 11.0)], 100)
    half = 4.3027 / 3**0.5  # the table's t for two degrees of freedom; the deviation is 1
    assert summary["intervals"]["over"] == "seeds"
    assert summary["intervals"]["reward"] == pytest.approx([10 - half, 10 + half], abs=1e-3)
    assert summary["intervals"]["success"][1] == 1.0


def test_one_seed_gives_intervals_over_its_dialogues():
    intervals = scores_of([row(0, 1.0, 9.0, reward_sd=5.0, turns_sd=0.0)], 100)["intervals"]
    assert intervals["over"] == "dialogues"
    assert intervals["reward"] == pytest.approx([9 - 0.98, 9 + 0.98], abs=1e-3)
    assert intervals["success"] == pytest.approx([100 / (100 + 1.96**2), 1.0], abs=1e-4)


def test_rows_keep_their_values_when_a_column_appears_and_a_cut_line_is_left_out(tmp_path):
    rows = [row(0, 0.1, 1.0, dialogues=0), row(0, 0.2, 2.0, loss=3.0), row(1, 0.3, 4.0)]
    metrics = MetricsFile(tmp_path, [])
    for each in rows:
        metrics.add(each)
    with (tmp_path / "metrics.csv").open("a") as file:
        file.write("1,20,0.")
    assert read_metrics(tmp_path) == rows
