"""Training one seed: compiled stretches, and between them the tests, checkpoints and saves."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, NoReturn

import jax
import numpy as np
from jaxtyping import PyTree

from dialrl import registry
from dialrl.core import Agent, Outcome, Simulator
from dialrl.errors import UserError
from dialrl.runs import checkpoints
from dialrl.runs.checkpoints import Checkpoint
from dialrl.runs.listener import Listener, NotFinite
from dialrl.runs.policies import fixed_policy, measures_of, scores_of
from dialrl.runs.records import Config, Row
from dialrl.runs.resume import Manifest, StateFile
from dialrl.training import loop
from dialrl.training.evaluate import evaluate
from dialrl.training.loop import TrainState
from dialrl.training.policies import Learned

if TYPE_CHECKING:
    from dialrl.demos.demonstrations import Demonstrations
    from dialrl.demos.ratings import RatedDialogues

_STRETCH = 50  # dialogues between chances to stop
_SNAPSHOTS = 5  # checkpoints kept from along the way
_WORK_PER_SAVE = 50  # at least this many times the cost of a save passes before the next
_LARGE_RATE = 0.05  # a learning rate that can make a network diverge


class Learning(NamedTuple):
    """What the seeds of a run that learns share."""

    agent: Agent
    simulator: Simulator  # for training
    demonstrations: "Demonstrations | None"
    logs: "RatedDialogues | None" = None


class SeedRun:
    """One seed's tests, checkpoints and saves. On its own it runs a fixed policy."""

    def __init__(
        self, folder: Path, config: Config, manifest: Manifest, simulator: Simulator, seed: int
    ) -> None:
        self.seed = seed
        self._folder, self._config, self._manifest = folder, config, manifest
        self._simulator, self._file = simulator, StateFile(folder, manifest, seed)
        self._end, self._test_every = config["train"]["dialogues"], config["train"]["test_every"]
        self.log = self._file.read_log()
        self.start_digest: str | None = None  # of the weights from `init=`
        self.has_learned = False  # in this process, which has then compiled every program
        self._signature: dict[str, str] | None = None
        self._state: PyTree = None
        self._outcome: Outcome | None = None

    @property
    def finished(self) -> bool:
        return bool(self.log.rows) and self.log.rows[-1]["dialogues"] == self._end

    def run(self, stop: Callable[[], bool], listener: Listener) -> None:
        """Train until the end or until `stop()`, then save."""
        if stop():
            return
        self._begin()
        pause = self._config["train"]["save_every"]
        save_at = time.monotonic() + pause
        while True:
            if self._test_is_due():
                listener.tested(self._test())
            leaving = self.finished or stop()
            if leaving or time.monotonic() >= save_at:
                began = time.thread_time()
                self._file.write(self.log, self._state)
                cost = time.thread_time() - began
                save_at = time.monotonic() + max(pause, _WORK_PER_SAVE * cost)
            if leaving:
                self._state = None  # a replay can be large, and other seeds are still to run
                return
            self._advance()
            listener.advanced(self.seed, self.log.dialogues)

    def _begin(self) -> None:
        """Make or restore the state that training carries."""

    def _advance(self) -> None:
        self.log.dialogues = self._next_multiple(self._test_every)

    def _play_test(self) -> tuple[Outcome, PyTree]:
        """The test's outcome, and the weights that played it."""
        if self._outcome is None:  # a fixed policy plays the same dialogues at every test
            policy, count = fixed_policy(self._config["algo"]), self._test_dialogues
            self._outcome = evaluate(self._simulator, policy, count, self.seed)
        return self._outcome, {}

    @property
    def _test_dialogues(self) -> int:
        return self._config["train"]["test_dialogues"]

    def _next_multiple(self, period: int) -> int:
        return min(self._end, (self.log.dialogues // period + 1) * period)

    def _test_is_due(self) -> bool:
        at, rows = self.log.dialogues, self.log.rows
        tested = bool(rows) and rows[-1]["dialogues"] == at
        return not tested and (at == self._end or at % self._test_every == 0)

    def _test(self) -> Row:
        log, (outcome, weights) = self.log, self._play_test()
        row = {**scores_of(outcome), "seed": self.seed, "dialogues": log.dialogues}
        row |= {name: float(f"{total / log.counted:.6g}") for name, total in log.totals.items()}
        self._write_checkpoints(weights, row)
        log.rows.append(row)
        log.measures = [name for name in measures_of(outcome) if all(name in r for r in log.rows)]
        log.totals, log.counted = {}, 0
        return row

    def _write_checkpoints(self, weights: PyTree, row: Row) -> None:
        at, tags, packed = row["dialogues"], ["last"], checkpoints.pack_weights(weights)
        if all(row["reward"] > earlier["reward"] for earlier in self.log.rows):
            tags.append("best")
        if jax.tree.leaves(weights):
            self.log.digests[str(at)] = checkpoints.digest_of(packed)
            spacing = self._test_every * math.ceil(self._end / self._test_every / _SNAPSHOTS)
            tags += [f"at{at}"] if at < self._end and at % spacing == 0 else []
        for tag in tags:
            chosen = "best" if tag == "best" else None
            origin = self._manifest.origin._replace(start=self.start_digest, chosen=chosen)
            checkpoint = Checkpoint(
                self._config, self._manifest.domain, self.seed, at, packed, origin, self._signature
            )
            checkpoints.write(checkpoints.path_of(self._folder, self.seed, tag), checkpoint)


class LearningSeedRun(SeedRun):
    """One seed of an agent, which learns between its tests."""

    _state: TrainState

    def __init__(
        self,
        folder: Path,
        config: Config,
        manifest: Manifest,
        simulator: Simulator,
        seed: int,
        learning: Learning,
    ) -> None:
        super().__init__(folder, config, manifest, simulator, seed)
        self._agent, self._training_simulator, self._demonstrations, self._logs = learning
        self._trainee = self._agent  # with the demonstrations' loss added, if there is one
        self._signature = registry.signature(self._agent, simulator)
        self._initial_weights = None
        if initial := manifest.initial_weights:
            self._initial_weights = initial[(seed - config["seed"]) % len(initial)]
            self.start_digest = checkpoints.digest_of(self._initial_weights)

    def _begin(self) -> None:
        if self._demonstrations:
            self._trainee = self._demonstrations.agent(self.seed)
        self._trainer = loop.Trainer(self._trainee, self._training_simulator)
        self._state = self._restored() if self.log.rows else self._fresh()

    def _fresh(self) -> TrainState:
        agent = self._trainee
        state = self._trainer.start(self.seed)
        if self._initial_weights is None and not self._demonstrations:
            return state
        weights = agent.weights(state.learner)
        if self._initial_weights is not None:
            weights = checkpoints.unpack_weights(self._initial_weights, agent)
        if self._demonstrations:
            weights, accuracies = self._demonstrations.pretrain(self.seed, weights)
            self.log.pretraining = dict(accuracies)
        return _owned(state._replace(learner=agent.with_weights(state.learner, weights)))

    def _restored(self) -> TrainState:
        state = self._file.read_state(self._trainer.template)
        if not 0 <= self.log.dialogues - int(state.dialogues_seen) < self._agent.update_every:
            raise UserError(f"{self._file.path} is damaged: it disagrees with itself. Remove it.")
        return _owned(state)

    def _advance(self) -> None:
        """Stretches end at fixed counts, so the clock never changes a figure."""
        log, before = self.log, int(self._state.dialogues_seen)
        until = min(self._next_multiple(self._test_every), self._next_multiple(_STRETCH))
        self._state, means = self._trainer.advance(self._state, until)
        learned_from = int(self._state.dialogues_seen) - before
        if taken := means.keys() & log.rows[0].keys():  # the first test has only scores
            raise UserError(f"The agent's statistic {min(taken)} has a score's name. Rename it.")
        for name, mean in means.items():
            if not math.isfinite(mean):
                self._give_up(name, until)
            log.totals[name] = log.totals.get(name, 0.0) + mean * learned_from
        log.counted, log.dialogues = log.counted + learned_from, until
        self.has_learned |= learned_from > 0

    def _weights(self) -> PyTree:
        return self._agent.weights(self._state.learner)

    def _play_test(self) -> tuple[Outcome, PyTree]:
        weights = self._weights()
        if name := checkpoints.first_not_finite(weights):
            self._give_up(f"the weights' {name}", self.log.dialogues)
        policy = Learned(self._agent, weights)
        return evaluate(self._simulator, policy, self._test_dialogues, self.seed), weights

    def _give_up(self, name: str, dialogues: int) -> NoReturn:
        last = checkpoints.path_of(self._folder, self.seed, "last")
        message = (
            f"Training stopped: {name} was no longer finite by dialogue {dialogues} of seed "
            f"{self.seed}. {advice(self._config, self._manifest.origin.code or {}, dialogues)}"
        )
        if not last.exists():
            raise UserError(message)
        raise NotFinite(f"{message}\nThe last good checkpoint is {last}")


def advice(config: Config, outside_code: dict[str, str], dialogues: int) -> str:
    """What may mend a value that is not finite. A rate is blamed only where it is large."""
    section = "algo" if dialogues else "demos"  # before any dialogue, only pre-training has run
    section = "offline" if config.get("logs") else section
    rates = {key: rate for key, rate in config[section].items() if "learning_rate" in key}
    for key, rate in rates.items():
        if isinstance(rate, float) and rate >= _LARGE_RATE:
            return f"Try a smaller {section}.{key} than {rate:g}."
    if outside_code:
        return f"Look for a division by 0 or a log of 0 in {', '.join(outside_code)}."
    small = "Its learning rate is small, so look" if rates else "Look"
    return f"{small} for an extreme value among the keys of algo, demos and sim that you changed."


def _owned(state: TrainState) -> TrainState:
    """Give each leaf a buffer of its own, since the loop writes over them."""
    return jax.device_put(jax.tree.map(np.array, state))
