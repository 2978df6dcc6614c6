"""Runs, pooled into results: one for each method on each task, over all of its seeds."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from dialrl.errors import UserError
from dialrl.runs.intervals import interval
from dialrl.runs.records import SCORES, Row, RunRecord, Summary, find_runs, flattened, read_run

Settings = dict[str, str]


class Estimate(NamedTuple):
    """A mean and its 95% interval."""

    mean: float
    low: float
    high: float


class Test(NamedTuple):
    """Which policy a row of metrics scored, and on which test users."""

    train_seed: int | None  # None if it was not trained
    test_seed: int
    dialogues: int


@dataclass(eq=False)
class Result:
    """Runs that differ only in their seeds. `naming.name` fills in the labels."""

    task_settings: Settings
    trained_on: Settings  # empty if it was not trained
    method_settings: Settings
    runs: list[RunRecord] = field(default_factory=list)
    rows: dict[Test, Row] = field(default_factory=dict)
    method: str = ""  # what sets it apart from the other results on its task
    task: str = ""  # what sets its task apart from the others
    environment: str = ""  # the same, leaving out the error rate

    @property
    def summary(self) -> Summary:
        """That of one run, for what they all share."""
        return self.runs[0].summary

    @property
    def finished(self) -> bool:
        return all(run.summary["finished"] for run in self.runs)

    @property
    def noise(self) -> float:
        return float(self.summary["test_noise"])

    @property
    def measures(self) -> list[str]:
        return [*SCORES, *self.summary["measures"]]

    @property
    def is_trained(self) -> bool:
        return self.summary["training"] is not None

    @property
    def has_curve(self) -> bool:
        """An evaluation scores finished weights, and so does not show when they became good."""
        return self.is_trained and self.summary["kind"] == "train"

    @property
    def repeats(self) -> bool:
        """Whether several runs made the same test, which counts once."""
        return sum(len(run.metrics) for run in self.runs) > len(self.rows)

    @cached_property
    def planned_seeds(self) -> int:
        if self.summary["kind"] == "train":
            return len({seed for run in self.runs for seed in run.summary["seeds"]})
        return len(self.replicates(self.last))

    @cached_property
    def points(self) -> dict[int, dict[Test, Row]]:
        """The tests after each number of training dialogues."""
        points: dict[int, dict[Test, Row]] = defaultdict(dict)
        for test in sorted(self.rows, key=lambda test: test[::-1]):
            points[test.dialogues][test] = self.rows[test]
        return dict(points)

    @property
    def last(self) -> int:
        return max(self.points)

    def over(self, dialogues: int) -> str:
        """What an interval is over: training `seeds`, `tests` of one policy, or `dialogues`."""
        tests = self.points[dialogues]
        if len({test.train_seed for test in tests}) > 1:
            return "seeds"
        return "tests" if len(tests) > 1 else "dialogues"

    def replicates(self, dialogues: int) -> dict[tuple[int, ...], list[Row]]:
        """The independent observations, each under its seeds: all the tests of one training seed
        are one observation, unless there is no other training seed.
        """
        by_seed: dict[int | None, dict[int, Row]] = defaultdict(dict)
        over_seeds = self.over(dialogues) == "seeds"
        for test, row in self.points[dialogues].items():
            by_seed[test.train_seed if over_seeds else test.test_seed][test.test_seed] = row
        return {
            (seed or 0, *rows): list(rows.values())
            for seed, rows in sorted(by_seed.items(), key=lambda item: item[0] or 0)
        }

    def means(self, dialogues: int) -> list[Row]:
        """A row of scores for each replicate."""
        return [
            {key: fmean(row[key] for row in rows) for key in rows[0]} if len(rows) > 1 else rows[0]
            for rows in self.replicates(dialogues).values()
        ]

    def scores(self, measure: str, dialogues: int) -> list[float]:
        return [float(row[measure]) for row in self.means(dialogues)]

    def estimate(self, measure: str, dialogues: int) -> Estimate:
        """Over the seeds that have come this far."""
        rows = self.means(dialogues)
        low, high = interval(measure, rows, self.summary["test_dialogues"])
        return Estimate(fmean(row[measure] for row in rows), low, high)

    def final(self, measure: str) -> Estimate:
        return self.estimate(measure, self.last)

    def reaches(self, level: float) -> int | None:
        """The first test point of a learning curve at which mean success is at least `level`."""
        points = self.points if self.has_curve else ()
        return next((at for at in points if fmean(self.scores("success", at)) > level - 1e-6), None)

    def agrees_with(self, run: RunRecord) -> bool:
        """Equal settings and seeds give equal weights and scores, unless something else differs."""
        if any(
            [row[name] for name in SCORES] != [self.rows[test][name] for name in SCORES]
            for test, row in tests_of(run).items()
            if test in self.rows
        ):
            return False
        weights = _weights_of(run)
        return all(
            weights.get(policy, digest) == digest
            for other in self.runs
            for policy, digest in _weights_of(other).items()
        )


def read_runs(folders: Iterable[Path]) -> tuple[list[RunRecord], list[UserError]]:
    """The runs at or under the folders, and what is wrong with each that cannot be read."""
    found: dict[Path, Path] = {}
    for folder in folders:
        if not folder.is_dir():
            raise UserError(f"{folder} is not a folder. Name a run's, or one that holds runs.")
        if not (inside := find_runs(folder)):
            raise UserError(f"{folder} holds no runs. `dialrl train out={folder}` would make one.")
        found |= {path.resolve(): path for path in inside}
    runs, damaged = [], []
    for path in found.values():
        try:
            runs.append(read_run(path))
        except UserError as error:
            damaged.append(error)
    if not runs:
        raise damaged[0] if damaged else UserError("Name a run's folder, or one that holds runs.")
    return runs, damaged


def cut_short(run: RunRecord, dialogues: int) -> RunRecord:
    """A run as if it had ended at its last test within so many training dialogues."""
    summary, rows = run.summary, [row for row in run.metrics if row["dialogues"] <= dialogues]
    if len(rows) == len(run.metrics):
        return run
    if summary["kind"] != "train" or not rows:
        raise UserError(
            f"{run.folder} tested its policy only after more than until={dialogues} training "
            "dialogues.\nLeave that folder out, or raise until."
        )
    end, training = max(row["dialogues"] for row in rows), summary["training"]
    shorter = {
        "dialogues": end,
        "finished": summary["finished"] or (summary["dialogues"] or 0) >= end,
        "per_seed": [row | {"weights": None} for row in summary["per_seed"]],
        "training": training and training | {"train": training["train"] | {"dialogues": end}},
    }
    return run._replace(metrics=rows, summary=summary | shorter)


def pool(runs: list[RunRecord]) -> list[Result]:
    """Runs are pooled only if their task, training, starting weights and code are all the same."""
    tasks = [run.summary[side] for run in runs for side in ("test_task", "train_task")]
    known = _keys_known_to_all([task for task in tasks if task])
    alike: dict[str, list[Result]] = defaultdict(list)
    for run in runs:
        summary = run.summary
        settings = (
            _task_settings(summary["test_task"], known),
            _task_settings(summary["train_task"], known) if summary["train_task"] else {},
            _method_settings(run),
        )
        candidates = alike[repr([sorted(part.items()) for part in settings])]
        result = next((each for each in candidates if each.agrees_with(run)), None)
        if result is None:
            candidates.append(result := Result(*settings))
        result.runs.append(run)
        result.rows |= tests_of(run)
    return [result for results in alike.values() for result in results]


def tests_of(run: RunRecord) -> dict[Test, Row]:
    summary = run.summary
    if summary["kind"] == "eval":
        seeds = {row["seed"]: (row["train_seed"], row["test_seed"]) for row in summary["per_seed"]}
    else:
        seeds = {seed: (seed if summary["training"] else None, seed) for seed in summary["seeds"]}
    return {Test(*seeds[row["seed"]], row["dialogues"]): row for row in run.metrics}


def _weights_of(run: RunRecord) -> dict[tuple[int, int], str]:
    return {
        (row["train_seed"], run.summary["dialogues"]): row["weights"]
        for row in run.summary["per_seed"]
        if row["weights"]
    }


def _keys_known_to_all(tasks: list[dict[str, Any]]) -> dict[str, set[str]]:
    """For each version of a simulator, the keys that all these tasks record."""
    known: dict[str, set[str]] = {}
    for task in tasks:
        keys = set(flattened(task["settings"]))
        known[task["version"]] = known.get(task["version"], keys) & keys
    return known


def _task_settings(task: dict[str, Any], known: dict[str, set[str]]) -> Settings:
    """A key that an earlier release lacked counts only if it was changed from its default."""
    changed = flattened(task["changed"] or {})
    own = {
        f"sim.{key}": value
        for key, value in flattened(task["settings"]).items()
        if key in known[task["version"]] or key in changed or key.partition(".")[0] in changed
    }
    return _as_text(
        {
            "domain": task["domain"]["name"],
            "domain.hash": task["domain"]["hash"],
            "sim": task["preset"],
            "sim.version": task["version"],
            "noise": task["noise"],
            **own,
            **flattened(task["code"] or {}, "sim.code."),
        }
    )


def _method_settings(run: RunRecord) -> Settings:
    summary = run.summary
    training = summary["training"] or {}
    sections = {key: training.get(key) or {} for key in ("algo", "train", "demos", "logs")}
    then, now = training.get("code") or {}, summary["code"] or {}
    sections["code"] = {module: _both(then.get(module), now.get(module)) for module in then | now}
    found = {key.removesuffix(".name"): value for key, value in flattened(sections).items()}
    for key in ("train.noise_range", "train.test_dialogues", "train.save_every"):
        found.pop(key, None)
    found |= {
        "algo": summary["algo"],
        "init": "+".join(training.get("init") or ()) or None,
        "chosen": training.get("chosen"),
        "kind": summary["kind"],
        "test_dialogues": summary["test_dialogues"],
        "dialrl": _both(training.get("source"), summary["source"]),
    }
    if summary["kind"] == "eval" and training:
        found["train.dialogues"] = summary["dialogues"]
        if not (summary["train_task"] or sections["logs"]):  # the first release left that out
            found |= {"checkpoint": summary["checkpoint"], "run": str(run.folder.absolute())}
            found["train_noise"] = summary["train_noise"]
    if found.get("demos") == "none":
        del found["demos"]
    elif found.get("demos.use", "replay") != "replay" and found.get("train.dialogues") == 0:
        found["demos.use"] = "pretrain, no RL"
    return _as_text(found)


def _both(trained: str | None, tested: str | None) -> str | None:
    """The digest of code in training, and then in the test if it has been edited since."""
    return "+".join(filter(None, dict.fromkeys((trained, tested)))) or None


def _as_text(values: dict[str, Any]) -> Settings:
    return {key: _text(value) for key, value in values.items() if value is not None}


def _text(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_text, value))}]"
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.12g}" if isinstance(value, float) else str(value)
