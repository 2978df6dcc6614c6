"""A user's own agent and simulator, from examples/my_project, through every command."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from dialrl import registry, testing

EXAMPLE = Path(__file__).parents[1] / "examples" / "my_project"
OWN = "algo=my_ppo", "sim=cafe", "noise=0.2"
SHORT = "train.test_every=200", "train.test_dialogues=300", "cores=1"


def forget():
    """Leave this process as a new one would be."""
    for names in registry._registered.values():
        names.clear()
    for module in ("my_agents", "my_simulators", "my_project_conf"):
        sys.modules.pop(module, None)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A copy of the example, which is the working folder and holds the config folder."""
    folder = shutil.copytree(EXAMPLE, tmp_path / "project")
    # Another test may have used the example itself, whose modules would hide the copy's.
    others = [
        path for path in sys.path if not Path(path).resolve().is_relative_to(EXAMPLE.resolve())
    ]
    monkeypatch.setattr(sys, "path", others)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("DIALRL_CONFIG", str(folder / "conf"))
    monkeypatch.chdir(tmp_path)
    forget()
    yield folder
    forget()


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def summary(folder):
    return json.loads(Path(folder, "summary.json").read_text())


def succeeds(finished):
    assert finished.status == 0, finished.err
    return finished.out


def test_the_examples_keep_the_contracts(project):
    testing.check_agent("my_ppo")
    testing.check_simulator("cafe", noise=0.2)


def test_a_preset_is_all_that_the_commands_need(dialrl, project, monkeypatch):
    succeeds(dialrl("train", *OWN, *SHORT, "train.dialogues=4000", "out=whole"))
    succeeds(dialrl("train", *OWN, *SHORT, "train.dialogues=400", "out=parts"))
    forget()
    succeeds(dialrl("train", "resume=parts", "train.dialogues=4000"))
    assert Path("parts/metrics.csv").read_text() == Path("whole/metrics.csv").read_text()

    forget()
    shown = succeeds(dialrl("eval", "checkpoint=whole", "show_failures=1", "out=tested"))
    assert "the wrong order was served" in shown
    succeeds(dialrl("eval", "algo=handcrafted", *OWN[1:], "out=rules"))
    assert summary("tested")["reward"] > summary("rules")["reward"] + 1
    assert 0.8 < summary("tested")["slots_right"] <= 1
    succeeds(dialrl("report", "whole", "rules", "out=report"))
    assert "my_ppo" in next(Path("report").glob("*.html")).read_text()

    stored = [path for path in Path("whole").rglob("*") if path.is_file()]
    assert not any(b"_target_" in path.read_bytes() for path in stored)
    forget()
    monkeypatch.delenv("DIALRL_CONFIG")
    for words in (("eval", "checkpoint=whole"), ("train", "resume=whole", "train.dialogues=9000")):
        finished = dialrl(*words)
        assert finished.status == 1
        assert "my_ppo.yaml" in finished.err or "cafe.yaml" in finished.err
    assert not {"my_agents", "my_simulators"} & sys.modules.keys()


@pytest.mark.slow
def test_they_record_and_learn_from_demonstrations(dialrl, project):
    succeeds(dialrl("collect", "algo=handcrafted", *OWN[1:], "dialogues=720", "out=log.jsonl"))
    for name, demos in (("simulated", ()), ("file", ("demos.path=log.jsonl",))):
        words = f"demos={name}", *demos, "demos.pretrain_epochs=3", "train.dialogues=200"
        succeeds(dialrl("train", *OWN, *SHORT, *words, f"out={name}"))
        assert summary(name)["demos"]["test_accuracy"] > 0.95
    curve = Path("file/metrics.csv").read_text()
    assert "demonstration_loss" in curve
    assert curve == Path("simulated/metrics.csv").read_text()

    Path("log.jsonl").rename("moved.jsonl")
    succeeds(dialrl("train", "resume=file", "demos.path=moved.jsonl", "train.dialogues=400"))


