import csv
import json
import shutil
import subprocess
from functools import partial

import pytest
from matplotlib.text import Text

from dialrl.analysis import plots
from dialrl.analysis.figures import figure_files, house_style, line_styles
from dialrl.analysis.naming import group
from dialrl.analysis.options import Options
from dialrl.analysis.report import open_runs, report
from dialrl.analysis.results import read_runs
from tests.analysis.made_up import AWKWARD_NAMES, write_eval, write_run


def results_in(folder):
    runs, damaged = read_runs([folder])
    assert not damaged
    return group(runs)


def table_in(folder, name="table.csv"):
    with (folder / "report" / name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def drawn(folder, draw=plots.learning_curves, panels=plots.curve_panels, **options):
    results, options = results_in(folder), Options(**options)
    styles = plots.styles_of(results, {each.method: each.method for each in results}, options)
    return draw(panels(results), styles, "success", options)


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


def test_a_method_has_one_name_on_every_task(tmp_path):
    write_run(tmp_path / "a", {0: [0.5]}, settings={"rate": 0.1})
    write_run(tmp_path / "b", {0: [0.5]}, settings={"rate": 0.2})
    write_run(tmp_path / "c", {0: [0.5]}, settings={"rate": 0.1}, sim="env3")

    assert [(each.method, each.task) for each in results_in(tmp_path)] == [
        ("tracer, algo.rate=0.1", "restaurants, env3"),
        ("tracer, algo.rate=0.1", "restaurants, pydial"),
        ("tracer, algo.rate=0.2", "restaurants, pydial"),
    ]


def test_a_changed_task_is_another_task_and_never_passes_for_its_preset(tmp_path):
    write_run(tmp_path / "a", {0: [0.5]}, sim="env3", sim_keys={"masks": True})
    changed = {"sim_keys": {"masks": False}, "changed": ["sim.masks"]}
    write_run(tmp_path / "b", {0: [0.5]}, algo="dqn", sim="env3", **changed)

    assert [(each.method, each.task) for each in results_in(tmp_path)] == [
        ("dqn", "restaurants, env3, sim.masks=false"),
        ("tracer", "restaurants, env3, sim.masks=true"),
    ]
    assert results_in(tmp_path / "b")[0].task == "restaurants, env3, sim.masks=false"


def test_a_key_that_an_earlier_release_lacked_parts_tasks_only_if_it_was_changed(tmp_path):
    write_run(tmp_path / "old", {0: [0.5]}, algo="dqn")
    write_run(tmp_path / "new", {0: [0.5]}, sim_keys={"patience": 4})
    write_run(tmp_path / "rude", {0: [0.5]}, sim_keys={"patience": 1}, changed=["sim.patience"])

    tasks = {each.runs[0].folder.name: each.task for each in results_in(tmp_path)}

    assert tasks["old"] == tasks["new"] != tasks["rude"]


@pytest.mark.parametrize(
    ("change", "mark"),
    [
        ({"domain": {"name": "restaurants", "hash": "bbbb"}}, "domain.hash=bbbb"),
        ({"domain": {"name": "hotels", "hash": "bbbb"}}, "hotels"),
        ({"version": "2"}, "sim.version=2"),
        ({"simulator_code": {"quiz": "bbbb"}}, "sim.code.quiz=bbbb"),
        ({"code": {"mine": "bbbb"}}, "code.mine=bbbb"),
        ({"source": "edited"}, "dialrl=edited"),
        ({"init": ["bbbb"]}, "init=bbbb"),
    ],
)
def test_runs_of_other_data_code_or_starting_weights_are_never_pooled(tmp_path, change, mark):
    write_run(tmp_path / "a", {0: [0.0, 0.2]})
    write_run(tmp_path / "b", {1: [0.0, 0.8]}, origin=change)

    marked = {
        result.final("success").mean: mark in f"{result.method} {result.task}"
        for result in results_in(tmp_path)
    }

    assert marked == {0.2: False, 0.8: True}


def test_one_seed_with_two_outcomes_is_two_results(tmp_path):
    write_run(tmp_path / "a", {0: [0.2]})
    write_run(tmp_path / "b", {0: [0.3]})
    write_eval(tmp_path / "c", {(0, 0): 0.5}, algo="dqn", weights="first")
    write_eval(tmp_path / "d", {(0, 1): 0.5}, algo="dqn", weights="second")

    names = [result.method for result in results_in(tmp_path)]

    assert names == ["tracer, run=a", "tracer, run=b", "dqn, run=c", "dqn, run=d"]


def test_tests_of_one_policy_all_count_and_do_not_pass_for_training_seeds(tmp_path, dialrl):
    for test, success in enumerate((0.90, 0.91, 0.95, 0.96)):
        write_eval(tmp_path / str(test), {(7, test): success})

    printed = dialrl("report", tmp_path).out

    (row,) = table_in(tmp_path)
    assert (row["seeds"], row["tests"], row["interval_over"]) == ("1", "4", "tests")
    assert (row["success"], row["dialogues_to_level"]) == ("0.93", "")
    assert "4 tests" in printed


def test_repeated_tests_of_a_training_seed_weigh_as_one_seed(tmp_path):
    write_eval(tmp_path / "a", {(0, 0): 0.2, (1, 1): 0.9})
    write_eval(tmp_path / "b", {(0, 2): 0.4})

    (result,) = results_in(tmp_path)

    assert result.scores("success", 400) == pytest.approx([0.3, 0.9])


def test_a_run_and_a_test_of_it_are_told_apart_in_one_word(tmp_path):
    write_run(tmp_path / "a", {0: [0.1, 0.2, 0.8]})
    write_eval(tmp_path / "b", {(0, 0): 0.7})

    assert [result.method for result in results_in(tmp_path)] == ["tracer", "tracer (eval)"]


def test_training_on_one_task_and_testing_on_another_is_said_and_makes_a_matrix(tmp_path):
    scores = {("env3", "env3"): 0.9, ("env3", "env4"): 0.1, ("env4", "env3"): 0.6}
    for (trained, tested), success in (scores | {("env4", "env4"): 0.7}).items():
        tests = {(0, 0): success}
        write_eval(tmp_path / (trained + tested), tests, sim=tested, trained={"sim": trained})

    report(tmp_path)

    lines = (tmp_path / "report" / "matrix_success.md").read_text(encoding="utf-8").splitlines()
    assert lines[0].startswith("| Policy, tested on | restaurants, env3 | restaurants, env4 |")
    assert lines[2].startswith("| tracer, trained on env3 | **0.900 ± 0.029†** | 0.100 ±")
    assert "| **0.700 ±" in lines[3]
    assert results_in(tmp_path / "env3env4")[0].method == "tracer, trained on env3"


def test_seeds_that_agree_exactly_still_give_an_interval(tmp_path):
    write_run(tmp_path / "a", {0: [1.0], 1: [1.0]})

    _, low, high = results_in(tmp_path)[0].final("success")

    assert (low, high) == (pytest.approx(1000 / (1000 + 1.96**2), abs=1e-5), 1.0)


def test_a_seed_that_was_run_twice_counts_once(tmp_path):
    write_run(tmp_path / "a", {0: [0.2], 1: [0.8]})
    write_run(tmp_path / "b", {0: [0.2]})

    (result,) = results_in(tmp_path)

    assert result.scores("success", 0) == [0.2, 0.8]


def test_a_lone_seed_has_the_interval_over_its_dialogues(tmp_path):
    write_run(tmp_path / "a", {0: [0.5]})

    half = 1.96 * 4 / 500**0.5
    assert results_in(tmp_path)[0].final("reward") == pytest.approx((2, 2 - half, 2 + half), 1e-4)


def test_unfinished_and_damaged_runs_are_marked_and_the_rest_reported(tmp_path, dialrl):
    write_run(tmp_path / "halfway", {0: [0.3, 0.9], 1: [0.3]}, finished=False)
    write_run(tmp_path / "untested", {0: []}, algo="dqn", finished=False)
    write_run(tmp_path / "damaged", {0: [0.5]})
    (tmp_path / "damaged" / "summary.json").write_text("{")

    printed = dialrl("report", str(tmp_path)).out

    markdown = (tmp_path / "report" / "table.md").read_text(encoding="utf-8")
    assert "| tracer (unfinished) | 1 of 2 | 200 | 0.900 [" in markdown
    assert "| dqn (unfinished) | 0 of 1 |" in markdown
    assert "Left out" in printed
    assert str(tmp_path / "damaged") in printed


def test_a_spoilt_result_alone_is_refused_with_the_cause(tmp_path, dialrl):
    write_run(tmp_path / "a", {0: [0.1, 0.5]})
    path = tmp_path / "a" / "metrics.csv"
    path.write_text(path.read_text().replace("0.5", "86.7"))

    status, _, err = dialrl("report", tmp_path)

    assert (status, "86.7 is not between 0 and 1" in err) == (1, True), err


def test_a_name_cannot_steer_the_terminal_or_quietly_lose_letters(tmp_path, dialrl):
    write_run(tmp_path / "a", {0: [0.1, 0.5]}, algo="\x1b[2Jx\U00013000")

    _, out, err = dialrl("report", tmp_path)

    assert ("\x1b" in out, "in no font" in out, err) == (False, True, "")
    assert str(tmp_path) not in (tmp_path / "report" / "report.html").read_text(encoding="utf-8")


def test_success_is_drawn_against_the_error_rate_for_each_method(tmp_path):
    for algo, noise, success in [("tracer", 0.3, 0.7), ("tracer", 0.0, 0.9), ("random", 0.0, 0.4)]:
        write_run(tmp_path / f"{algo}{noise}", {0: [success]}, algo=algo, noise=noise)

    (axes,) = drawn(tmp_path, plots.against_noise, plots.noise_panels).axes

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
    with house_style():
        figure = drawn(tmp_path)
        figure_files("drawn", figure)  # as a formula, the last name would not parse
    assert {text.get_text() for text in figure.findobj(Text)} >= set(AWKWARD_NAMES)


def test_a_folder_without_runs_is_refused(tmp_path, dialrl):
    ran = dialrl("report", str(tmp_path))

    assert ran.status != 0
    assert "holds no runs" in ran.err
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex and booktabs")
def test_the_latex_compiles_and_fits_the_page(tmp_path):
    for at, name in enumerate(["tracer", "enacer", "acer", "dqn", *AWKWARD_NAMES[1:]]):
        for sim in ("env1", "env_2"):
            curves = {seed: [0.1, 0.1, 0.15 * at + seed / 100] for seed in range(5)}
            write_run(tmp_path / f"{at}{sim}", curves, algo=name, sim=sim)
    write_eval(tmp_path / "moved", {(0, 0): 0.3}, sim="env1", trained={"sim": "env_2"})
    names = {AWKWARD_NAMES[2]: "_a_b & $#", "tracer, trained on env_2": "[moved]"}
    folder = report(tmp_path, baseline="tracer", names=names).page.parent
    inputs = [
        rf"\typeout{{{file.stem}}}\input{{{file.stem}}}\par"
        for file in sorted(folder.glob("*.tex"))
    ]
    preamble = r"\documentclass{article}\usepackage{booktabs}\textwidth=16cm\parindent=0pt"
    document = [preamble, r"\begin{document}\sloppy", *inputs, r"\end{document}"]
    (folder / "paper.tex").write_text("\n".join(document))

    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper"], cwd=folder, capture_output=True, text=True
    )

    assert (done.returncode, len(inputs)) == (0, 6), done.stdout
    assert "Overfull" not in done.stdout.partition("\ntable\n")[2]
    assert "\ntable\n" in done.stdout
    table = (folder / "tasks_success.tex").read_text(encoding="utf-8")
    assert r"$\mathbf{0.770} {\scriptstyle \pm 0.020^{*}}$" in table
    assert (table.count(r"\mathbf"), table.count(r"\midrule")) == (3, 2)


