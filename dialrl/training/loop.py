"""The one training loop: play `update_every` dialogues, let the agent learn, and again."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Int, PyTree

from dialrl.core import Agent, Simulator, Statistics
from dialrl.draws import Key, fold, seed_key
from dialrl.programs import Program
from dialrl.training.policies import Exploring, Handcrafted
from dialrl.training.rollout import play
from dialrl.training.streams import Stream, dialogue_keys


class Progress(NamedTuple):
    """All that a seed's training carries, so all that resuming it needs."""

    learner: PyTree
    played: Int[Array, ""]  # training dialogues learned from
    key: Key


def start(agent: Agent, simulator: Simulator, seed: int) -> Progress:
    return _start(agent, simulator, seed_key(seed))


def advance(
    agent: Agent, simulator: Simulator, progress: Progress, dialogues: int
) -> tuple[Progress, dict[str, float]]:
    """Train on until `dialogues` in all, and give the mean statistics of the rounds played.

    It uses up `progress`. Weights change only after whole rounds, so a round that would pass
    `dialogues` is left for the next call: where training pauses never changes what is learned.
    """
    rounds = (dialogues - int(progress.played)) // agent.update_every
    if rounds <= 0:
        return progress, {}
    progress, totals = _play_rounds(agent, simulator, progress, np.int32(rounds))
    return progress, {name: float(total) / rounds for name, total in totals.items()}


@Program
def _start(agent: Agent, simulator: Simulator, key: Key) -> Progress:
    learner = agent.init(fold(key, int(Stream.WEIGHTS)))
    if count := agent.warm_start_dialogues:
        keys = dialogue_keys(key, Stream.WARM_START, jnp.arange(count + 1))
        dialogues, _ = play(simulator, Handcrafted(), keys[:-1], agent.views)
        learner = agent.warm_start(learner, dialogues, keys[-1])
    # A weakly typed leaf would make the second call of the loop compile again.
    learner = jax.tree.map(lambda x: jnp.asarray(x, jnp.result_type(x)), learner)
    return Progress(learner, jnp.int32(0), key)


@partial(Program, donated=2)
def _play_rounds(
    agent: Agent, simulator: Simulator, progress: Progress, rounds: Int[ArrayLike, ""]
) -> tuple[Progress, Statistics]:
    @jax.jit  # traced once, for both the names of the statistics and the loop
    def play_round(progress: Progress) -> tuple[Progress, Statistics]:
        learner, played, key = progress
        keys = dialogue_keys(key, Stream.TRAINING, played + jnp.arange(agent.update_every))
        fresh, outcome = play(simulator, Exploring(agent, learner, played), keys)
        played += agent.update_every
        learning = fold(fold(key, int(Stream.UPDATES)), played)
        learner, statistics = agent.learn(learner, fresh, played, learning)
        scores = {"train_success": outcome.success.mean(), "train_reward": outcome.reward.mean()}
        return Progress(learner, played, key), scores | statistics

    def add_round(_: int, carry: tuple[Progress, Statistics]) -> tuple[Progress, Statistics]:
        progress, statistics = play_round(carry[0])
        return progress, jax.tree.map(jnp.add, carry[1], statistics)

    totals = dict.fromkeys(play_round.eval_shape(progress)[1], jnp.float32(0))
    return lax.fori_loop(0, rounds, add_round, (progress, totals))
