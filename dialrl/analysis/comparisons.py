"""Each method against a baseline: at the end of training, and in area under the curve."""

import csv
import math
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from dialrl.analysis import bootstrap
from dialrl.analysis.bootstrap import Sample
from dialrl.analysis.naming import split
from dialrl.analysis.results import Result
from dialrl.runs.intervals import LEVEL
from dialrl.runs.records import DIALOGUES, score_text

ENOUGH_SEEDS = 5

_AREA = "_auc"
_MEASURES = ("success", "reward", f"success{_AREA}", f"reward{_AREA}")
_STATISTICS: dict[str, bootstrap.Statistic] = {
    "mean": bootstrap.mean_difference,
    "iqm": bootstrap.iqm_difference,
    "probability_of_improvement": bootstrap.improvement,
}
_BLOCKS = 100  # of test dialogues, which are resampled in place of the dialogues themselves


class Comparison(NamedTuple):
    """A row of comparisons.csv."""

    method: str
    baseline: str
    task: str
    tasks: int
    measure: str
    statistic: str
    difference: float  # or the probability of improvement
    low: float
    high: float
    significant: bool
    paired: bool
    over: str
    seeds: int
    baseline_seeds: int
    enough_seeds: bool
    dialogues: int  # of training: where the method was scored, or where the area ends
    baseline_dialogues: int
    corrected_for: int  # comparisons


class _Pair(NamedTuple):
    """One measure of a method and of its baseline on one task, ready to resample."""

    ours: Result
    theirs: Result
    measure: str
    samples: tuple[Sample, Sample]
    dialogues: tuple[int, int]


def compare(results: list[Result], baselines: list[str]) -> list[Comparison]:
    """Rows for each task, then over all the tasks that a method and its baseline share.

    Each of those two families is corrected for its size by Bonferroni's rule.
    """
    finished = [result for result in results if result.finished]
    pairs = [
        pair
        for ours in finished
        for theirs in finished
        if theirs.method in baselines and ours.method not in baselines and ours.task == theirs.task
        for measure in _MEASURES
        if (pair := _pair(ours, theirs, measure))
    ]
    across = split(pairs, lambda pair: (pair.ours.method, pair.theirs.method, pair.measure))
    families = (
        [([pair], "mean") for pair in pairs],
        [(tasks, name) for tasks in across if len(tasks) > 1 for name in _STATISTICS],
    )
    return [_compare(*each, len(family)) for family in families for each in family]


def _pair(ours: Result, theirs: Result, measure: str) -> _Pair | None:
    """An area is taken over the test points that both have.

    A fixed policy has them all, and so does one that only imitated, without training dialogues.
    """
    sides, name = (ours, theirs), measure.removesuffix(_AREA)
    points = [[side.last] for side in sides]
    if name != measure:
        learners = [side for side in sides if side.is_trained and side.last]
        if not learners or not all(side.has_curve for side in learners):
            return None
        common = sorted(set.intersection(*(set(side.points) for side in learners)))
        if len(common) < 2:
            return None
        points = [common if side in learners else [side.last] for side in sides]
    seeds = [tuple(side.replicates(side.last)) for side in sides]
    groups: list[Hashable] = [(side, seeds[side]) for side in range(2)]
    if [each[1:] for each in seeds[0]] == [each[1:] for each in seeds[1]]:  # the same test users
        groups = [seeds[0]] * 2
        if name == measure and (blocks := _paired_dialogues(sides, name)):
            return _Pair(*sides, measure, blocks, (ours.last, theirs.last))
    first, second = map(_sample, sides, [name] * 2, points, groups)
    return _Pair(*sides, measure, (first, second), (points[0][-1], points[1][-1]))


def _sample(result: Result, name: str, points: list[int], group: Hashable) -> Sample:
    curves = np.array([result.scores(name, at) for at in points])
    span = points[-1] - points[0]
    scores = np.trapezoid(curves, points, axis=0) / span if span else curves[0]
    if len(scores) > 1:
        return Sample(scores, group)
    _, low, high = result.final(name)
    return Sample(scores, (result.method, group), error=(high - low) / 2 / 1.96)


def _paired_dialogues(sides: tuple[Result, Result], name: str) -> tuple[Sample, Sample] | None:
    """Two single tests on the same users are compared dialogue by dialogue, if both kept them."""
    files = [side.runs[0].folder / DIALOGUES for side in sides]
    (count, *others) = {side.summary["test_dialogues"] for side in sides}
    single = all(side.over(side.last) == "dialogues" for side in sides)
    if others or count < 2 or not single or not all(file.is_file() for file in files):
        return None
    samples, blocks = [], min(count, _BLOCKS)
    for side, file in zip(sides, files, strict=True):
        try:
            with file.open(encoding="utf-8-sig", newline="") as lines:
                scores = np.array([row[name] for row in csv.DictReader(lines)], float)
        except (ValueError, KeyError, csv.Error):
            return None
        if len(scores) != count or not abs(scores.mean() - side.final(name).mean) < 1e-4:
            return None
        totals = np.bincount(np.arange(count) % blocks, scores)
        samples.append(Sample(totals * blocks / count, ("blocks", blocks)))
    return samples[0], samples[1]


