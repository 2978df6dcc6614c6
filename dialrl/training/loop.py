"""The one training loop: play `update_every` dialogues, let the agent learn, and again."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int, PyTree

from dialrl.backend.draws import Key, fold, seed_key
from dialrl.backend.programs import cached_jit, on_device
from dialrl.core import Agent, Dialogues, Simulator, Statistics
from dialrl.errors import UserError
from dialrl.training.arena import Arena, new_learner, strongly_typed, warm_started
from dialrl.training.policies import Handcrafted, with_own_views
from dialrl.training.rollout import play
from dialrl.training.streams import Stream, dialogue_keys

_COUNT, _KEY = jax.ShapeDtypeStruct((), np.int32), jax.ShapeDtypeStruct((2,), np.uint32)


class TrainState(NamedTuple):
    """All that a seed's training carries, so all that resuming it needs."""

    learner: PyTree
    dialogues_seen: Int[Array, ""]  # training dialogues learned from
    key: Key


class Trainer:
    """Trains an agent on a simulator, on the thread that made it."""

    def __init__(self, agent: Agent, simulator: Simulator) -> None:
        self._agent, self._simulator = with_own_views(agent), simulator
        self._arena = Arena(agent, simulator)
        # The shapes and types of its states.
        self.template: Any = TrainState(self._arena.learner_shapes, _COUNT, _KEY)  # type: ignore[arg-type]
        self._learn = learn.program(self._agent, self.template, self._arena.prepare_rounds())
        self._learn.prepare()
        self._rates = on_device(self._agent)

    def start(self, seed: int) -> TrainState:
        agent, key = self._agent, seed_key(seed)
        learner = new_learner(agent, fold(key, int(Stream.WEIGHTS)))
        if count := agent.warm_start_dialogues:
            keys = dialogue_keys(key, Stream.WARM_START, np.arange(count + 1))
            dialogues, _ = play(self._simulator, Handcrafted(), keys[:-1], agent.views)
            learner = warm_started(agent, learner, dialogues, keys[-1])
        return TrainState(learner, *on_device((np.int32(0), key)))

    def advance(self, state: TrainState, dialogues: int) -> tuple[TrainState, dict[str, float]]:
        """Train on until `dialogues` in all, and give the mean statistics of the rounds played.

        It uses up `state`. Weights change only after whole rounds, so a round that would pass
        `dialogues` is left for the next call: where training pauses never changes what is learned.
        """
        rounds = (dialogues - int(state.dialogues_seen)) // self._agent.update_every
        if rounds <= 0:
            return state, {}
        update, stream = self._learn.callable(), on_device(fold(state.key, int(Stream.TRAINING)))
        ends, measured = [], []
        for _ in range(rounds):
            fresh, ended = self._arena.play_round(state.learner, state.dialogues_seen, stream)
            state, statistics = update(self._rates, state, fresh)
            ends.append(ended)
            measured.append([np.asarray(value)[()] for value in statistics.values()])
        if np.isfinite(measured).all():  # or else that is the fault to report
            self._arena.check_mask(np.concatenate(ends), "explore")
        outcome = self._arena.outcome(np.concatenate(ends))
        means = {
            "train_success": outcome.success.mean(dtype=float),
            "train_reward": outcome.reward.mean(dtype=float),
            **dict(zip(statistics, np.mean(measured, axis=0, dtype=float), strict=True)),
        }
        return state, {name: float(means[name]) for name in sorted(means)}


def start(agent: Agent, simulator: Simulator, seed: int) -> TrainState:
    return Trainer(agent, simulator).start(seed)


def advance(
    agent: Agent, simulator: Simulator, state: TrainState, dialogues: int
) -> tuple[TrainState, dict[str, float]]:
    return Trainer(agent, simulator).advance(state, dialogues)


@partial(cached_jit, donated=1)
def learn(agent: Agent, state: TrainState, fresh: Dialogues) -> tuple[TrainState, Statistics]:
    """One round's update, from dialogues played anywhere. It uses up `state`."""
    dialogues_seen = state.dialogues_seen + len(fresh.mask)
    key = fold(fold(state.key, int(Stream.UPDATES)), dialogues_seen)
    learner, statistics = agent.learn(state.learner, fresh, dialogues_seen, key)
    if shaped := [name for name, value in statistics.items() if jnp.ndim(value)]:
        raise UserError(f"{type(agent).__name__}.learn must give {shaped[0]} as a single number.")
    learner = _like(state.learner, learner, agent)
    return TrainState(learner, dialogues_seen, state.key), statistics


def _like(before: PyTree, learner: PyTree, agent: Agent) -> PyTree:
    learner = strongly_typed(learner)
    given, made = (
        [f"learner{jax.tree_util.keystr(path)}: {x.dtype}{list(x.shape)}" for path, x in leaves]
        for leaves in map(jax.tree.leaves_with_path, (before, learner))
    )
    for old, new in zip([*given, "nothing more"], [*made, "nothing more"], strict=False):
        if old != new:
            raise UserError(
                f"{type(agent).__name__}.learn must return a learner like the one it was given, "
                f"which has {old}. It returned {new}."
            )
    return learner
