"""Run folders with invented scores, for testing and timing reports without training."""

import itertools

import numpy as np

from dialrl.runs import records

AWKWARD_NAMES = [
    "<img src=x onerror=\"document.title='broken'\">",
    "=1+1",
    "_a_b & 100% $\\frac$ #{x}~^|",
]


def write_run(folder, curves, *, algo="tracer", noise=0.0, settings=None, sim_keys=(), **summary):
    """`curves` holds each seed's success after 0, 200, 400, ... dialogues."""
    folder.mkdir(parents=True)
    config = {"algo": {"name": algo, **(settings or {})}, "sim": {"name": "pydial"}}
    config["sim"].update(sim_keys)
    config |= {"demos": {"name": "none"}, "noise": noise, "out": str(folder), "seed": min(curves)}
    rows = [
        {"seed": seed, "dialogues": 200 * at, "success": p, "reward": 20 * p - 8, "turns": 8.0}
        for seed, curve in curves.items()
        for at, p in enumerate(curve)
    ]
    usual = {
        "format": records.SUMMARY_FORMAT,
        "kind": "train",
        "finished": True,
        "command": f"dialrl train algo={algo} noise={noise}",
        "algo": algo,
        "sim": "pydial",
        "seeds": list(curves),
        "dialogues": max((row["dialogues"] for row in rows), default=None),
        "train_noise": noise,
        "test_noise": noise,
        "versions": {"dialrl": "0.1.0", "jax": "0.10.2", "simulator": "1"},
        "domain": {"name": "restaurants", "hash": "aaaa"},
    }
    records.write_config(folder, config)
    records.MetricsFile(folder, rows)
    records.write_summary(folder, usual | summary)


def write_sweep(folder, runs=200):
    """Five seeds a run, over algorithms, error rates and learning rates."""
    rng = np.random.default_rng(0)
    grid = itertools.product((1e-3, 3e-4, 1e-4), range(18), ("tracer", "enacer", "dqn", "a2c"))
    for job, (rate, level, algo) in enumerate(itertools.islice(grid, runs)):
        rise = 1 - np.exp(-np.arange(21) / (len(algo) - 2 + 1e-3 / rate))
        curves = np.clip((1 - level / 50) * rise + rng.normal(0, 0.02, (5, 21)), 0, 1).tolist()
        settings = {"learning_rate": rate}
        write_run(
            folder / str(job),
            dict(enumerate(curves)),
            algo=algo,
            noise=level / 40,
            settings=settings,
        )
