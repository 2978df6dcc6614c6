import numpy as np
import pytest
from scipy import stats

from dialrl.analysis import baselines, bootstrap
from dialrl.analysis.comparisons import compare, statements
from dialrl.analysis.naming import group
from dialrl.analysis.report import report
from dialrl.analysis.results import cut_short, read_runs
from dialrl.errors import UserError
from scripts.check_coverage import coverage
from tests.analysis.made_up import TEST_DIALOGUES, write_eval, write_run
from tests.analysis.test_report import results_in, table_in

TASK = "restaurants, pydial"
LUCK = [0.50, 0.60, 0.70, 0.55, 0.65]  # of each seed's test users
GAINS = [0.10, 0.11, 0.09, 0.12, 0.08]


def compared(folder):
    rows = compare(results_in(folder), ["tracer"])
    return {(row.task, row.measure, row.statistic): row for row in rows}


def write_pair(folder, first_seed=0, seeds=5, **task):
    theirs = {seed: [0.0, 0.2, LUCK[seed]] for seed in range(seeds)}
    ours = {first_seed + seed: [0.0, 0.6, LUCK[seed] + GAINS[seed]] for seed in range(seeds)}
    write_run(folder / "theirs", theirs, **task)
    write_run(folder / "ours", ours, algo="ppo", **task)


def test_shared_seeds_are_paired_and_corrected_for_the_four_measures(tmp_path, dialrl):
    write_pair(tmp_path)

    printed = dialrl("report", tmp_path, "baseline=tracer").out

    rows = {row["measure"]: row for row in table_in(tmp_path, "comparisons.csv")}
    assert list(rows) == ["success", "reward", "success_auc", "reward_auc"]
    low, high = stats.ttest_1samp(GAINS, 0).confidence_interval(1 - 0.05 / 4)
    found = [float(rows["success"][key]) for key in ("difference", "low", "high")]
    assert found == pytest.approx([0.1, low, high], abs=0.002)
    assert float(rows["success_auc"]["difference"]) == pytest.approx(0.4 / 2 + 0.1 / 4)
    assert (rows["success"]["paired"], rows["success"]["significant"]) == ("True", "True")
    assert (
        "ppo against tracer on restaurants, pydial: at the end, success is significantly higher"
        in printed
    )
    assert "Too few" not in printed


def test_the_same_scores_on_other_seeds_are_not_paired_and_show_no_difference(tmp_path):
    write_pair(tmp_path, first_seed=10)

    row = compared(tmp_path)[TASK, "success", "mean"]

    welch = stats.ttest_ind(np.add(LUCK, GAINS), LUCK, equal_var=False)
    assert (row.paired, row.significant) == (False, False)
    assert (row.low, row.high) == pytest.approx(welch.confidence_interval(1 - 0.05 / 4), abs=0.01)


def test_too_few_seeds_are_said_to_be_and_earn_no_star(tmp_path):
    write_pair(tmp_path, seeds=4)

    written = report(tmp_path, baseline="tracer")

    assert "Too few seeds" in written.statements[0]
    assert "^{*}" not in (tmp_path / "report" / "tasks_success.tex").read_text(encoding="utf-8")


def test_equal_scores_in_every_seed_leave_an_interval_around_zero(tmp_path):
    for algo in ("tracer", "ppo"):
        write_run(tmp_path / algo, {seed: [0.0, 1.0] for seed in range(5)}, algo=algo)

    row = compared(tmp_path)[TASK, "success", "mean"]

    assert row.low < 0 < row.high < 0.01


def test_runs_of_unequal_length_say_so_and_share_an_area(tmp_path):
    write_run(tmp_path / "a", {0: [0.0, 0.2, 1.0], 1: [0.0, 0.2, 0.9]})
    write_run(tmp_path / "b", {0: [0.0, 0.6], 1: [0.0, 0.6]}, algo="ppo")

    rows = compared(tmp_path)

    assert rows[TASK, "success_auc", "mean"].difference == pytest.approx(0.2)
    assert "after 200 training dialogues against 400" in statements(list(rows.values()))[0]


def test_several_tasks_give_the_mean_the_iqm_and_the_probability_of_improvement(tmp_path):
    write_pair(tmp_path / "1", sim="env1")
    write_pair(tmp_path / "2", sim="env2")

    rows = compared(tmp_path)

    ours, theirs = np.add(LUCK, GAINS), np.array(LUCK)
    chance = stats.mannwhitneyu(ours, theirs).statistic / 25
    iqm = stats.trim_mean(np.tile(ours, 4), 0.25) - stats.trim_mean(np.tile(theirs, 4), 0.25)
    names = ("mean", "iqm", "probability_of_improvement")
    found = [rows["2 tasks", "success", name] for name in names]
    assert [row.difference for row in found] == pytest.approx([0.1, iqm, chance])
    assert (found[0].corrected_for, rows["restaurants, env1", "success", "mean"].corrected_for) == (
        12,
        8,
    )