def test_names_order_limits_and_size_are_options(tmp_path, dialrl):
    write_run(tmp_path / "a", {0: [0.1, 0.5]})
    write_run(tmp_path / "b", {0: [0.1, 0.6]}, algo="dqn")

    dialrl("report", tmp_path, "names={tracer: Ours, 'restaurants, pydial': Food}", "order=dqn")
    figure = drawn(tmp_path, xlim=[0, 100], ylim=[0.4, 1], size=[3.3, 2.5], colors={"dqn": "red"})

    text = (tmp_path / "report" / "tasks_reward.md").read_text(encoding="utf-8")
    assert text.startswith("| Task | dqn | Ours |\n| --- | ---: | ---: |\n| Food | **4.00 ± 0.35")
    (axes,) = figure.axes
    assert (axes.get_xlim(), axes.get_ylim()) == ((0, 100), (0.4, 1))
    assert figure.get_size_inches().tolist() == [3.3, 2.5]
    assert axes.lines[1].get_color() == "red"


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("names={tracr: A}", "Did you mean tracer?"),
        ("names={tracer: dqn}", "the same name"),
        ("names=A", "must map methods"),
        ("order=ppo", "order names ppo"),
        ("colors={tracer: blurple}", "not a colour"),
        ("ylim=1,0", "[lowest,highest]"),
        ("size=1000,3", "in inches"),
        ("baselin=dqn", "Did you mean baseline?"),
        ("baseline=ppo", "baseline names ppo"),
        ("baseline=handcrafted", "only for the benchmark"),
        ("baseline=tracer,dqn", "nothing to compare"),
    ],
)
def test_a_wrong_option_is_refused_and_nothing_is_written(tmp_path, dialrl, option, cause):
    write_run(tmp_path / "a", {0: [0.1, 0.5]})
    write_run(tmp_path / "b", {0: [0.1, 0.6]}, algo="dqn")

    status, _, err = dialrl("report", tmp_path, option)

    assert (status, cause in err) == (1, True), err
    assert not (tmp_path / "report").exists()


