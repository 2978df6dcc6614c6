from pathlib import Path

import pytest

from dialrl.agents.registry import AGENTS
from dialrl.config.compose import compose
from dialrl.config.overrides import choices
from dialrl.config.presets import Presets
from dialrl.errors import UserError
from dialrl.runs import checkpoints
from dialrl.sweeps import plan as sweeps


def plan(**overrides):
    return sweeps.plan("train", "", overrides, Presets())


def amended_jobs(jobs, overrides):
    return sweeps.amended_jobs(jobs, overrides, Presets())


def test_the_default_is_the_protocol_of_su_et_al():
    config = compose("train", {})
    protocol = [config["train"][key] for key in ("dialogues", "test_every", "test_dialogues")]
    assert protocol == [4000, 200, 600]
    assert (config["algo"]["name"], config["sim"]["max_turns"]) == ("tracer", 20)


@pytest.mark.parametrize(
    ("sim", "setting"),
    [
        ("env1", (0.0, True, "sampled", "set1")),
        ("env2", (0.0, False, "sampled", "set1")),
        ("env3", (0.15, True, "sampled", "set1")),
        ("env4", (0.15, False, "sampled", "set1")),
        ("env5", (0.15, True, "unfriendly", "set1")),
        ("env6", (0.3, True, "sampled", "set3")),
    ],
)
def test_the_benchmarks_environments(sim, setting):
    config = compose("train", {"sim": sim, "algo": "dqn"})
    assert (
        config["noise"],
        *(config["sim"][key] for key in ("masks", "user", "errors")),
    ) == setting
    assert (config["domain"], config["sim"]["max_turns"]) == ("CamRestaurants", 25)
    assert config["algo"]["hidden"] == [300, 100]


def test_every_algorithm_has_both_a_preset_and_a_registration():
    assert set(Presets().options("algo")) == {*AGENTS, "handcrafted", "random"}


@pytest.mark.parametrize(
    "path", ["a b", "a,b", "x=1", "café", "${noise}", r"a\${b}", "007", "it's"]
)
def test_a_path_is_taken_as_typed(path):
    assert compose("train", {"out": path})["out"] == path


def test_a_swept_path_splits_at_commas_that_are_no_part_of_a_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a,b").mkdir()
    assert choices("checkpoint", "x,a,b,'c,d'", ["checkpoint"]) == ["x", "a,b", "'c,d'"]
    assert choices("algo.hidden", "[1,2],[3]") == ["[1,2]", "[3]"]


def test_a_users_folder_adds_presets_that_are_checked_like_ours(tmp_path):
    (tmp_path / "algo").mkdir()
    (tmp_path / "algo/wide.yaml").write_text("defaults: [tracer, _self_]\nhidden: [512]")
    (tmp_path / "algo/typo.yaml").write_text("defaults: [tracer, _self_]\nhiden: [512]")
    algo = compose("train", {"algo": "wide"}, str(tmp_path))["algo"]
    assert (algo["name"], algo["hidden"]) == ("wide", [512])
    with pytest.raises(UserError, match=r"algo.hiden"):
        compose("train", {"algo": "typo"}, str(tmp_path))


def test_a_users_file_is_never_silently_hidden_by_ours(tmp_path):
    (tmp_path / "algo").mkdir()
    (tmp_path / "algo/dqn.yaml").write_text("name: dqn")
    with pytest.raises(UserError, match="name of a packaged file"):
        compose("train", {}, str(tmp_path))


@pytest.mark.parametrize(
    ("typed", "noise", "masks"),
    [
        ({}, 0.1, False),
        ({"sim": "env6"}, 0.3, True),
        ({"sim": "env6", "noise": 0.2}, 0.2, True),
        ({"sim.masks": True}, 0.1, True),
    ],
)
def test_the_command_line_beats_a_preset_which_beats_the_checkpoint(tmp_path, typed, noise, masks):
    trained = compose("train", {"noise": 0.1, "sim.masks": False, "algo.hidden": [7]})
    checkpoints.write(tmp_path / "file", checkpoints.Checkpoint(trained, {}, 0, 0, b""))
    config = compose("eval", {"checkpoint": tmp_path / "file", "domain": None, **typed})
    assert (config["noise"], config["sim"]["masks"]) == (noise, masks)
    assert (config["domain"], config["algo"]["hidden"]) == (None, [7])