def _compare(pairs: list[_Pair], statistic: str, family: int) -> Comparison:
    level = 1 - (1 - LEVEL) / family
    ours, theirs = ([pair.samples[side] for pair in pairs] for side in range(2))
    paired = all(a.group == b.group for a, b in zip(ours, theirs, strict=True))
    if statistic != "mean":  # these are about whole runs, never blocks of dialogues
        ours, theirs = ([_whole(pair, side) for pair in pairs] for side in range(2))
    estimate, low, high = bootstrap.difference(_STATISTICS[statistic], ours, theirs, level)

    # Equal scores in every run leave no spread, yet a finite test can miss what is rare.
    is_chance = statistic == "probability_of_improvement"
    runs = [min(len(a.scores), len(b.scores)) for a, b in zip(ours, theirs, strict=True)]
    if is_chance:
        trials, swing = sum(runs), max(estimate, 1 - estimate)
    else:
        trials = sum(min(map(_dialogues_tested, pair[:2])) for pair in pairs)
        swing = max(1.0, *(float(np.abs(sample.scores).max()) for sample in (*ours, *theirs)))
    unseen = swing * -math.expm1(math.log(1 - level) / trials)
    low, high = min(low, estimate - unseen), max(high, estimate + unseen)
    if is_chance:
        low, high = max(low, 0.0), min(high, 1.0)
    elif pairs[0].measure.startswith("success"):
        low, high = max(low, -1.0), min(high, 1.0)

    first, sides = pairs[0], [side for pair in pairs for side in pair[:2]]
    seeds = [min(len(each.replicates(each.last)) for each in sides[at::2]) for at in range(2)]
    return Comparison(
        method=first.ours.method,
        baseline=first.theirs.method,
        task=first.ours.task if len(pairs) == 1 else f"{len(pairs)} tasks",
        tasks=len(pairs),
        measure=first.measure,
        statistic=statistic,
        difference=estimate,
        low=low,
        high=high,
        significant=not low <= (0.5 if is_chance else 0.0) <= high,
        paired=paired,
        over=first.ours.over(first.ours.last),
        seeds=seeds[0],
        baseline_seeds=seeds[1],
        enough_seeds=all(
            _training_seeds(side) >= ENOUGH_SEEDS for side in sides if side.is_trained
        ),
        dialogues=max(pair.dialogues[0] for pair in pairs) * first.ours.is_trained,
        baseline_dialogues=max(pair.dialogues[1] for pair in pairs) * first.theirs.is_trained,
        corrected_for=family,
    )


def _whole(pair: _Pair, side: int) -> Sample:
    result = (pair.ours, pair.theirs)[side]
    if result.over(result.last) != "dialogues" or len(pair.samples[side].scores) == 1:
        return pair.samples[side]
    return _sample(result, pair.measure, [result.last], "one test")


def _dialogues_tested(result: Result) -> int:
    return len(result.points[result.last]) * result.summary["test_dialogues"]


def _training_seeds(result: Result) -> int:
    return len({test.train_seed for test in result.points[result.last]})


def mean_over_tasks(results: list[Result], measure: str) -> bootstrap.Difference:
    """One method's mean final score, with its 95% interval."""
    samples = [
        _sample(result, measure, [result.last], tuple(result.replicates(result.last)))
        for result in results
    ]
    zeros = [Sample(np.zeros(1), None)] * len(samples)
    return bootstrap.difference(bootstrap.mean_difference, samples, zeros, LEVEL)


def statements(comparisons: list[Comparison]) -> list[str]:
    """A sentence for each method and baseline, about all the tasks that they share."""
    sentences = []
    for rows in split(comparisons, lambda row: (row.method, row.baseline)):
        widest = max(row.tasks for row in rows)
        shown = {(row.measure, row.statistic): row for row in rows if row.tasks == widest}
        sentences.append(_statement(shown))
    return sentences


def _statement(rows: dict[tuple[str, str], Comparison]) -> str:
    first = rows["success", "mean"]

    def clause(measure: str) -> str:
        row, name = rows[measure, "mean"], measure.removesuffix(_AREA)
        verdict = "does not differ significantly"
        if row.significant:
            verdict = f"is significantly {'higher' if row.difference > 0 else 'lower'}"
        return f"{name} {verdict} ({_with_interval(row, name, signed=True)})"

    end = "at the end"
    if 0 < first.dialogues != first.baseline_dialogues > 0:
        end = f"after {first.dialogues} training dialogues against {first.baseline_dialogues}"
    parts = [f"{end}, {clause('success')} and {clause('reward')}"]
    if area := rows.get((f"success{_AREA}", "mean")):
        until = max(area.dialogues, area.baseline_dialogues)
        both = f"{clause(f'success{_AREA}')} and {clause(f'reward{_AREA}')}"
        parts.append(f"in area under the curve to {until} dialogues, {both}")
    if first.tasks > 1:
        iqm, chance = rows["reward", "iqm"], rows["reward", "probability_of_improvement"]
        parts.append(
            "the interquartile mean of the final reward differs by "
            f"{_with_interval(iqm, 'reward', signed=True)}, and the probability of improvement is "
            f"{_with_interval(chance, 'reward', signed=False)}"
        )
    counts = " and ".join(map(str, dict.fromkeys((first.seeds, first.baseline_seeds))))
    units = "test dialogues" if counts == "1" else f"{counts} seeds"
    pairing = "paired" if first.paired else "unpaired"
    caveat = f" Too few seeds to judge the method: train {ENOUGH_SEEDS} or more."
    return (
        f"{first.method} against {first.baseline} on {first.task}: {'; '.join(parts)} "
        f"({LEVEL:.0%} bootstrap intervals, {pairing} over {units},"
        f" corrected for {first.corrected_for} comparisons).{caveat * (not first.enough_seeds)}"
    )


def _with_interval(row: Comparison, name: str, signed: bool) -> str:
    def text(value: float) -> str:
        return "+" * (signed and value >= 0) + score_text(name, value)

    return f"{text(row.difference)} [{text(row.low)}, {text(row.high)}]"
