import csv

import pytest
from matplotlib.text import Text

from dialrl.analysis import plots
from dialrl.analysis.figures import figure_files, house_style
from dialrl.analysis.results import group
from dialrl.runs.records import find_runs, read_run
from tests.analysis.made_up import AWKWARD_NAMES, write_run


def results_in(folder):
    return group([read_run(run) for run in find_runs(folder)])


def table_in(folder):
    with (folder / "report" / "table.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_seeds_of_separate_runs_are_pooled_into_one_row(tmp_path, dialrl):
    write_run(tmp_path / "a", {0: [0.1, 0.7, 0.5], 1: [0.1, 0.5, 0.6]})
    write_run(tmp_path / "b", {2: [0.1, 0.6, 0.7]})

    printed = dialrl("report", str(tmp_path), "level=0.6").out

    (row,) = table_in(tmp_path)
    half_width = 4.303 * 0.1 / 3**0.5  # Student's t with two degrees of freedom
    assert float(row["success"]) == pytest.approx(0.6)
    assert float(row["success_low"]) == pytest.approx(0.6 - half_width, abs=1e-4)
    assert (row["seeds"], row["worst_seed_success"], row["dialogues_to_level"]) == (
        "3",
        "0.5",
        "200",
    )
    assert "[0.352, 0.848]" in printed
    assert (tmp_path / "report" / "success.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "report" / "success.pdf").read_bytes().startswith(b"%PDF")


def test_results_are_named_by_the_keys_that_differ_and_do_not_follow_from_the_algorithm(tmp_path):
    write_run(tmp_path / "a", {0: [0.5]}, settings={"rate": 0.1, "hidden": [9]})
    write_run(tmp_path / "b", {0: [0.5]}, settings={"rate": 0.2, "hidden": [9]})
    write_run(tmp_path / "c", {0: [0.5]}, algo="dqn", settings={"rate": 0.3, "double": True})

    names = [result.method for result in results_in(tmp_path)]

    assert names == ["tracer, algo.rate=0.1", "tracer, algo.rate=0.2", "dqn"]


def test_algorithms_that_met_different_conditions_say_so(tmp_path):
    write_run(tmp_path / "a", {0: [0.5]}, sim_keys={"masks": True, "max_turns": 20})
    write_run(tmp_path / "b", {0: [0.5]}, algo="dqn", sim_keys={"masks": False, "max_turns": 20})

    names = [result.method for result in results_in(tmp_path)]

    assert names == ["tracer, sim.masks=True", "dqn, sim.masks=False"]


@pytest.mark.parametrize(
    ("change", "mark"),
    [
        ({"domain": {"name": "restaurants", "hash": "bbbb"}}, "domain.hash=bbbb"),
        ({"domain": {"name": "hotels", "hash": "bbbb"}}, "hotels"),
        ({"versions": {"simulator": "2"}}, "sim.version=2"),
    ],
)
def test_other_domains_and_simulator_versions_are_never_averaged(tmp_path, change, mark):
    write_run(tmp_path / "a", {0: [0.0, 0.2]})
    write_run(tmp_path / "b", {1: [0.0, 0.8]}, **change)

    results = results_in(tmp_path)

    assert {result.task: result.final("success").mean for result in results}[mark] == 0.8
    assert len(plots.curve_panels(results)) == 2


def test_a_seed_that_was_run_twice_counts_once(tmp_path):
    write_run(tmp_path / "a", {0: [0.2], 1: [0.8]})
    write_run(tmp_path / "b", {0: [0.2]})

    (result,) = results_in(tmp_path)

    assert result.scores("success", 0) == [0.2, 0.8]


def test_a_lone_seed_has_the_interval_over_its_dialogues(tmp_path):
    write_run(tmp_path / "a", {0: [0.5]}, intervals={"over": "dialogues", "success": [0.4, 0.6]})

    assert results_in(tmp_path)[0].final("success") == (0.5, 0.4, 0.6)


def test_unfinished_and_damaged_runs_are_marked_and_the_rest_reported(tmp_path, dialrl):
    write_run(tmp_path / "halfway", {0: [0.3, 0.9], 1: [0.3]}, finished=False)
    write_run(tmp_path / "untested", {0: []}, algo="dqn", finished=False)
    write_run(tmp_path / "damaged", {0: [0.5]})
    (tmp_path / "damaged" / "summary.json").write_text("{")

    printed = dialrl("report", str(tmp_path)).out

    markdown = (tmp_path / "report" / "table.md").read_text(encoding="utf-8")
    assert "| tracer (unfinished) | 1 of 2 | 200 | 0.900 |" in markdown
    assert "| dqn (unfinished) | 0 of 1 |" in markdown
    assert "Left out" in printed
    assert str(tmp_path / "damaged") in printed


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("summary.json", '"format": 1', '"format": 99', "later release"),
        ("summary.json", '"format"', '"loss"', "not a summary that dialrl wrote"),
        ("summary.json", '"versions"', '"v"', "has no versions"),
        ("metrics.csv", "0,200,0.5,2.0,8.0\n", "0,200,0.5", "lacks the run's last test"),
        ("metrics.csv", "0.5", "nan", "no number for success"),
    ],
)
def test_a_spoilt_result_is_refused_with_the_cause(tmp_path, dialrl, name, old, new, cause):
    write_run(tmp_path / "a", {0: [0.1, 0.5]})
    path = tmp_path / "a" / name
    path.write_text(path.read_text().replace(old, new))

    status, _, err = dialrl("report", tmp_path)

    assert (status, cause in err) == (1, True), err


