"""Playing whole dialogues from the host: for learning from, or with everything kept."""

import math
from collections.abc import Iterator
from typing import NamedTuple, TypeVar

import jax
import numpy as np
from jaxtyping import PyTree

from dialrl.core import Dialogues, Outcome, Simulator
from dialrl.training.lanes import Decision, Lanes, Player, endless
from dialrl.training.policies import Policy
from dialrl.training.streams import Keys

T = TypeVar("T")


class Transcripts(NamedTuple):
    """All that happened in some dialogues. Leaves start with the axes [dialogues, steps]."""

    states: PyTree  # at each decision
    acts: PyTree
    memory: PyTree  # just after each decision
    dialogues: Dialogues
    final: PyTree  # the last states, without the axis of steps
    outcome: Outcome


def play(
    simulator: Simulator, policy: Policy, keys: Keys, views: tuple[str, ...] = ()
) -> tuple[Dialogues, Outcome]:
    """A whole dialogue for each key, in NumPy, with the rewards that an agent learns from."""
    batches = [(t.dialogues, t.outcome) for t in _batches(simulator, policy, keys, views)]
    dialogues, outcome = _joined(batches, len(keys))
    return dialogues._replace(
        reward=dialogues.reward * np.asarray(simulator.reward_factor, np.float32)
    ), outcome


def transcribe(
    simulator: Simulator, policy: Policy, keys: Keys, *, views: tuple[str, ...] = ()
) -> Transcripts:
    """The dialogues that `play` would give, with every state and act, and the true rewards."""
    return _joined(list(_batches(simulator, policy, keys, views)), len(keys))


def _batches(
    simulator: Simulator, policy: Policy, keys: Keys, views: tuple[str, ...]
) -> Iterator[Transcripts]:
    lanes = Lanes(simulator, size := simulator.test_batch, policy.views + views)
    player = Player(lanes, policy, views)
    for batch in np.resize(keys, (math.ceil(len(keys) / size), size, 2)):
        lanes.open(batch)
        rows, decisions = [lanes.rows()], []
        for _ in range(simulator.spec.max_steps):
            decisions.append(player.decide())
            lanes.step()
            rows.append(lanes.rows())
        decided = jax.tree.map(lambda *steps: np.stack(steps, axis=1), *decisions)
        yield transcripts_of(lanes, np.stack(rows, axis=1), decided)


def _joined(batches: list[T], count: int) -> T:
    return jax.tree.map(lambda *parts: np.concatenate(parts)[:count], *batches)


def transcripts_of(lanes: Lanes, rows: np.ndarray, decided: Decision) -> Transcripts:
    """From the rows [..., steps + 1, words] before and after each decision."""
    before, after = lanes.layout.unpack(rows[..., :-1, :]), lanes.layout.unpack(rows[..., 1:, :])
    last = lanes.layout.unpack(rows[..., -1, :])
    if not last.report.done.all():
        raise endless(lanes.simulator)
    action, reward, mask = after.report.action, after.report.reward, ~before.report.done
    dialogues = Dialogues(*decided.observation, action, reward, mask, decided.extras)
    return Transcripts(
        before.state, after.act, decided.memory, dialogues, last.state, last.report.outcome
    )