def test_an_installed_project_is_found_by_its_entry_point(dialrl, project, monkeypatch):
    monkeypatch.delenv("DIALRL_CONFIG")
    (project / "conf").rename(project / "my_project_conf")
    (about := project / "my_project-0.1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: my-project\nVersion: 0.1\n")
    (about / "entry_points.txt").write_text("[dialrl.config]\nmy_project = my_project_conf\n")
    monkeypatch.syspath_prepend(project)

    succeeds(dialrl("train", *OWN, *SHORT, "train.dialogues=200", "out=run"))
    forget()
    assert "my_ppo" in succeeds(dialrl("eval", "checkpoint=run"))


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        ("my_agents.py", "fresh.extras)", "fresh.extra)", "my_agents.py"),
        ("my_agents.py", "import optax", "import optax, not_installed", "not_installed"),
        ("my_agents.py", "def mlp(weights, x):", "def mlp(weights, x)", "SyntaxError"),
        ("my_agents.py", "def explore(", "def explorer(", "PPO lacks explore"),
        ("my_agents.py", "argmax(), memory", "argmax()", "PPO.act must return (action, memory)"),
        ("my_agents.py", "log_pi.argmax(), memory", "log_pi, memory", "an action of shape ()"),
        ("my_simulators.py", "state.turns + 1", "state.turn + 1", "my_simulators.py"),
        ("conf/algo/my_ppo.yaml", "my_agents.PPO", "my_agent.PPO", "no module my_agent"),
        ("conf/algo/my_ppo.yaml", "my_agents.PPO", "my_agents.Ppo", "Did you mean PPO?"),
        ("conf/algo/my_ppo.yaml", "my_agents.PPO", "my_simulators.Cafe", "not a subclass"),
        ("conf/algo/my_ppo.yaml", "epochs:", "epoch:", "epoch"),
        ("conf/algo/my_ppo.yaml", "0.99", "high", "'high' in the field PPO.discount"),
        ("conf/algo/my_ppo.yaml", "update_every: 20", "update_every: 0", "update_every=0"),
        ("my_simulators.py", "(spec), noise)", "(spec), 'low')", "'low' in the field Cafe.noise"),
        ("conf/sim/cafe.yaml", "patience: 12", "patience: 12\nmenu: long", "'menu'"),
    ],
)
def test_a_mistake_in_their_code_is_short_and_leaves_no_folder(
    dialrl, project, file, old, new, said
):
    edit(project / file, old, new)
    finished = dialrl("train", *OWN, *SHORT, "out=runs/one")

    assert finished.status == 1
    assert said in finished.err
    assert len(finished.err.splitlines()) <= 12
    assert "site-packages" not in finished.err
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("old", "new", "rule"),
    [
        ("jnp.where(state.done, 0, reward)", "reward", "must pay nothing"),
        ("optax.tree.where(state.done, state, after)", "after", "must stay as it is|must end"),
        ('"second": len(SLOTS)', '"second": 1', r"belief is \(6,\), not \(4,\)"),
    ],
)
def test_a_broken_simulator_fails_its_check(project, old, new, rule):
    edit(project / "my_simulators.py", old, new)
    with pytest.raises(AssertionError, match=rule):
        testing.check_simulator("cafe")


@pytest.mark.parametrize(
    ("old", "new", "rule"),
    [
        ("return log_pi.argmax()", "return log_pi.argmin()", "`act` must obey the mask"),
        ("if self.extra_loss is not None:", "if False:", "must add `extra_loss`"),
        pytest.param("**2 - gain", "**2 + gain", "the best is", marks=pytest.mark.slow),
    ],
)
def test_a_broken_agent_fails_its_check(project, old, new, rule):
    edit(project / "my_agents.py", old, new)
    with pytest.raises(AssertionError, match=rule):
        testing.check_agent("my_ppo")