def test_a_method_keeps_its_colour_whatever_it_is_drawn_beside():
    few, many = line_styles(["mine", "dqn"]), line_styles(["a", "tracer", "dqn", "b", "mine"])

    assert all(few[name]["color"] == many[name]["color"] for name in few)
    assert len({style["marker"] for style in many.values()}) == 5


def test_the_untrained_point_does_not_squeeze_the_curves(tmp_path):
    write_run(tmp_path / "a", {0: [0.0, 0.86, 0.97], 1: [0.0, 0.88, 0.98], 2: [0.0, 0.87, 0.99]})

    bottom, top = drawn(tmp_path).axes[0].get_ylim()

    assert 0.8 < bottom < 0.87 < 0.98 < top < 1.02


def test_runs_open_as_a_record_for_each_seed(tmp_path):
    write_run(tmp_path / "a", {3: [0.1, 0.5], 4: [0.2, 0.6]}, settings={"rate": 0.1})

    records = open_runs([tmp_path], read_runs([tmp_path])[0])

    assert [(each["seed"], each["success"], each["algo.rate"]) for each in records] == [
        (3, 0.5, 0.1),
        (4, 0.6, 0.1),
    ]
    assert [row["success"] for row in records[1]["curve"]] == [0.2, 0.6]


def amend_summary(folder, change):
    summary = json.loads((folder / "summary.json").read_text())
    change(summary)
    (folder / "summary.json").write_text(json.dumps(summary))


