import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from rich.table import Table

from dialrl.cli import COMMANDS
from dialrl.commands.completion import completions
from dialrl.terminal.console import console, quoted

ROOT = Path(__file__).parents[1]

MISTAKES = {
    "trian": "Did you mean train",
    "train algo=tracr": "Did you mean tracer",
    "train noise=1.5": "noise=1.5 .* at most 1",
    "train noise=nan": "noise=nan",
    "train nois=0.1": "Did you mean noise",
    "train +nois=0.1": "Did you mean noise",
    "train seeds=0": "seeds=0",
    "train train.test_every=0": "train.test_every=0",
    "train train.noise_range=[0.3,0]": "lowest,highest",
    "train algo=dqn +algo.trust_bound=2": "algo=dqn has no key algo.trust_bound",
    "train algo.minibatch=2000": "algo.replay",
    "train algo=gpsarsa demos=simulated": "cannot learn from demonstrations",
    "train noise=0,0.1": "Add -m",
    "train noise 0.1": "key=value",
    "train ~noise": "noise",
    "train --fast": "--fast",
    "train hydra/launcher=joblib": "Add -m",
    "train domain=absent.csv": "absent.csv",
    "train resume=absent": "no such folder",
    "train resume=absent --cfg job": "--cfg",
    "report": "required: DIR",
    "train init=absent": "no run or checkpoint",
    "train -m noise=0,0.1 nois=1": "Did you mean noise",
    "train -m noise=0,0.1 domain=absent": "absent",
    "train -m noise=0,0.1 hydra/launcher=joblb": "joblib",
    "eval -m algo=random hydra/launcher=joblib hydra.launcher.njobs=2": "njobs",
    "train -m seed=range(0,5,0)": "step",
    "train -m noise=range(0,1,0.0)": "step",
    "train -m seed=range(2000000000)": "over 10000 jobs",
    "train resume=~no_such_user/run": "no such folder",
    "eval checkpoint=~no_such_user/run": "no run or checkpoint",
    "train +experiment=su_fig9": "su_fig2",
    "train -m seed=0,1 hydra/launcher=joblib hydra.launcher.n_jobs=0": "at least 1",
    "train -m seed=0,1 hydra.job.chdir=true": "Nothing reads hydra.job.chdir",
    "train -m hydra/sweeper=optuna algo.discount=interval(2,3)": "at most 1",
    "train algo=dqn algo.priority_exponent=0.9": "only if algo.prioritised is true",
    "eval algo=random demos=simulated": "no key demos",
    "chat algo=handcrafted sim.patience=9": "the user is real",
    "eval": "checkpoint=RUN",
    "eval algo=tracer": "checkpoint=RUN",
    "eval algo=random train.dialogues=5": "no key train.dialogues",
    "eval checkpoint=.": "holds no checkpoint",
}


@pytest.mark.parametrize(("line", "cause"), MISTAKES.items())
def test_a_mistake_gets_plain_lines_and_leaves_nothing(dialrl, tmp_path, monkeypatch, line, cause):
    monkeypatch.chdir(tmp_path)
    status, _, err = dialrl(*line.split())
    assert status == 1
    assert re.search(cause, err)
    assert len(err.splitlines()) <= 2
    assert not list(tmp_path.iterdir())


def test_running_out_of_memory_gets_a_plain_line(dialrl, monkeypatch):
    import jax.numpy as jnp

    def allocate(*_, **__):
        jnp.zeros((2**30, 2**28)).sum()

    monkeypatch.setattr("dialrl.commands.train.train", allocate)
    status, _, err = dialrl("train", "algo.hidden=[4096,4096]", "algo.replay=2000", "seed=7")
    assert (status, err) == (1, "Out of memory. Try a smaller algo.hidden or algo.replay.\n")


def test_help_and_mistakes_do_not_wait_for_jax(tmp_path):
    # Only an agent's class can say whether it learns from demonstrations.
    mistakes = [line for line in MISTAKES if "demos=" not in line]
    lines = [*mistakes, *(f"{command} --help" for command in COMMANDS)]
    script = f"""
import contextlib, sys
from dialrl.cli import main
for line in {lines}:
    with contextlib.suppress(SystemExit):
        main(line.split())
    assert not {{"jax", "matplotlib", "pandas"}} & set(sys.modules), line
"""
    ran = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help_with_an_example(dialrl, command):
    assert command in dialrl("--help").out
    status, out, _ = dialrl(command, "--help")
    assert status == 0
    assert re.search(f"(?si)example.*dialrl {command}", out)


