"""The papers' own values, and the runs that `make reproduce` shares among figures and claims."""

import pytest

from dialrl.config.compose import compose
from dialrl.config.presets import Presets
from dialrl.errors import UserError
from dialrl.runs import checkpoints
from dialrl.sweeps.plan import Job, plan
from scripts import reproduce
from tests.analysis.made_up import write_run

SU_NETWORKS = {
    **{"hidden": [130, 50], "learning_rate": 0.001, "discount": 0.99, "update_every": 2},
    **{"epsilon_start": 0.3, "epsilon_end": 0, "epsilon_dialogues": 3500},
}
SU_REPLAY = SU_NETWORKS | {"replay": 1000, "minibatch": 64, "warm_up": 192}
CLIPPED = SU_REPLAY | {"behaviour": "greedy", "ratio_min": 0.8, "ratio_max": 1}
TABLE_3 = {
    **{"learning_rate": 0.0005, "replay": 40000, "discount": 0.9, "rule_dialogues": 300},
    **{"epsilon_start": 0.9, "epsilon_end": 0.01, "double": True, "duelling": True},
}
RECURRENT = TABLE_3 | {"units": 64, "window": 3, "minibatch": 8, "target_rate": 0.001}
STATED = {
    "su_paper": {
        "a2c": SU_NETWORKS | {"behaviour": "greedy"},
        "a2c_er": CLIPPED,
        "tracer": CLIPPED | {"average_rate": 0.02, "trust_bound": 0.01},
        "enacer": CLIPPED | {"step_rule": "adam"},
        "ddqn": SU_REPLAY | {"double": True},
        "gpsarsa": {"discount": 0.99},
    },
    "hybrid_paper": {
        "hybrid": RECURRENT | {"supervised_rate": 0.0001, "head_rate": 0.0001},
        "drqn": RECURRENT,
        "ddqn": TABLE_3,
        "dqn": {},
        "handcrafted": {},
    },
}


def planned(experiment, **typed):
    domain = "restaurants" if experiment.startswith("su") else "movies"
    return plan("train", "", {"experiment": experiment, "domain": domain, **typed}, Presets())


def agents_of(sweep):
    return {job.config["algo"]["name"]: job.config["algo"] for job in sweep.jobs}


@pytest.mark.parametrize("experiment", STATED)
def test_a_papers_preset_has_every_value_that_it_states(experiment):
    sweep = planned(experiment)
    found = {
        name: {key: algo[key] for key in STATED[experiment][name]}
        for name, algo in agents_of(sweep).items()
    }
    assert found == STATED[experiment]
    assert sweep.title.endswith(", as published")


@pytest.mark.parametrize(
    ("setting", "label"), [("published", "as published"), ("defaults", "with dialrl's defaults")]
)
def test_figure_2_names_its_setting_and_tests_every_agent_greedily(setting, label):
    sweep = planned("su_fig2", setting=setting)
    assert sweep.title == f"Su et al. (2017), Figure 2, {label}"
    for algo in agents_of(sweep).values():
        assert (algo.get("test_action", "greedy"), algo.get("test_scale", 0)) == ("greedy", 0)


def test_what_is_typed_and_a_users_preset_beat_the_published_values(tmp_path):
    (tmp_path / "algo").mkdir()
    (tmp_path / "algo/mine.yaml").write_text("defaults: [tracer, _self_]\nratio_min: 0.5")
    typed = {"algo": "mine", "setting": "published", "algo.replay": 99, "demos": "simulated"}
    config = compose("train", typed, str(tmp_path))
    algo = [
        config["algo"][key] for key in ("ratio_min", "replay", "behaviour", "epsilon_dialogues")
    ]
    assert algo == [0.5, 99, "greedy", 2000]
    assert (config["demos"]["weight"], config["demos"]["l2_weight"]) == (10, 0.01)


@pytest.mark.parametrize(("typed", "floor"), [({}, 0.8), ({"setting": "defaults"}, 0)])
def test_a_checkpoint_hands_down_its_values_unless_a_setting_is_named(tmp_path, typed, floor):
    trained = compose("train", {"setting": "published"})
    checkpoints.write(tmp_path / "file", checkpoints.Checkpoint(trained, {}, 0, 0, b""))
    assert compose("train", {"init": tmp_path / "file", **typed})["algo"]["ratio_min"] == floor


@pytest.mark.parametrize("typed", [{"algo": "acer"}, {"algo": "tracer", "sim": "tcbot"}])
def test_what_no_paper_ran_cannot_pass_for_published(typed):
    with pytest.raises(UserError, match=f"Neither paper runs algo={typed['algo']}"):
        compose("train", {"setting": "published", **typed})


def job(seeds, dialogues, algo="tracer"):
    config = {"algo": {"name": algo}, "seed": 0, "seeds": seeds, "train": {"dialogues": dialogues}}
    return Job("0", {}, config)


def test_each_seed_is_trained_once_and_for_as_long_as_any_study_wants_it():
    long, many, untrained, other = job(5, 9000), job(15, 3000), job(5, 0), job(5, 9000, "dqn")
    runs = reproduce.shared_runs([long, many, untrained, other, job(5, 100)])

    def spans(*jobs):
        configs = [run.config for run in reproduce.runs_for(jobs, runs)]
        return [(each["seed"], each["seeds"], each["train"]["dialogues"]) for each in configs]

    assert spans(long) == spans(other) == [(0, 5, 9000)]
    assert spans(long, many) == [(0, 5, 9000), (5, 10, 3000)]
    assert spans(untrained) == [(0, 5, 0)]
    assert len({run.folder for arm in runs.values() for run in arm}) == 4


def test_a_claim_is_the_method_less_its_baseline_within_the_claims_length(tmp_path):
    jobs = [job(2, 400, "dqn"), job(2, 400)]
    ours, theirs = (tmp_path / reproduce.arm_of(each) for each in jobs)
    write_run(ours, {0: [0.1, 0.8, 0.6, 0.0], 1: [0.1, 0.8, 0.6, 0.0]}, algo="dqn")
    write_run(theirs, {0: [0.3, 0.4, 0.5], 1: [0.3, 0.4, 0.5]})
    study = reproduce.Study("claim", "published", "claims", {}, [{}, {}], jobs)

    claim = reproduce.judge(study, [ours, theirs]).row

    found = [claim[name] for name in ("success", "success_auc", "swing", "lowest")]
    assert found == pytest.approx([0.1, 0.175, 0.1, -0.2])


@pytest.mark.parametrize("paper", reproduce.PAPERS)
def test_every_claim_compares_two_arms_on_one_task_with_enough_seeds(real_data, paper):
    for study in reproduce.studies_of(paper, {}):
        if study.kind == "claims":
            ours, theirs = (job.config for job in study.jobs)
            assert len(set(map(reproduce.arm_of, study.jobs))) == 2, study.name
            assert (ours["sim"], ours["noise"]) == (theirs["sim"], theirs["noise"])
            assert ours["seeds"] == theirs["seeds"] >= 5
