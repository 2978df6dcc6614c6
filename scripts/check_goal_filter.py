"""Check the goal filter's chance that an offer meets the whole goal, against the true goals.

python -m scripts.check_goal_filter RUN...
"""

import sys

import jax
import numpy as np

from dialrl.config.compose import compose
from dialrl.runs.policies import load_policies
from dialrl.simulators.pydial.system.slot_features import next_offer
from dialrl.training.evaluate import transcribe_tests

DIALOGUES, BINS = 1000, 10


@jax.jit
def suits(database, states):
    def of_one(state):
        return database.meets(next_offer(state.tracker), state.user.goal.values[:-1]).all()

    return jax.vmap(of_one)(states)


def check(run):
    """On every turn of the first seed's tests on which some row matches."""
    loaded = load_policies(compose("eval", {"checkpoint": run}))[0]
    simulator, views = loaded.simulator, ("goal_dialogue",)
    played = transcribe_tests(simulator, loaded.policy, DIALOGUES, loaded.seed, views)
    turns = played.dialogues.mask & played.states.tracker.now.rows.any(axis=-1)
    states = jax.tree.map(lambda leaf: leaf[turns], played.states)
    truth = np.asarray(suits(simulator.system.database, states))
    column = simulator.spec.view(*views).block("next_offer").start
    chance = played.dialogues.views["goal_dialogue"][turns, column].clip(1e-4, 1 - 1e-4)

    def log_loss(chance):
        return -np.log(np.where(truth, chance, 1 - chance)).mean()

    error = np.abs(np.bincount((chance * BINS).astype(int), chance - truth)).sum() / len(truth)
    print(
        f"{run}: log loss {log_loss(chance):.3f} (a constant has {log_loss(truth.mean()):.3f}),"
        f" calibration error {error:.3f}"
    )


if __name__ == "__main__":
    for run in sys.argv[1:]:
        check(run)
