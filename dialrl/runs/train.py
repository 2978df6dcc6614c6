"""Starting a run, and going on with one. JAX is imported only once the inputs have been read."""

import errno
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

from dialrl.backend.runtime import available_cores
from dialrl.demos import settings as demos
from dialrl.errors import UserError
from dialrl.files import remove_partial_files
from dialrl.runs import checkpoints, policies, records, summaries
from dialrl.runs.checkpoints import Checkpoint
from dialrl.runs.folders import CHECKPOINTS, SETUP, claimed, locked, refuse_taken
from dialrl.runs.listener import Listener, NotFinite, Stopped, TensorBoardLog
from dialrl.runs.records import Config, Row, RunRecord, Summary
from dialrl.runs.resume import Manifest, read_manifest, stored_config
from dialrl.runs.summaries import Origin, Stopwatch
from dialrl.text import some

if TYPE_CHECKING:
    from dialrl.core import Domain, Simulator
    from dialrl.runs.seeds import Learning

_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def train(
    config: Config,
    *,
    command: str | None = None,
    listener: Listener | None = None,
    stop: Callable[[], bool] = lambda: False,
    cores: int | None = None,
    domain: "Domain | None" = None,
) -> RunRecord:
    """Train every seed of a checked config. Once `stop()` is true, save and raise `Stopped`.

    `cores` applies where the config leaves them open. `domain` is the config's, if already read.
    """
    if config["resume"]:
        raise UserError("resume= goes on with a run's own config. Call resume(folder) instead.")
    stopwatch = Stopwatch()
    refuse_taken(config["out"])
    _check_extras(config)
    earlier = checkpoints.read_run_checkpoints(Path(config["init"])) if config["init"] else []
    domain = domain or policies.domain_for(config, earlier[0] if earlier else None)
    config = {**config, "domain": config["domain"] or earlier[0].config["domain"]}

    parts, starts = RunParts.build(config, domain, *earlier[:1]), _starts(config, earlier)
    if parts.learning and parts.learning.logs:
        from dialrl.runs.offline import with_length

        config = with_length(config, parts.learning.logs)
    elif parts.learning and 0 < config["train"]["dialogues"] < parts.learning.agent.update_every:
        parts.notes.append("No update will run: train.dialogues is below algo.update_every.")
    if parts.learning and starts:
        learns = config["train"]["dialogues"] or parts.learning.demonstrations
        if not learns and len(starts) < config["seeds"]:
            raise UserError(
                f"With train.dialogues=0, seeds={config['seeds']} would count one policy of init= "
                "as several.\nTo test it several times, use `dialrl eval checkpoint= seeds=`."
            )
        for checkpoint in starts:
            policies.fitted_weights(checkpoint, config, parts.learning.agent, parts.simulator)
        parts.notes.append(_starts_in_words(config, starts, len(earlier)))
    with claimed(config["out"], config["algo"]["name"]) as folder:
        manifest = Manifest(
            config={**config, "out": str(folder)},
            commands=[command] if command else [],
            versions=summaries.versions_of(parts.simulator),
            domain=domain.to_plain(),
            origin=parts.origin._replace(init=sorted(each.digest for each in earlier) or None),
            initial_weights=[checkpoint.weights for checkpoint in starts],
        )
        run = Run(folder, manifest.config, manifest, parts, stopwatch)
        try:
            return run.run(listener or Listener(), stop, cores)
        except Exception as error:
            # After a mistake, resuming would only repeat it. Without these, `claimed` clears up.
            is_mistake = not isinstance(error, Stopped | NotFinite | BrokenPipeError)
            if is_mistake and getattr(error, "errno", 0) not in _DISK_FULL and not run.has_progress:
                (folder / SETUP).unlink(missing_ok=True)
                (folder / records.SUMMARY).unlink(missing_ok=True)
            raise


