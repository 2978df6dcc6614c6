"""The one training loop: play `update_every` dialogues, let the agent learn, and again."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Int, PyTree

from dialrl.backend.draws import Key, fold, seed_key
from dialrl.backend.programs import cached_jit
from dialrl.core import Agent, Simulator, Statistics
from dialrl.training.policies import Exploring, Handcrafted
from dialrl.training.rollout import play
from dialrl.training.streams import Stream, dialogue_keys


class TrainState(NamedTuple):
    """All that a seed's training carries, so all that resuming it needs."""

    learner: PyTree
    dialogues_seen: Int[Array, ""]  # training dialogues learned from
    key: Key


def start(agent: Agent, simulator: Simulator, seed: int) -> TrainState:
    return _start(agent, simulator, seed_key(seed))


def advance(
    agent: Agent, simulator: Simulator, state: TrainState, dialogues: int
) -> tuple[TrainState, dict[str, float]]:
    """Train on until `dialogues` in all, and give the mean statistics of the rounds played.

    It uses up `progress`. Weights change only after whole rounds, so a round that would pass
    `dialogues` is left for the next call: where training pauses never changes what is learned.
    """
    rounds = (dialogues - int(state.dialogues_seen)) // agent.update_every
    if rounds <= 0:
        return state, {}
    state, totals = _play_rounds(agent, simulator, state, np.int32(rounds))
    return state, {name: float(total) / rounds for name, total in totals.items()}


@cached_jit
def _start(agent: Agent, simulator: Simulator, key: Key) -> TrainState:
    learner = agent.init(fold(key, int(Stream.WEIGHTS)))
    if count := agent.warm_start_dialogues:
        keys = dialogue_keys(key, Stream.WARM_START, jnp.arange(count + 1))
        dialogues, _ = play(simulator, Handcrafted(), keys[:-1], agent.views)
        learner = agent.warm_start(learner, dialogues, keys[-1])
    # A weakly typed leaf would make the second call of the loop compile again.
    learner = jax.tree.map(lambda x: jnp.asarray(x, jnp.result_type(x)), learner)
    return TrainState(learner, jnp.int32(0), key)


@partial(cached_jit, donated=2)
def _play_rounds(
    agent: Agent, simulator: Simulator, state: TrainState, rounds: Int[ArrayLike, ""]
) -> tuple[TrainState, Statistics]:
    @jax.jit  # traced once, for both the names of the statistics and the loop
    def play_round(state: TrainState) -> tuple[TrainState, Statistics]:
        learner, dialogues_seen, key = state
        keys = dialogue_keys(key, Stream.TRAINING, dialogues_seen + jnp.arange(agent.update_every))
        fresh, outcome = play(simulator, Exploring(agent, learner, dialogues_seen), keys)
        dialogues_seen += agent.update_every
        learning = fold(fold(key, int(Stream.UPDATES)), dialogues_seen)
        learner, statistics = agent.learn(learner, fresh, dialogues_seen, learning)
        scores = {"train_success": outcome.success.mean(), "train_reward": outcome.reward.mean()}
        return TrainState(learner, dialogues_seen, key), scores | statistics

    def add_round(_: int, carry: tuple[TrainState, Statistics]) -> tuple[TrainState, Statistics]:
        state, statistics = play_round(carry[0])
        return state, jax.tree.map(jnp.add, carry[1], statistics)

    totals = dict.fromkeys(play_round.eval_shape(state)[1], jnp.float32(0))
    return lax.fori_loop(0, rounds, add_round, (state, totals))
