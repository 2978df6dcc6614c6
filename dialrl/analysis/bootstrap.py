"""Bootstrap intervals for the difference between two methods, on one task or over several."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy import stats

RESAMPLES = 2000

Scores = Float[np.ndarray, "*resamples replicates"]
Statistic = Callable[[list[Scores], list[Scores]], Float[np.ndarray, "*resamples"]]


class Sample(NamedTuple):
    """One method's scores on one task: one for each seed, or for each block of test dialogues."""

    scores: Scores
    group: Hashable  # samples of one group share their seeds, and so are resampled together
    error: float = 0.0  # the standard error of a lone score, which resampling cannot see


class Difference(NamedTuple):
    estimate: float
    low: float
    high: float


def mean_difference(ours: list[Scores], theirs: list[Scores]) -> Float[np.ndarray, "*resamples"]:
    return _over_tasks([a.mean(-1) - b.mean(-1) for a, b in zip(ours, theirs, strict=True)])


def iqm_difference(ours: list[Scores], theirs: list[Scores]) -> Float[np.ndarray, "*resamples"]:
    """The interquartile mean is that of the middle half of all runs (Agarwal et al., 2021)."""
    return _interquartile_mean(ours) - _interquartile_mean(theirs)


def improvement(ours: list[Scores], theirs: list[Scores]) -> Float[np.ndarray, "*resamples"]:
    """The chance that a run of ours beats one of theirs on the same task. A tie counts half."""
    signs = (np.sign(a[..., None] - b[..., None, :]) for a, b in zip(ours, theirs, strict=True))
    return _over_tasks([(1 + sign.mean((-1, -2))) / 2 for sign in signs])


def _over_tasks(values: list[np.ndarray]) -> np.ndarray:
    return np.mean(np.broadcast_arrays(*values), axis=0)


def _interquartile_mean(tasks: list[Scores]) -> np.ndarray:
    """Each task weighs the same, however many seeds it has."""
    resamples = np.broadcast_shapes(*(scores.shape[:-1] for scores in tasks))
    runs = np.concatenate([np.broadcast_to(s, (*resamples, s.shape[-1])) for s in tasks], -1)
    weights = np.concatenate([np.full(s.shape[-1], 1 / s.shape[-1] / len(tasks)) for s in tasks])
    order = runs.argsort(-1)
    inside = np.diff(np.clip(weights[order].cumsum(-1), 0.25, 0.75), prepend=0.25)
    return 2 * (inside * np.take_along_axis(runs, order, -1)).sum(-1)


def difference(
    statistic: Statistic, ours: list[Sample], theirs: list[Sample], level: float
) -> Difference:
    """The bootstrap's percentile interval, widened to Student's on its standard error.

    Percentiles alone follow a skewed spread, but with few seeds they are far too narrow.
    """
    samples = [*ours, *theirs]
    sizes = {sample.group: len(sample.scores) for sample in samples if len(sample.scores) > 1}

    def resampled(groups: list[Hashable], *picks: np.ndarray) -> np.ndarray:
        chosen = dict(zip(groups, picks, strict=True))
        drawn = [sample.scores[chosen.get(sample.group, ...)] for sample in samples]
        return statistic(drawn[: len(ours)], drawn[len(ours) :])

    def distribution(groups: list[Hashable]) -> np.ndarray:
        return stats.bootstrap(
            [np.arange(sizes[group]) for group in groups],
            lambda *picks, axis: resampled(groups, *(pick.astype(int) for pick in picks)),
            n_resamples=RESAMPLES,
            batch=500,
            method="percentile",
            rng=0,
        ).bootstrap_distribution

    estimate = float(resampled([]))
    apart = {group: distribution([group]) for group in sizes}
    # The bootstrap's variance is too small by (n - 1) / n.
    variances = [(apart[group].var() * n / (n - 1), n - 1.0) for group, n in sizes.items()]
    if statistic is not improvement:
        errors: dict[Hashable, float] = defaultdict(float)
        for sample in samples:
            errors[sample.group] += sample.error / len(ours)
        variances += [(error**2, math.inf) for error in errors.values()]
    tail = (1 - level) / 2
    half_width = _student(variances, tail)
    low, high = estimate - half_width, estimate + half_width
    if sizes:
        together = distribution(list(sizes)) if len(sizes) > 1 else next(iter(apart.values()))
        lowest, highest = np.quantile(together, [tail, 1 - tail]).tolist()
        low, high = min(low, lowest), max(high, highest)
    return Difference(estimate, low, high)


def _student(variances: list[tuple[float, float]], tail: float) -> float:
    """Half an interval for a sum of variances, by Welch and Satterthwaite."""
    total = sum(variance for variance, _ in variances)
    spread = sum(variance**2 / degrees for variance, degrees in variances)
    degrees = total**2 / spread if spread else math.inf
    return float(stats.t.isf(tail, degrees)) * math.sqrt(total)