def resume(
    folder: Path,
    config: Config | None = None,
    *,
    command: str | None = None,
    listener: Listener | None = None,
    stop: Callable[[], bool] = lambda: False,
    cores: int | None = None,
) -> RunRecord:
    """Go on with a run. `config` may differ from its own only in `records.CHANGEABLE`."""
    stopwatch = Stopwatch()
    manifest = read_manifest(folder)
    with locked(folder):
        config = {**(config or stored_config(folder)), "out": str(folder)}
        manifest.refuse_changed_config(folder, config, "the config given")
        _check_extras(config)
        remove_partial_files(folder)
        with suppress(UserError):
            stopwatch.add(records.read_summary(folder))

        domain = policies.stored_domain(config["sim"], config["sim"], manifest.domain)
        parts = RunParts.build(config, domain)
        manifest.refuse_changed_versions(folder, summaries.versions_of(parts.simulator))
        manifest.refuse_changed_inputs(folder, parts.origin)
        if command and [command] != manifest.commands[-1:]:
            manifest.commands.append(command)
        if not (source := manifest.origin.source or "").endswith(now := parts.origin.source or ""):
            manifest = manifest._replace(origin=manifest.origin._replace(source=f"{source}+{now}"))
            parts.notes.append("dialrl's own code has changed since this run began.")
        run = Run(folder, config, manifest, parts, stopwatch)
        return run.run(listener or Listener(), stop, cores)


def _check_extras(config: Config) -> None:
    if config["tensorboard"] and not find_spec("tensorboardX"):
        raise UserError("tensorboard=true needs an extra: pip install '.[tensorboard]'")


def _seeds(config: Config) -> range:
    return range(config["seed"], config["seed"] + config["seeds"])


def _starts(config: Config, earlier: list[Checkpoint]) -> list[Checkpoint]:
    """Each seed goes on from the earlier one of its number. Failing that, they go in order."""
    by_seed = {checkpoint.seed: checkpoint for checkpoint in earlier}
    if by_seed.keys() >= set(_seeds(config)):
        return [by_seed[seed] for seed in _seeds(config)]
    return earlier[: config["seeds"]]


def _starts_in_words(config: Config, starts: list[Checkpoint], available: int) -> str:
    pairs = [f"{new} from {starts[at % len(starts)].seed}" for at, new in enumerate(_seeds(config))]
    said = f"Seeds start from those of init=, after {starts[0].dialogues} dialogues: {some(pairs)}."
    if len(starts) < available:
        return f"{said} That run has {available} seeds; seeds={available} would use them all."
    return f"{said} Some share a start." if len(starts) < config["seeds"] else said


class RunParts(NamedTuple):
    """What all the seeds of a run share."""

    simulator: "Simulator"  # for tests
    learning: "Learning | None"  # a fixed policy is only tested
    origin: Origin
    notes: list[str]

    @classmethod
    def build(cls, config: Config, domain: "Domain", start: Checkpoint | None = None) -> "RunParts":
        simulator = policies.load_simulator(config, domain)
        if policies.is_fixed(config["algo"]):
            return cls(simulator, None, Origin.of(simulator, None), [])
        from dialrl.runs.seeds import Learning

        agent = policies.agent_for(start, config, simulator)
        origin, training = Origin.of(simulator, type(agent)), simulator.for_training()
        if config.get("logs"):
            from dialrl.runs.offline import read_logs

            logs = read_logs(config, agent, simulator)
            learning = Learning(agent, training, None, logs)
            return cls(simulator, learning, origin._replace(logs=logs.digest), list(logs.notes))
        if span := config["train"]["noise_range"]:
            training = training.with_noise(*span)
        if not (settings := demos.check(config["demos"], config["algo"], config["sim"])):
            return cls(simulator, Learning(agent, training, None), origin, [])
        from dialrl.demos.demonstrations import prepare

        prepared = prepare(settings, agent, training)
        origin = origin._replace(demos=prepared.digest)
        return cls(simulator, Learning(agent, training, prepared), origin, list(prepared.lines))


