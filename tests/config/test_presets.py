"""Users' presets, their classes, and what a checkpoint hands down. Nothing here is compiled."""

import random
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from dialrl import registry
from dialrl.config.compose import compose
from dialrl.config.presets import GROUPS, LABELS, Presets
from dialrl.config.stored import amended
from dialrl.errors import Notice, UserError
from dialrl.runs import checkpoints
from dialrl.runs.records import flattened
from dialrl.sweeps.plan import plan
from dialrl.terminal.arguments import explanations
from tests.test_text import BOMB


@pytest.fixture
def mine(tmp_path, monkeypatch):
    """Writes a preset, such as `algo/wide`, into the user's config folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DIALRL_CONFIG", "mine")
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(registry, "_registered", {"algo": {}, "sim": {}})
    Path("mine").mkdir()

    def write(name, text):
        Path("mine", name).parent.mkdir(parents=True, exist_ok=True)
        Path("mine", f"{name}.yaml").write_text(text)

    return write


@pytest.fixture
def trained(tmp_path):
    """The path of a checkpoint with these settings, without some keys and without weights."""

    def write(settings, lacking=(), edits=None):
        config = compose("train", settings)
        for key, value in (dict.fromkeys(lacking, ...) | (edits or {})).items():
            section, name = key.split(".")
            config[section][name] = value
            config[section] = {k: v for k, v in config[section].items() if v is not ...}
        checkpoints.write(tmp_path / "file", checkpoints.Checkpoint(config, {}, 0, 0, b""))
        return tmp_path / "file"

    return write


def differences(one, other):
    one, other = flattened(one), flattened(other)
    return {key: one.get(key) for key in one | other if one.get(key) != other.get(key)}


@pytest.mark.parametrize("sim", ["pydial", "env3", "tcbot"])
def test_an_heir_differs_from_its_parent_only_in_its_name(mine, sim):
    mine("algo/heir", "defaults: [ddqn, _self_]")
    heir, parent = (compose("train", {"algo": algo, "sim": sim}) for algo in ("heir", "ddqn"))
    assert differences(heir, parent) == {"algo.name": "heir", "algo.agent": "ddqn"}


def test_a_pair_reaches_the_heirs_of_both_its_presets_and_yields_to_their_own_keys(mine):
    mine("pairs/dqn_env3", "# @package algo\nreplay: 777\nminibatch: 7")
    mine("algo/heir", "defaults: [dqn, _self_]\nminibatch: 9")
    mine("sim/harsh", "defaults: [env3, _self_]\nmax_turns: 9")
    config = compose("train", {"algo": "heir", "sim": "harsh"})
    assert (config["algo"]["replay"], config["algo"]["minibatch"]) == (777, 9)
    assert (config["sim"]["name"], config["sim"]["simulator"]) == ("harsh", "pydial")
    assert compose("train", {"algo": "heir", "sim": "env1"})["algo"]["replay"] != 777


@pytest.mark.parametrize(
    ("typed", "changed"),
    [
        ({"noise": 0.3}, []),
        ({"sim": "env3", "sim.family": "paper", "noise": 0.15}, []),
        ({"sim": "env3", "noise": 0.3, "sim.masks": False}, ["sim.masks", "noise"]),
    ],
)
def test_a_config_lists_where_its_task_leaves_the_named_preset(trained, typed, changed):
    assert compose("train", typed)["changed"] == changed
    assert compose("eval", {"checkpoint": trained(typed)})["changed"] == changed


def test_a_preset_may_refer_to_other_keys_but_a_path_may_not(mine):
    mine("algo/tied", "defaults: [dqn, _self_]\nwarm_up: ${algo.replay}\nhidden: ['${seeds}']")
    config = compose("train", {"algo": "tied", "algo.replay": 99, "seeds": 3, "out": "${seed}"})
    assert (config["algo"]["warm_up"], config["algo"]["hidden"]) == (99, [3])
    assert config["out"] == "${seed}"


@pytest.mark.parametrize("module", ["my_code.py", "mine/my_code.py", "my_code/agents.py"])
def test_a_target_is_registered_under_its_files_name_and_kept_out_of_the_config(mine, module):
    Path(module).parent.mkdir(exist_ok=True)
    Path(module).write_text("raise RuntimeError('composing imports nothing')")
    mine("algo/grpo", "_target_: my_code.GRPO\nclip: 0.2\nnet: {width: 3}")
    mine("algo/grpo_tight", "defaults: [grpo, _self_]\nclip: 1e-2")
    algo = compose("train", {"algo": "grpo_tight", "algo.net.width": 5, "+algo.extra": 1})["algo"]
    own = {"clip": 0.01, "net": {"width": 5}, "extra": 1}
    assert algo == {"name": "grpo_tight", "agent": "grpo", **own}
    assert registry.target_of("algo", "grpo") == "my_code.GRPO"
    assert sys.path[-1] == str(Path("mine" if module.startswith("mine") else ".").absolute())
    with pytest.raises(UserError, match=r"Did you mean algo.clip"):
        compose("train", {"algo": "grpo", "algo.clp": 1})


def test_a_checkpoint_needs_the_preset_of_a_class_but_not_one_that_only_sets_keys(mine, trained):
    mine("algo/wide", "defaults: [tracer, _self_]\nhidden: [9]")
    mine("algo/any_file", "_target_: my_code.GRPO\nname: grpo\nclip: 0.2")
    path = trained({"algo": "wide"})
    Path("mine/algo/wide.yaml").unlink()
    algo = compose("eval", {"checkpoint": path})["algo"]
    assert (algo["name"], algo["agent"], algo["hidden"]) == ("wide", "tracer", [9])

    path = trained({"algo": "any_file", "algo.clip": 0.3})
    assert compose("eval", {"checkpoint": path})["algo"] == {"name": "grpo", "clip": 0.3}
    Path("mine/algo/any_file.yaml").unlink()
    with pytest.raises(UserError, match=r"(?s)algo/grpo.yaml.*--config-dir"):
        compose("eval", {"checkpoint": path})


def test_an_installed_package_brings_its_presets(mine, tmp_path, monkeypatch):
    Path("site/plug_conf/algo").mkdir(parents=True)
    Path("site/plug_conf/algo/plugged.yaml").write_text("_target_: plug.Agent")
    Path("site/plug-1.dist-info").mkdir()
    Path("site/plug-1.dist-info/METADATA").write_text("Name: plug\nVersion: 1")
    Path("site/plug-1.dist-info/entry_points.txt").write_text("[dialrl.config]\np = plug_conf")
    monkeypatch.syspath_prepend(tmp_path / "site")
    assert compose("train", {"algo": "plugged"})["algo"] == {"name": "plugged"}


def test_a_new_simulator_is_told_whose_defaults_it_gets(mine):
    mine("sim/cafe", "_target_: my_code.Cafe")
    with pytest.warns(Notice, match="family paper"):
        config = compose("train", {"sim": "cafe", "algo": "dqn"})
    assert config["algo"] == compose("train", {"algo": "dqn"})["algo"]
    chosen = compose("train", {"sim": "cafe", "algo": "dqn", "sim.family": "tcbot"})
    assert chosen["algo"] == compose("train", {"algo": "dqn", "sim": "tcbot"})["algo"]
    with pytest.raises(UserError, match="Did you mean tcbot"):
        compose("train", {"sim": "cafe", "sim.family": "tcbto"})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("defaults: [odd, _self_]", "inherits from itself"),
        ("defaults: [absent, _self_]", "algo/absent"),
        ("defaults: [dqn, _self_]\nzeta: 1", r"`_target_:`, or add `zeta: RANGE` under `limits:`"),
        ("defaults: [dqn, _self_]\nreplay: ${algo.replay}", "cannot be composed"),
        ("defaults: [dqn, _self_]\nreplay: ${by_sim:{paper:99,tcbto:98}}", "Did you mean tcbot"),
        ("defaults: [dqn, _self_]\nrefuses: {paper: it is blind.}", "cannot learn on sim=pydial"),
        ("_target_: a.B\noptimiser: {_target_: os.getcwd}", "cannot name code"),
        ("_target_: a.B\nname: ../up", "name:"),
        ("- a list", "key: value"),
        pytest.param(BOMB, "too many values", id="aliases"),
        pytest.param(
            "_target_: a.B\n" + "".join(f"k{n}: {f'${{.k{n + 1}}}' * 9}\n" for n in range(12)),
            "too many",
            id="interpolations",
        ),
    ],
)
def test_a_faulty_preset_is_refused_with_its_cause(mine, text, cause):
    mine("algo/odd", text)
    with pytest.raises(UserError, match=cause):
        compose("train", {"algo": "odd"})


JUNK = [
    *("null", "[]", "{}", "3", "-1", ".nan", "x", "???", "${a}", "${", "[[1]]", "{1: 2}", "true"),
    *("[_self_]", "[{sim: null}]", "[/train]", "[{override /algo: dqn}]", "!!binary eA==", "''"),
    *("{name: 1}", "{limits: 1}", "{replay: 'int [1, loss]'}", "${by_sim:{}}", "{family: [1]}"),
]
KEYS = [
    *("defaults", "name", "limits", "_target_", "hidden", "family", "sim", "algo", "train", "1"),
    *("demos", "noise", "domain", "init", "experiment", "hydra", "refuses", "agent", "changed"),
]


@pytest.mark.filterwarnings("ignore")
def test_no_preset_gives_a_traceback(mine):
    draw, parents = random.Random(0), {"algo": "dqn", "sim": "env3", "demos": "simulated"}
    for _ in range(25):
        group = draw.choice([*parents, "experiment"])
        lines = {"defaults": f"[{parents.get(group, '_self_')}]"}
        lines |= {key: draw.choice(JUNK) for key in draw.sample(KEYS, draw.randint(1, 2))}
        header = draw.choice(["", "# @package _global_\n"])
        mine(f"{group}/odd", header + "".join(f"{k}: {v}\n" for k, v in lines.items()))
        with suppress(UserError):
            jobs = plan("train", "", {group: "odd", "domain": "restaurants"}, Presets()).jobs
            assert all(isinstance(job.config["algo"]["name"], str) for job in jobs if job.config)


def test_init_takes_the_task_and_the_agents_settings(trained):
    settings = {"algo": "dqn", "algo.hidden": [7], "sim": "env5", "sim.masks": False}
    settings |= {"noise": 0.2, "train.noise_range": [0, 0.4], "train.test_dialogues": 9}
    path = trained(settings | {"train.dialogues": 0, "seeds": 3})
    found = differences(compose("train", {"init": path}), compose("train", settings))
    assert found == {"init": str(path), "domain": None}  # the checkpoint's own

    config = compose("train", {"init": path, "sim": "pydial", "algo.replay": 500})
    assert config["sim"] == compose("train", {})["sim"]
    task = config["domain"], config["noise"], config["train"]["noise_range"]
    assert task == ("restaurants", 0, None)
    assert (config["algo"]["hidden"], config["algo"]["replay"]) == ([7], 500)
    assert compose("train", {"init": path, "algo": "ddqn"})["algo"]["hidden"] != [7]
    with pytest.raises(UserError, match="cannot start from"):
        compose("train", {"init": path, "algo": "tracer"})


def test_eval_never_pairs_a_preset_with_another_domain_unasked(trained):
    with pytest.raises(UserError, match=r"(?s)CamRestaurants.*restaurants.*domain=null"):
        compose("eval", {"checkpoint": trained({}), "sim": "env3"})
    assert (
        compose("eval", {"checkpoint": trained({"sim": "env3"}), "sim": "env4"})["domain"] is None
    )


def test_a_key_that_a_stored_config_lacks_means_what_it_used_to(mine, trained):
    mine(
        "algo/grpo",
        "_target_: a.B\nclip: 0.2\nlayers: 2\nlimits: {clip: 'float [0, 1]; formerly 1'}",
    )
    path = trained({"algo": "grpo"}, lacking=["algo.clip", "algo.layers"])
    expected = {"name": "grpo", "clip": 1.0, "layers": 2}
    assert compose("eval", {"checkpoint": path})["algo"] == expected
    assert compose("train", {"init": path})["algo"] == expected
    assert amended(checkpoints.first(path).config, {}, Presets())["algo"] == expected


@pytest.mark.parametrize(
    "edit",
    [
        *({"algo.hidden": [10**6]}, {"algo.discount": "${noise}"}, {"sim.unheard_of": 1}),
        *({"algo.name": "a/../../up", "algo.agent": "tracer"}, {"algo.agent": "a2c_er"}),
    ],
)
def test_a_stored_config_must_pass_the_limits(trained, edit):
    with pytest.raises(UserError, match="The stored config"):
        compose("eval", {"checkpoint": trained({}, edits=edit)})


SWITCHED = """
_target_: a.B
prioritised: false
exponent: 0.6
scale: 1.0
limits:
  exponent: float [0, 1]; if prioritised is true
  scale: float [0, 9]; when acting