@pytest.mark.parametrize(
    ("name", "typed", "jobs"),
    [
        ("su_fig2", {}, 6),
        ("su_fig3a", {}, 5),
        ("su_fig3b", {}, 4),
        ("su_fig4", {"noise": "0.3"}, 3),
        ("su_paper", {}, 6),
        ("hybrid_fig4", {}, 5),
        ("hybrid_fig5", {"setting": "published"}, 5),
        ("hybrid_paper", {}, 5),
        ("hybrid_fig6", {}, 5),
        ("multiwoz", {}, 10),
        ("benchmark", {"sim": "env3", "domain": "Laptops11"}, 7),
    ],
)
def test_every_job_of_an_experiment_can_run(real_data, name, typed, jobs):
    sweep = plan(experiment=name, **typed)
    assert [job.mistake for job in sweep.jobs] == [None] * jobs
    assert not {job.config["domain"] for job in sweep.jobs} & {"restaurants", "movies"}


def test_shortening_an_experiment_keeps_what_defines_each_series():
    typed = {"train.dialogues": "10", "demos": "simulated", "domain": "restaurants", "noise": "0"}
    configs = [job.config for job in plan(experiment="su_fig4", **typed).jobs]
    series = [(c["algo"]["name"], c["demos"]["name"], c["train"]["dialogues"]) for c in configs]
    assert series == [
        ("random", "none", 10),
        ("tracer", "simulated", 0),
        ("tracer", "simulated", 10),
    ]


def test_a_series_without_demonstrations_or_learning_ignores_their_keys():
    typed = {"demos": "simulated", "demos.dialogues": "9", "algo.hidden": "[7]"}
    jobs = plan(experiment="su_fig4", domain="restaurants", noise="0", **typed).jobs
    assert [job.mistake for job in jobs] == [None] * 3
    taken = [(j.config["demos"].get("dialogues"), j.config["algo"].get("hidden")) for j in jobs]
    assert taken == [(None, None), (9, [7]), (9, [7])]


def test_extending_a_sweep_keeps_the_length_that_sets_a_job_apart():
    jobs = plan(experiment="su_fig4", demos="simulated", domain="restaurants", noise="0").jobs
    extended = amended_jobs(jobs, {"train.dialogues": "9000"})
    assert [job.config["train"]["dialogues"] for job in extended] == [9000, 0, 9000]
    with pytest.raises(UserError, match="below the sweep's 2000"):
        amended_jobs(jobs, {"train.dialogues": "10"})
    with pytest.raises(UserError, match="for each job"):
        amended_jobs(plan(**{"train.dialogues": "1,2"}).jobs, {"train.dialogues": "9"})


@pytest.mark.parametrize(
    ("group", "text", "cause"),
    [
        ("algo", "hidden: [3]", "defaults:"),
        ("algo", "name: tracer", "defaults:"),
        ("experiment", "seeds: 5", "@package _global_"),
        ("experiment", "# @package _global_\nexperiment: hello", "title and sweeps"),
        ("experiment", "# @package _global_\nexperiment: {sweeps: [domain=it's]}", "quotation"),
    ],
)
def test_a_faulty_preset_is_refused_with_the_mend(tmp_path, group, text, cause):
    (tmp_path / group).mkdir()
    (tmp_path / group / "mine.yaml").write_text(text)
    with pytest.raises(UserError, match=cause):
        sweeps.plan("train", "", {group: "mine"}, Presets(str(tmp_path)))


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("range(0,0.4,0.1)", "0.0 0.1 0.2 0.3"),
        ("range(0,0.45,0.15)", "0.0 0.15 0.3"),
        ("range(0.3,0,-0.1)", "0.3 0.2 0.1"),
        ("range(1,8,3)", "1 4 7"),
    ],
)
def test_a_range_leaves_out_its_end(text, values):
    assert choices("noise", text) == values.split()


def test_a_sweep_reads_each_file_once_and_plans_what_each_job_would_alone(monkeypatch):
    presets, loads = Presets(), []
    layers = presets.loader.layers
    monkeypatch.setattr(presets.loader, "layers", lambda *a: loads.append(a) or layers(*a))
    swept = {"algo": "tracer,dqn", "noise": "0,0.3", "seed": "range(50)"}
    jobs = sweeps.plan("train", "", swept, presets).jobs
    assert len(loads) <= 3
    assert [job.config for job in jobs[::49]] == [compose("train", j.settings) for j in jobs[::49]]
