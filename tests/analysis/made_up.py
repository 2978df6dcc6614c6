"""Run folders with invented scores, for testing and timing reports without training."""

import itertools

import numpy as np

from dialrl.runs import records, summaries

TEST_DIALOGUES = 500
ORIGIN = summaries.Origin("1", {"name": "restaurants", "hash": "aaaa"}, "ours", {}, {})

AWKWARD_NAMES = [
    "<img src=x onerror=\"document.title='broken'\">",
    "=1+1",
    "_a_b & 100% $\\frac$ #{x}~^|",
]


def _config(algo, noise, settings=None, sim="pydial", sim_keys=(), changed=(), dialogues=0):
    return {
        "algo": {"name": algo, **(settings or {})},
        "sim": {"name": sim, **dict(sim_keys)},
        "demos": {"name": "none"},
        "train": {"dialogues": dialogues},
        "noise": noise,
        "changed": list(changed),
        "seed": 0,
    }


def _row(seed, dialogues, success):
    scores = {"success": success, "reward": 20 * success - 8, "turns": 8.0}
    return {"seed": seed, "dialogues": dialogues, **scores, "reward_sd": 4.0, "turns_sd": 2.0}


def _write(folder, kind, config, trained, origin, rows, last, identities, seeds, finished=True):
    origin = ORIGIN._replace(**origin)
    command = f"dialrl {kind} algo={config['algo']['name']} noise={config['noise']}"
    summary = {
        "finished": finished,
        "seeds": seeds,
        "test_dialogues": TEST_DIALOGUES,
        **summaries.scores_of(last, identities, [], TEST_DIALOGUES),
        **summaries.setting_of(kind, [command], config, origin, origin),
        **summaries.training_of(trained, origin, finished),
    }
    folder.mkdir(parents=True)
    records.write_config(folder, config)
    records.MetricsFile(folder, rows)
    records.write_summary(folder, summary)


def write_run(folder, curves, *, algo="tracer", noise=0.0, origin=(), finished=True, **task):
    """`curves` holds each seed's success after 0, 200, 400, ... dialogues."""
    lengths = list(map(len, curves.values()))
    config = _config(algo, noise, dialogues=200 * max(max(lengths) - 1, 0), **task)
    rows = [_row(seed, 200 * at, p) for seed, ps in curves.items() for at, p in enumerate(ps)]
    last = [row for row in rows if row["dialogues"] == 200 * (min(lengths) - 1)]
    identities = [summaries.identity(*[row["seed"]] * 3) for row in last]
    _write(
        folder, "train", config, config, dict(origin), rows, last, identities, [*curves], finished
    )


def write_eval(folder, tests, *, algo="tracer", noise=0.0, trained=(), weights="w", **task):
    """`tests` holds the success by training seed and test seed, after 400 training dialogues."""
    config = _config(algo, noise, **task)
    training = _config(algo, **{"noise": noise, "dialogues": 400, **task, **dict(trained)})
    rows = [_row(test, 400, success) for (_, test), success in tests.items()]
    identities = [summaries.identity(test, seed, test, f"{weights}{seed}") for seed, test in tests]
    _write(folder, "eval", config, training, {}, rows, rows, identities, [t for _, t in tests])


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
