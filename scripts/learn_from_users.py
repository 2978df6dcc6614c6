"""Does a policy learn, over HTTP, from simulated users of a kind that it was not trained on?

    python -m scripts.learn_from_users [--algos slotq tracer dqn] [--seed 0] [--seeds 5]

Users rate only when all have talked, so each way of rating gets a copy of the same dialogues.
"""

import argparse
import shutil
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import numpy as np

from dialrl import api
from dialrl.config.compose import compose
from dialrl.runs.intervals import interval
from dialrl.runs.policies import load_policies
from dialrl.runs.records import Row, read_run
from scripts.serve_users import Client, serving, talk

# The first users say all that they want at once, are heard clearly, and take the first offer.
FIRST_USERS = {
    "sim.habits.inform_combination": 1,
    "sim.habits.req_alts_after_ven_rec1": 0,
    "sim.habits.req_alts_after_ven_rec2": 0,
    "sim.habits.confirm_random_constr": 0,
}
OTHER_USERS = {"sim": "pydial", "noise": 0.3, "sim.errors": "set3", "sim.patience": 2}
WRONG_SHARES = {"true ratings": 0.0, "10% wrong": 0.1, "all reversed": 1.0}
DIALOGUES, TESTS = 1000, 2000


def trained(out: Path, **settings: object) -> list[Row]:
    """A run's tests. One that is there already is not trained again."""
    protocol = {"train.test_every": 4000, "train.test_dialogues": TESTS, "cores": 1}
    return (read_run(out) if out.exists() else api.train(protocol | settings, out=out)).metrics


def one_seed(algo: str, seed: int, explore: float, folder: Path) -> dict[str, Row]:
    first, store = folder / "first", folder / f"explore{explore:g}.db"
    trained(first, algo=algo, seed=seed, **FIRST_USERS, **{"train.test_dialogues": 1})
    direct = trained(folder / "direct", algo=algo, seed=seed, **OTHER_USERS)[-1]
    served, successes, rows = [f"checkpoint={first}", f"seed={seed}", f"explore={explore}"], {}, {}
    for name, share in WRONG_SHARES.items():
        if not (out := folder / f"explore{explore:g}-wrong{share:g}").exists():
            if not successes:
                store.unlink(missing_ok=True)
                users = load_policies(compose("eval", {"checkpoint": first, **OTHER_USERS}))[0]
                with serving(*served, f"store={store}", "rate=100000") as url:
                    successes = talk(url, users.simulator, DIALOGUES, seed)
            are_wrong = np.random.default_rng(seed).permutation(DIALOGUES) < share * DIALOGUES
            with serving(*served, f"store={shutil.copy(store, f'{out}.db')}", "rate=100000") as url:
                client = Client(url)
                for (id, success), is_wrong in zip(successes.items(), are_wrong, strict=True):
                    client.post(f"/dialogues/{id}/rating", {"success": success != bool(is_wrong)})
        before, rows[name] = trained(out, init=first, logs=f"{out}.db", seed=seed, **OTHER_USERS)
    return {"before": before, **rows, "trained on them": direct}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--algos", nargs="+", default=["slotq", "tracer", "dqn"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--explore", type=float, default=0.2)
    parser.add_argument("--out", type=Path, default=Path("outputs/learn_from_users"))
    options = parser.parse_args()
    print("| Agent | Policy | Reward | Success | Share of the gap | Seeds that gain |")
    for algo in options.algos:
        rows = defaultdict(list)
        for seed in range(options.seed, options.seed + options.seeds):
            folder = options.out / f"{algo}{seed}"
            for name, row in one_seed(algo, seed, options.explore, folder).items():
                rows[name].append(row)
        rewards = {name: np.array([row["reward"] for row in own]) for name, own in rows.items()}
        gap = (rewards["trained on them"] - rewards["before"]).mean()
        for name, own in rows.items():
            gains, (low, high) = rewards[name] - rewards["before"], interval("reward", own, TESTS)
            print(
                f"| {algo} | {name} | {rewards[name].mean():.2f} ± {(high - low) / 2:.2f} "
                f"| {fmean(row['success'] for row in own):.3f} | {gains.mean() / gap:.0%} "
                f"| {(gains > 0).sum()} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
