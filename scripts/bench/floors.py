"""python -m scripts.bench.floors RUN: what a run's matrix products cost alone, in NumPy's BLAS.

Each product is as large as the algorithm allows, with no padding. Only updates are counted.
"""

import json
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from flax.serialization import msgpack_restore

from dialrl.runs import checkpoints
from dialrl.runs.records import Config, read_metrics
from scripts.bench.cases import decisions

_FED_BY_DATA = ("hidden0", "input")  # layers that pass no error down


class Product(NamedTuple):
    rows: int
    inner: int
    columns: int
    count: float


Layers = dict[str, tuple[int, int]]


def product_seconds(run: Path) -> float | None:
    """None for an agent whose work is not a fixed list of products."""
    kept = [checkpoints.read(path) for path in checkpoints.locate(run)]
    config = kept[0].config
    name = config["algo"]["name"]
    if name not in _WORK or config["algo"].get("update_unit") == "pass":
        return None
    layers = {key: part["kernel"].shape for key, part in msgpack_restore(kept[0].weights).items()}
    return len(kept) * sum(map(_seconds, _WORK[name](config, layers, _mean_steps(run, config))))


def _mean_steps(run: Path, config: Config) -> float:
    return decisions(config["sim"]["name"], np.mean([row["turns"] for row in read_metrics(run)]))


def _passes(layers: Layers, rows: float, forward: float, backward: float = 0) -> list[Product]:
    rows, products = max(1, round(rows)), []
    for name, (inputs, outputs) in layers.items():
        products += [
            Product(rows, inputs, outputs, forward),
            Product(inputs, rows, outputs, backward),
            Product(rows, outputs, inputs, backward * (name not in _FED_BY_DATA)),
        ]
    return products


def _rounds(config: Config, idle_dialogues: float = 0) -> float:
    return max(0, config["train"]["dialogues"] - idle_dialogues) / config["algo"]["update_every"]


def _actor_critic(config: Config, layers: Layers, steps: float) -> list[Product]:
    """A trust region adds the average policy, and keeps three gradients apart."""
    algo = config["algo"]
    updates = _rounds(config, algo.get("warm_up", 0))
    rows = steps * algo.get("minibatch", algo["update_every"])
    forward, backward = (2, 3) if algo.get("trust_region") else (1, 1)
    return _passes(layers, rows, forward * updates, backward * updates)


def _enacer(config: Config, layers: Layers, steps: float) -> list[Product]:
    """The Gram matrix takes half of each layer's products of inputs, and of errors."""
    algo = config["algo"]
    updates, rows = _rounds(config, algo["warm_up"]), round(steps * algo["minibatch"])
    gram = [Product(rows, size, rows, updates / 2) for shape in layers.values() for size in shape]
    return _passes(layers, rows, updates, updates) + gram


def _dqn(config: Config, layers: Layers, steps: float) -> list[Product]:
    algo = config["algo"]
    updates = algo["updates"] * _rounds(config, algo["warm_up"] / steps)
    return _passes(layers, algo["minibatch"], (2 + algo["double"]) * updates, updates)


def _recurrent(config: Config, layers: Layers, steps: float) -> list[Product]:
    """Both networks burn in over half a dialogue, on average, then read a window and one turn."""
    algo = config["algo"]
    updates, batch, window = algo["updates"] * _rounds(config), algo["minibatch"], algo["window"]
    burn_in, read = max(0, steps - window) / 2, window + 1
    supervised = window * (algo["name"] == "hybrid")
    tracking = (2 * (burn_in + read) + supervised, read + supervised)
    turns = {
        "input": tracking,
        "recurrent": tracking,
        "q": (2 * read, read),
        "value": (2 * read, read),
    }
    products = []
    for name, shape in layers.items():
        forward, backward = turns.get(name, (supervised, supervised))
        at_once = 1 if name == "recurrent" else read
        counts = updates * forward / at_once, updates * backward / at_once
        products += _passes({name: shape}, batch * at_once, *counts)
    return products


_WORK = {
    **dict.fromkeys(("tracer", "a2c", "a2c_er", "acer"), _actor_critic),
    **dict.fromkeys(("dqn", "ddqn"), _dqn),
    **dict.fromkeys(("drqn", "hybrid"), _recurrent),
    "enacer": _enacer,
}


def _seconds(product: Product) -> float:
    rows, inner, columns, count = product
    left, right, out = (
        np.ones(shape, np.float32) for shape in ((rows, inner), (inner, columns), (rows, columns))
    )
    timings = []
    for _ in range(5):
        began = time.thread_time()
        for _ in range(20):
            np.matmul(left, right, out=out)
        timings.append((time.thread_time() - began) / 20)
    return count * min(timings)


if __name__ == "__main__":
    print(json.dumps(product_seconds(Path(sys.argv[1]))))
