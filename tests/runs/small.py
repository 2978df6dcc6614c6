"""One small run that most tests of runs and commands share, so that it is compiled once."""

import subprocess
import sys
import time

from dialrl.config.compose import compose
from dialrl.runs import checkpoints

SMALL = {
    "sim": "tcbot",
    "sim.max_turns": 10,
    "algo": "a2c_er",
    "algo.hidden": "[8]",
    "algo.replay": 16,
    "algo.minibatch": 4,
    "algo.warm_up": 4,
    "train.dialogues": 200,
    "train.test_every": 100,
    "train.test_dialogues": 40,
    "seeds": 2,
}


def config(out, changes=None):
    return compose("train", {**SMALL, "out": out, **(changes or {})})


def words(changes=None):
    return [f"{key}={value}" for key, value in (SMALL | (changes or {})).items()]


def learned(run, seed=None):
    """A run's metrics and the weights in its checkpoints, byte for byte."""
    lines = (run / "metrics.csv").read_text().splitlines()[1:]
    files = sorted((run / "checkpoints").glob(f"seed{'*' if seed is None else seed}-*"))
    return (
        [line for line in lines if seed is None or line.startswith(f"{seed},")],
        {file.name: checkpoints.read(file).weights for file in files},
    )


def spawn(*arguments):
    command = [sys.executable, "-m", "dialrl", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def wait_for(process, folder, pattern):
    while not any(folder.glob(pattern)):
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.005)
