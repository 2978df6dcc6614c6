import json
import os
import re
import shlex
import signal
import subprocess
import sys
import time

import pytest

from dialrl.backend import runtime
from dialrl.backend.caches import Cache
from dialrl.runs.records import read_run, read_summary
from dialrl.runs.train import train
from dialrl.signals import Stop
from dialrl.terminal import baselines, console, display
from dialrl.terminal.baselines import Baselines
from dialrl.terminal.display import chart
from tests.runs import small

LONG = {"train.dialogues": 3000, "train.test_every": 500, "train.save_every": 0}


def printed_command(out):
    return shlex.split(out.splitlines()[-1])[1:]


def test_train_prints_each_test_and_a_command_that_evaluates_it(dialrl, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, out, _ = dialrl("train", *small.words(), "out=my runs/é,a=b")
    assert (status, len(re.findall(r"(?m)^seed \d +dialogues", out))) == (0, 6)
    assert dialrl(*printed_command(out), "dialogues=40", "out=scored").status == 0
    trained, scored = read_summary(tmp_path / "my runs/é,a=b"), read_summary(tmp_path / "scored")
    assert scored["per_seed"] == trained["per_seed"]
    assert sum(scored["failures"].values()) == pytest.approx(1 - scored["success"])


def test_eval_shows_the_dialogues_that_it_scores(dialrl):
    words = ("algo=handcrafted", "sim=tcbot", "sim.max_turns=10", "dialogues=3", "show=3")
    out = dialrl("eval", *words).out
    rewards = [float(found) for found in re.findall(r"turns, reward (\S+)", out)]
    assert len(rewards) == len(re.findall(r"(?m)^  goal ", out)) == 3
    assert f"reward   {sum(rewards) / 3:.2f}" in out


def test_a_shown_dialogue_has_one_user_line_for_each_turn(dialrl):
    out = dialrl("eval", "algo=handcrafted", "dialogues=3", "show=3").out
    turns = sum(map(int, re.findall(r"success, (\d+) turns", out)))
    assert len(re.findall(r"(?m)^  user ", out)) == turns


def test_a_terminal_gets_the_curve_beside_the_reference_scores(dialrl, tmp_path, monkeypatch):
    terminal = console.SafeConsole(
        force_terminal=True, force_interactive=True, width=100, markup=False
    )
    for module in (console, display):
        monkeypatch.setattr(module, "console", terminal)
    known = {"handcrafted": {"success": 0.987, "reward": 1, "turns": 2}}
    monkeypatch.setattr(Baselines, "start", lambda self, *_: self.scores.update(known))
    out = dialrl("train", *small.words(), f"out={tmp_path}").out
    assert all(part in out for part in ("Test success", "0.987", "400/400", "left"))


def test_the_chart_puts_a_rising_curve_from_corner_to_corner():
    rows = chart({0: 0.0, 100: 1.0}, 100, {}, width=25, height=5).plain.splitlines()
    assert (rows[0][5], rows[4][-1]) == (" ", " ")
    assert " " not in (rows[0][-1], rows[4][5])


@pytest.mark.slow
def test_a_run_that_is_terminated_and_then_killed_ends_as_an_unbroken_one(dialrl, tmp_path):
    whole, run = train(small.config(tmp_path / "whole", LONG)).folder, tmp_path / "broken"
    process = small.spawn("train", *small.words(LONG), f"out={run}")
    small.wait_for(process, run, "resume/seed0*")
    process.terminate()
    command = printed_command(process.communicate()[0])
    assert process.returncode == 128 + signal.SIGTERM
    assert not read_run(run).summary["finished"]

    process = small.spawn(*command)
    small.wait_for(process, run, "checkpoints/seed1-at*0.msgpack")
    process.kill()
    process.communicate()
    assert not read_run(run).summary["finished"]

    assert dialrl(*command).status == 0
    assert small.learned(run) == small.learned(whole)


@pytest.mark.slow
def test_baselines_are_measured_once_for_each_setting(small_run, tmp_path, monkeypatch):
    monkeypatch.setattr(baselines, "_CACHE", Cache(str(tmp_path), 1))
    _, config, _, summary = read_run(small_run)
    first, again, other = Baselines(), Baselines(), Baselines()
    first.start(small_run, config, summary, None)
    while not first.process.stdout.closed:
        time.sleep(0.05)
    again.start(small_run, config, summary, None)
    assert (again.process, again.scores) == (None, first.scores)
    assert sorted(first.scores) == ["handcrafted", "random"]

    other.start(small_run, config | {"noise": 0.5}, summary, None)
    other.close()
    assert not other.scores


def test_the_baselines_process_ends_when_the_runs_does(small_run):
    process = subprocess.Popen([sys.executable, "-m", baselines.__name__], stdin=subprocess.PIPE)
    task = [str(small_run), read_run(small_run).config, None, ["random"] * 100_000]
    process.communicate(json.dumps(task).encode() + b"\n")  # a killed run's pipe closes likewise
    assert process.returncode == 0


def test_the_chart_can_do_with_ascii():
    drawn = chart({0: 0.0, 100: 1.0}, 100, {"green": 0.5}, 25, 5, ascii_only=True).plain
    assert drawn.isascii()
    assert {"*", "-"} <= set(drawn)


def test_a_run_is_finished_and_saved_when_its_reader_leaves(dialrl, tmp_path, monkeypatch):
    reading, writing = os.pipe()
    os.close(reading)
    run = tmp_path / os.fsdecode(b"not \xff UTF-8")
    with open(writing, "w") as pipe:
        monkeypatch.setattr(sys, "stdout", pipe)
        assert dialrl("train", *small.words(), f"out={run}").status == 0
    assert read_run(run).summary["finished"]


def test_compiling_is_announced_once_and_only_when_it_happens(capsys):
    for compiles, printed in ((0, ""), (2, "Compiling...\n")):
        with display.run_display(Stop()):
            for listener in runtime.on_compile * compiles:
                listener()
        assert capsys.readouterr().out == printed