def test_a_task_weighs_the_same_in_the_iqm_however_many_seeds_it_has():
    ours = [np.zeros(9), np.ones(1)]

    assert bootstrap.iqm_difference(ours, [np.zeros(1)] * 2) == pytest.approx(0.5)


def test_two_single_tests_are_paired_by_dialogue_where_their_records_allow(tmp_path):
    won = np.arange(TEST_DIALOGUES)
    for algo, count in (("tracer", 250), ("ppo", 265)):
        write_eval(tmp_path / algo, {(0, 0): count / TEST_DIALOGUES}, algo=algo)
    apart = compared(tmp_path)[TASK, "success", "mean"]
    for algo, count in (("tracer", 250), ("ppo", 265)):
        lines = (f"{int(each)},{20 * each - 8}\n" for each in won < count)
        (tmp_path / algo / "dialogues.csv").write_text("success,reward\n" + "".join(lines))

    paired = compared(tmp_path)[TASK, "success", "mean"]

    assert (apart.paired, apart.significant) == (False, False)
    assert (paired.paired, paired.significant, paired.enough_seeds) == (True, True, False)
    assert paired.difference == pytest.approx(0.03)


@pytest.mark.parametrize("seeds", [3, 10])
@pytest.mark.parametrize("case", ["mean, paired", "mean, unpaired"])
def test_the_interval_holds_the_true_difference_in_about_95_studies_of_100(case, seeds):
    assert 0.91 <= coverage(case, seeds, studies=200) <= 0.995


def test_the_shipped_baselines_hold_five_seeds_of_each_method_on_eighteen_tasks():
    assert len(baselines.names()) == 7
    for name in baselines.names():
        runs = baselines.runs_of(name)
        assert [len(run.metrics) for run in runs] == [5 * 5] * 18


@pytest.mark.slow
def test_a_shipped_baseline_is_what_the_benchmark_scores_today(tmp_path, dialrl, real_data):
    dialrl("train", "algo=handcrafted", "sim=env3", "seeds=5", f"out={tmp_path / 'run'}")

    written = report(tmp_path, baseline=["handcrafted (shipped)", "slotq"])

    assert read_runs([tmp_path])[0][0].summary["sim"] == "env3"
    rows = {(row["baseline"], row["measure"]): row for row in written.comparisons}
    same = rows["handcrafted (shipped)", "reward"]
    assert (same["paired"], same["difference"]) == (True, pytest.approx(0, abs=0.1))
    assert rows["slotq (shipped)", "reward"]["high"] < 0


def test_stars_are_against_the_first_baseline_named(tmp_path):
    for algo, success in (("a", 0.2), ("b", 0.8), ("c", 0.5)):
        write_eval(tmp_path / algo, {(seed, seed): success for seed in range(5)}, algo=algo)

    report(tmp_path, baseline=["b", "a"])

    table = (tmp_path / "report" / "tasks_success.md").read_text(encoding="utf-8")
    assert "significantly from b;" in table


def test_a_difference_in_success_lies_between_minus_one_and_one(tmp_path):
    write_eval(tmp_path / "a", {(0, 0): 0.1, (1, 1): 0.9}, algo="a")
    write_eval(tmp_path / "b", {(0, 0): 0.9, (1, 1): 0.2}, algo="b")

    row = compare(results_in(tmp_path), ["b"])[0]

    assert (row.measure, row.low, row.high) == ("success", -1, 1)


def test_a_fixed_policy_needs_no_training_to_reach_a_level(tmp_path):
    write_run(tmp_path / "a", {0: [1.0, 1.0]}, algo="handcrafted")

    assert results_in(tmp_path)[0].reaches(0.9) is None


def test_until_pools_a_short_run_with_the_start_of_a_long_one(tmp_path):
    write_run(tmp_path / "long", {0: [0.0, 0.2, 0.4, 0.9], 1: [0.0, 0.2, 0.6, 0.9]})
    write_run(tmp_path / "short", {2: [0.0, 0.2, 0.8]})
    write_run(tmp_path / "stopped", {3: [0.0, 0.2, 0.2, 0.9]}, finished=False)

    (result,) = group([cut_short(run, 500) for run in read_runs([tmp_path])[0]])

    assert (result.last, result.finished) == (400, True)
    assert result.scores("success", 400) == [0.4, 0.6, 0.8, 0.2]


def test_a_policy_that_only_imitated_is_a_level_in_the_area_under_the_curve(tmp_path):
    write_run(tmp_path / "imitated", {seed: [0.5] for seed in range(2)})
    write_run(tmp_path / "tuned", {seed: [0.5, 0.3, 0.9] for seed in range(2)}, algo="ppo")
    assert compared(tmp_path)[TASK, "success_auc", "mean"].difference == pytest.approx(0)
    assert compared(tmp_path)[TASK, "success", "mean"].difference == pytest.approx(0.4)


def test_until_refuses_a_test_of_later_weights(tmp_path):
    write_eval(tmp_path / "late", {(0, 0): 0.9})
    with pytest.raises(UserError, match="only after more than until=200"):
        report(tmp_path, until=200)