"""


def test_a_setting_that_would_do_nothing_is_refused(mine, trained):
    mine("algo/base", SWITCHED)
    mine("algo/idle", "defaults: [base, _self_]\nexponent: 0.9")
    mine("algo/sound", "defaults: [idle, _self_]\nprioritised: true")
    for typed in ({"algo": "base", "algo.exponent": 0.9}, {"algo": "idle"}):
        with pytest.raises(UserError, match=r"exponent=0.9 would do nothing.*prioritised is true"):
            compose("train", typed)
    assert compose("train", {"algo": "sound", "algo.prioritised": False})

    swept = {"algo": "base", "algo.exponent": "0.9", "algo.prioritised": "false,true"}
    assert [job.mistake for job in plan("train", "", swept, Presets()).jobs] == [None, None]
    with pytest.raises(UserError, match="would do nothing"):
        plan("train", "", swept | {"algo.prioritised": "false", "seed": "0,1"}, Presets())

    path = trained({"algo": "sound"})
    assert compose("eval", {"checkpoint": path, "algo.scale": 2})["algo"]["scale"] == 2
    with pytest.raises(UserError, match="only in training"):
        compose("eval", {"checkpoint": path, "algo.exponent": 0.1})


def test_each_packaged_key_is_explained():
    presets = Presets()
    configs = [("train", {g: option}) for g in GROUPS for option in presets.options(g)]
    unexplained = set()
    for command, chosen in (*configs, *((c, {}) for c in ("eval", "chat", "collect", "inspect"))):
        defaults = presets.defaults(command, chosen)
        lacking = defaults.values.keys() - explanations(defaults).keys() - set(LABELS)
        unexplained |= {(key, *chosen.values()) for key in lacking}
    assert not unexplained


def test_an_heir_of_a_users_preset_may_name_another_class(mine):
    mine("algo/parent", "_target_: my_agents.Parent\nrate: 0.5")
    mine("algo/heir", "defaults: [parent, _self_]\n_target_: my_agents.Heir")
    assert compose("train", {"algo": "heir"})["algo"] == {"name": "heir", "rate": 0.5}
    assert registry.target_of("algo", "heir") == "my_agents.Heir"


@pytest.mark.parametrize("keys", ["noise: 0.2", "sim:\n  patience: 2"])
def test_a_preset_that_lacks_its_package_line_is_told_so(mine, keys):
    mine("sim/rude", f"defaults: [pydial, _self_]\n{keys}")
    with pytest.raises(UserError, match="@package _global_"):
        compose("train", {"sim": "rude"})