def test_a_name_cannot_steer_the_terminal_or_quietly_lose_letters(tmp_path, dialrl):
    write_run(tmp_path / "a", {0: [0.1, 0.5]}, algo="\x1b[2Jx\U00013000")

    _, out, err = dialrl("report", tmp_path)

    assert ("?[2Jx" in out, "in no font" in out, err) == (True, True, "")
    assert str(tmp_path) not in (tmp_path / "report" / "report.html").read_text(encoding="utf-8")


def test_success_is_drawn_against_the_error_rate_for_each_method(tmp_path):
    for algo, noise, success in [("tracer", 0.3, 0.7), ("tracer", 0.0, 0.9), ("random", 0.0, 0.4)]:
        write_run(tmp_path / f"{algo}{noise}", {0: [success]}, algo=algo, noise=noise)
    results = results_in(tmp_path)

    panels, styles = plots.noise_panels(results), plots.line_styles(results)
    (axes,) = plots.against_noise(panels, styles, "success", "").axes

    lines = [line.get_xydata().tolist() for line in axes.lines]
    assert lines == [[[0.0, 0.4]], [[0.0, 0.9], [0.3, 0.7]]]


def test_names_stay_text_in_tables_and_plots(tmp_path, dialrl):
    for at, name in enumerate(AWKWARD_NAMES):
        write_run(tmp_path / str(at), {0: [0.1, 0.2]}, algo=name)

    assert dialrl("report", str(tmp_path)).status == 0

    assert [row["method"] for row in table_in(tmp_path)] == [
        AWKWARD_NAMES[0],
        "'=1+1",
        AWKWARD_NAMES[2],
    ]
    latex = (tmp_path / "report" / "table.tex").read_text(encoding="utf-8")
    assert r"\_a\_b \& 100\% \$\textbackslash{}frac\$ \#\{x\}\textasciitilde{}" in latex
    assert r"\textless{}img" in latex
    assert r"| \<img" in (tmp_path / "report" / "table.md").read_text(encoding="utf-8")
    results = results_in(tmp_path)
    with house_style():
        panels, styles = plots.curve_panels(results), plots.line_styles(results)
        figure = plots.learning_curves(panels, styles, "success", "")
        figure_files("drawn", figure)  # as a formula, the last name would not parse
    assert {text.get_text() for text in figure.findobj(Text)} >= set(AWKWARD_NAMES)


def test_a_folder_without_runs_is_refused(tmp_path, dialrl):
    ran = dialrl("report", str(tmp_path))

    assert ran.status != 0
    assert "holds no runs" in ran.err
    assert not list(tmp_path.iterdir())