@pytest.mark.parametrize("place", range(4))
def test_the_sweep_flag_works_anywhere(dialrl, place):
    words = ["train", "algo=dqn", "noise=0,0.25"]
    words.insert(place, "-m")
    assert re.findall(r"(?m)^noise: (.*)", dialrl(*words, "--cfg", "job").out) == ["0.0", "0.25"]


@pytest.mark.parametrize("naming", ["--config-dir mine", "hydra.searchpath=[file://mine]"])
def test_the_presets_in_the_docs_work_from_a_users_folder(dialrl, tmp_path, monkeypatch, naming):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs/reference/config.md").read_text(encoding="utf-8")
    for name, text in re.findall(r"(?s)`(mine/\S+)`.*?```yaml\n(.*?)```", page):
        Path(name).parent.mkdir(parents=True)
        Path(name).write_text(text)
    out = dialrl("train", "+experiment=widths", *naming.split(), "--cfg", "job").out
    assert (out.count("seeds: 5"), out.count("- 512")) == (6, 2)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("dialrl tr", ["train "]),
        ("dialrl train noi", ["noise="]),
        ("dialrl train algo=dqn,en", ["algo=dqn,enacer "]),
        ("dialrl train algo=dqn algo.duel", ["algo.duelling="]),
        ("dialrl train algo=tracer algo.duel", []),
        ("dialrl train +experiment=su_fig3", ["+experiment=su_fig3a ", "+experiment=su_fig3b "]),
        ("dialrl eval che", ["checkpoint="]),
    ],
)
def test_completion(line, expected):
    assert completions(line) == expected


def test_the_wheel_lists_every_package_and_data_file():
    setuptools = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    files = {path for path in (ROOT / "dialrl").rglob("*.*") if path.suffix != ".pyc"}
    shipped = {
        path
        for package in setuptools["packages"]
        for pattern in ["*.py", *setuptools["package-data"].get(package, [])]
        for path in ROOT.joinpath(*package.split(".")).glob(pattern)
    }
    assert files == shipped


@pytest.mark.parametrize(
    "line", ["{}", "train domain={}", "train algo={}", "eval checkpoint={}", "train --{}"]
)
def test_no_escape_reaches_the_terminal_in_a_mistake(dialrl, line):
    status, _, err = dialrl(*line.format("a\x1b]0;b\x07\x9b\u202e").split())
    assert (status, "]0;b" in err, err.replace("\n", "").isprintable()) == (1, True, True)


def test_no_escape_reaches_the_terminal_in_a_table(capsys):
    console.print(Table("a\x1b[2Jb"))
    assert "a?[2J" in capsys.readouterr().out


def test_a_printed_path_can_be_pasted_whatever_its_bytes():
    path = os.fsdecode(b"it's \xff\x1b\\x")
    echoed = subprocess.run(["bash", "-c", f"printf %s {quoted(path)}"], capture_output=True)
    assert (quoted(path).isprintable(), echoed.stdout) == (True, os.fsencode(path))


def test_an_ascii_locale_can_name_any_file(tmp_path):
    (tmp_path / "é/algo").mkdir(parents=True)
    (tmp_path / "é/algo/mine.yaml").write_text("defaults: [dqn, _self_] # é", encoding="utf-8")
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    words = ["train", "algo=mine", "out=é", "--cfg", "job", "--config-dir", tmp_path / "é"]
    printed = subprocess.check_output([sys.executable, "-m", "dialrl", *words], env=ascii_only)
    assert b"out: \\xe9\n" in printed


@pytest.mark.parametrize(
    ("source", "last_line"),
    [("import json\njson.loads('[')", "JSONDecodeError"), ("def broken(:", "SyntaxError")],
)
def test_a_mistake_in_a_users_code_shows_only_their_traceback(
    dialrl, tmp_path, monkeypatch, source, last_line
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr("dialrl.registry._registered", {"algo": {}, "sim": {}})
    Path("conf/sim").mkdir(parents=True)
    Path("conf/sim/mine.yaml").write_text("_target_: faulty_code.Simulator\nfamily: paper")
    Path("faulty_code.py").write_text(source)
    status, _, err = dialrl("train", "sim=mine", "--config-dir", "conf")
    assert (status, re.findall(r'File ".*/(.*)"', err)) == (1, ["faulty_code.py"])
    assert last_line in err.splitlines()[-1]
    assert not Path("outputs").exists()


def test_help_explains_the_keys_of_a_named_preset(dialrl):
    out = " ".join(dialrl("train", "algo=dqn", "--help").out.split())
    assert re.search(r"algo.duelling=false \w.* \(bool\)", out)
    assert "seeds=1 how many consecutive seeds" in out