def test_checkpoints_trained_by_different_code_are_not_pooled_by_the_code_that_tests_them(tmp_path):
    def trained_by(digest, summary):
        summary["code"], summary["training"]["code"] = {"mine": "new"}, {"mine": digest}

    for seed, digest in enumerate(("old", "new")):
        write_eval(tmp_path / digest, {(seed, 0): 0.5})
        amend_summary(tmp_path / digest, partial(trained_by, digest))

    names = {result.method for result in results_in(tmp_path)}

    assert names == {"tracer, code.mine=old+new", "tracer, code.mine=new"}


def test_code_that_was_edited_between_tasks_is_noted(tmp_path):
    for sim in ("env1", "env2"):
        write_run(tmp_path / sim, {0: [0.5]}, sim=sim, origin={"code": {"mine": sim, "same": "a"}})

    assert report(tmp_path).notes[1:] == ["tracer: the code of mine differs between its tasks."]


def test_replies_that_were_not_played_are_noted(tmp_path):
    write_eval(tmp_path / "a", {(0, 0): 0.5}, algo="mine")
    replies = {"turns": 600, "forbidden": 7, "unreadable": 500}
    amend_summary(tmp_path / "a", lambda summary: summary.update(replies=replies))

    said = "mine: of 600 replies, 7 forbidden and 500 unreadable were not played."
    assert said in report(tmp_path).notes


def test_a_task_names_an_error_rate_that_its_preset_leaves_open_if_rates_differ(tmp_path):
    for sim, noise in (("env1", 0.0), ("pydial", 0.3)):
        write_run(
            tmp_path / sim, {0: [0.5]}, sim=sim, noise=noise, sim_keys={"simulator": "pydial"}
        )

    tasks = [result.task for result in results_in(tmp_path)]

    assert tasks == ["restaurants, env1", "restaurants, pydial, noise=0.3"]