class Run(Listener):
    """One process's work on a run. Its seeds report to it from their threads."""

    def __init__(
        self,
        folder: Path,
        config: Config,
        manifest: Manifest,
        parts: RunParts,
        stopwatch: Stopwatch,
    ) -> None:
        from dialrl.runs.offline import OfflineSeedRun
        from dialrl.runs.seeds import LearningSeedRun, SeedRun

        self._folder, self._config, self._manifest, self._parts = folder, config, manifest, parts
        self._stopwatch, self._lock = stopwatch, threading.Lock()
        self._end = config["train"]["dialogues"]
        self._listeners: list[Listener] = [TensorBoardLog(folder)] if config["tensorboard"] else []
        shared = folder, config, manifest, parts.simulator
        learning_run = OfflineSeedRun if config.get("logs") else LearningSeedRun
        self._seeds: dict[int, SeedRun] = {
            seed: learning_run(*shared, seed, parts.learning)
            if parts.learning
            else SeedRun(*shared, seed)
            for seed in _seeds(config)
        }
        if (reached := max(seed.log.dialogues for seed in self._seeds.values())) > self._end:
            raise UserError(
                f"train.dialogues={self._end} is below the {reached} that the run has played. "
                "Raise it."
            )

    @property
    def has_progress(self) -> bool:
        return any(seed.log.counted or len(seed.log.rows) > 1 for seed in self._seeds.values())

    def run(self, listener: Listener, stop: Callable[[], bool], cores: int | None) -> RunRecord:
        from dialrl.backend.workers import Workers

        folder, seeds = self._folder, self._seeds.values()
        self._workers = Workers(self._config["cores"] or cores or available_cores())
        self._listeners.append(listener)

        def stopping() -> bool:
            return self._workers.halting.is_set() or stop()

        self._manifest.write(folder)
        (folder / CHECKPOINTS).mkdir(exist_ok=True)
        records.write_config(folder, self._config)
        rows = [row for seed in seeds for row in seed.log.rows]
        self._metrics = records.MetricsFile(folder, rows)
        summary = self._write_summary(finished=False)
        try:
            for each in self._listeners:
                each.started(folder, self._config, summary, self._parts.notes)
                each.restored(rows)
                for seed in (seed for seed in seeds if seed.log.dialogues):
                    each.advanced(seed.seed, seed.log.dialogues)
            self._workers.run([partial(s.run, stopping, self) for s in seeds if not s.finished])
        finally:
            for each in self._listeners:
                each.ended()
        self._metrics.rewrite()
        if not self._write_summary(all(seed.finished for seed in seeds))["finished"]:
            raise Stopped(folder)
        return records.read_run(folder)

    def advanced(self, seed: int, dialogues: int) -> None:
        if self._seeds[seed].has_learned:
            self._workers.compiled.set()
        with self._lock:
            for listener in self._listeners:
                listener.advanced(seed, dialogues)

    def tested(self, row: Row) -> None:
        with self._lock:
            self._metrics.add(row)
            self._write_summary(finished=False)
            for listener in self._listeners:
                listener.tested(dict(row))

    def _write_summary(self, finished: bool) -> Summary:
        config, manifest, simulator = self._config, self._manifest, self._parts.simulator
        logs = [seed.log for seed in self._seeds.values()]
        summary = {
            "finished": finished,
            **self._scores(),
            "progress": fmean(log.dialogues / self._end for log in logs) if self._end else 1.0,
            "seeds": list(self._seeds),
            "test_dialogues": config["train"]["test_dialogues"],
            **summaries.setting_of("train", manifest.commands, config, simulator, manifest.origin),
            **summaries.training_of(config, manifest.origin, finished),
            **self._stopwatch.read(),
        }
        if self._parts.learning and (prepared := self._parts.learning.demonstrations):
            measured = [log.pretraining for log in logs if log.pretraining]
            keys = [key for key in next(iter(measured), ()) if all(key in m for m in measured)]
            means = {key: fmean(each[key] for each in measured) for key in keys}
            summary["demos"] = {**means, "digest": manifest.origin.demos, **prepared.counts}
        if self._parts.learning and (rated := self._parts.learning.logs):
            summary["logs"] = {"digest": rated.digest, **rated.counts}
        records.write_summary(self._folder, summary)
        return summary

    def _scores(self) -> Summary:
        """An unfinished run is scored at the last test point that every seed has reached."""
        seeds, learns = self._seeds.values(), self._parts.learning is not None
        # An extended run keeps the tests at its earlier ends, so the seeds' tests may not line up.
        tests = [{row["dialogues"]: row for row in list(seed.log.rows)} for seed in seeds]
        last = max(set.intersection(*map(set, tests)), default=None)
        rows = [by_point[last] for by_point in tests if last in by_point]
        identities = [
            summaries.identity(
                seed.seed,
                train_seed=seed.seed if learns else None,
                test_seed=seed.seed,
                weights=seed.log.digests.get(str(last)),
                init=seed.start_digest,
            )
            for seed in seeds
        ]
        measures = sorted(set.intersection(*(set(seed.log.measures) for seed in seeds)))
        test_dialogues = self._config["train"]["test_dialogues"]
        return summaries.scores_of(rows, identities, measures, test_dialogues)
