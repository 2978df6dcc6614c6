"""Runs, grouped into results: one for each setting, over all of its seeds."""

import os
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any, NamedTuple

from dialrl.runs.intervals import mean_interval
from dialrl.runs.manifests import flattened
from dialrl.runs.records import RunRecord

Settings = dict[str, str]

# Keys that change where or how fast a run happens, or that its summary states more exactly.
_IGNORED = {
    *("out", "resume", "seed", "seeds", "cores", "tensorboard", "experiment", "show"),
    *("train.save_every", "domain", "noise", "train.noise_range"),
}
_METHOD = ("algo", "demos", "demos.use")
_TASK = ("domain", "sim", "noise")


class Estimate(NamedTuple):
    """A mean and its 95% interval, which one seed does not give."""

    mean: float
    low: float | None = None
    high: float | None = None


@dataclass
class Result:
    settings: Settings
    runs: list[RunRecord]
    method: str = ""  # what sets it apart from other results on its task
    task: str = ""  # what sets its domain and simulator apart from others

    @cached_property
    def points(self) -> dict[int, dict[int, Mapping[str, Any]]]:
        """The scores by training dialogues, then by seed. A repeated seed counts once."""
        points: dict[int, dict[int, Mapping[str, Any]]] = defaultdict(dict)
        for run in self.runs:
            for row in run.metrics:
                points[int(row["dialogues"])].setdefault(int(row["seed"]), row)
        return dict(sorted(points.items()))

    @property
    def seeds(self) -> list[int]:
        """With any repeats."""
        return sorted(seed for run in self.runs for seed in run.summary["seeds"])

    @property
    def finished(self) -> bool:
        return all(run.summary["finished"] for run in self.runs)

    @property
    def noise(self) -> float:
        return float(self.runs[0].summary["test_noise"])

    @property
    def last(self) -> int | None:
        return max(self.points, default=None)

    def scores(self, metric: str, dialogues: int) -> list[float]:
        return [float(row[metric]) for row in self.points[dialogues].values()]

    def estimate(self, metric: str, dialogues: int) -> Estimate:
        """Over the seeds that have come this far."""
        scores = self.scores(metric, dialogues)
        if len(scores) == 1:
            return Estimate(scores[0])
        low, high = mean_interval(scores)
        if metric == "success":
            low, high = max(low, 0.0), min(high, 1.0)
        return Estimate(fmean(scores), low, high)

    def final(self, metric: str) -> Estimate:
        """At the last test point. A lone seed has the interval over its test dialogues."""
        assert self.last is not None
        estimate = self.estimate(metric, self.last)
        if estimate.low is not None:
            return estimate
        for run in self.runs:
            stored = run.summary.get("intervals") or {}
            if stored.get("over") == "dialogues" and run.summary["dialogues"] == self.last:
                return Estimate(estimate.mean, *stored.get(metric) or ())
        return estimate

    def reaches(self, level: float) -> int | None:
        """The first test point at which mean success is at least `level`."""
        reached = (at for at in self.points if fmean(self.scores("success", at)) >= level - 1e-6)
        return next(reached, None)


def group(runs: list[RunRecord]) -> list[Result]:
    """Runs are pooled only if all their settings, their data and their simulator are the same."""
    pooled: dict[frozenset[tuple[str, str]], Result] = {}
    for run in runs:
        settings = _settings(run)
        pooled.setdefault(frozenset(settings.items()), Result(settings, [])).runs.append(run)
    results = list(pooled.values())
    _shorten_paths(results)
    _name(results)
    order = {name: at for at, name in enumerate(dict.fromkeys(each.method for each in results))}
    return sorted(results, key=lambda each: (each.task, each.noise, order[each.method]))


def shared(results: list[Result]) -> Settings:
    """The main settings that all results have in common."""
    differing = _differing(results)
    first = results[0].settings
    return {key: first[key] for key in (*_METHOD, *_TASK) if key in first.keys() - differing}


def _settings(run: RunRecord) -> Settings:
    summary = run.summary
    found = {
        key.removesuffix(".name"): value
        for key, value in flattened(run.config).items()
        if key not in _IGNORED and value is not None
    }
    found |= {
        "algo": summary["algo"],
        "sim": summary["sim"],
        "domain": summary["domain"]["name"],
        "domain.hash": summary["domain"]["hash"],
        "sim.version": summary["versions"]["simulator"],
        "noise": summary["test_noise"],
        "command": summary["kind"],
    }
    # A checkpoint is one method at every error rate, also at the one that it was trained at.
    implied = summary["test_noise"] if summary["kind"] == "train" else None
    if summary.get("train_noise") not in (None, implied):
        found["train_noise"] = summary["train_noise"]
    if corpus := (summary.get("demos") or {}).get("digest"):
        found["demos.hash"] = corpus
    if found.get("demos") == "none":
        del found["demos"]
    elif found.get("train.dialogues") == 0 and found.get("demos.use") != "replay":
        found["demos.use"] = "pretrain, no RL"
    return {key: _text(value) for key, value in found.items()}


def _text(value: Any) -> str:
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def _shorten_paths(results: list[Result]) -> None:
    """Leave out the folders that all the paths of a key have in common."""
    for key in _differing(results):
        having = [r.settings for r in results if os.path.isabs(r.settings.get(key, ""))]
        if having:
            common = os.path.commonpath([os.path.dirname(settings[key]) for settings in having])
            for settings in having:
                settings[key] = os.path.relpath(settings[key], common)


def _differing(results: list[Result]) -> set[str]:
    keys = {key for result in results for key in result.settings}
    return {key for key in keys if len({result.settings.get(key) for result in results}) > 1}


def _split(results: list[Result], keys: tuple[str, ...]) -> list[list[Result]]:
    parts = defaultdict(list)
    for result in results:
        parts[tuple(map(result.settings.get, keys))].append(result)
    return list(parts.values())


def _phrase(settings: Settings, keys: list[str]) -> str:
    bare = ("algo", "domain", "sim")
    named = [(key, settings[key]) for key in keys if key in settings]
    return ", ".join(value if key in bare else f"{key}={value}" for key, value in named)


def _name(results: list[Result]) -> None:
    """Name results by the keys that differ, leaving out those that follow from `algo` or `sim`."""
    differing = _differing(results)
    versions = ("domain.hash", "sim.version")
    for alike in _split(results, ("domain", "sim")):
        keys: list[str] = [key for key in ("domain", "sim") if key in differing]
        keys += sorted(_differing(alike).intersection(versions))
        for result in alike:
            result.task = _phrase(result.settings, keys)
    # Methods that share a panel without meeting the same users must say so.
    conditions = {
        alike[0].task: {key for key in _differing(alike) if key.startswith(("sim.", "train_noise"))}
        for alike in _split(results, ("domain", "sim", *versions))
    }
    for alike in _split(results, (*_METHOD, "domain", "sim", *versions)):
        others = (_differing(alike) - {"noise"}) | conditions[alike[0].task]
        if "demos.path" in others:
            others.discard("demos.hash")
        keys = ["algo", *(key for key in _METHOD[1:] if key in differing), *sorted(others)]
        for result in alike:
            result.method = _phrase(result.settings, keys)
