"""The 95% confidence intervals of every summary and report."""

import math
from collections.abc import Mapping, Sequence
from statistics import NormalDist, fmean, stdev

LEVEL = 0.95
_Z = NormalDist().inv_cdf((1 + LEVEL) / 2)
_MANY = 100  # from this many values on, Student's quantile is within 1.3% of the normal one
_POSSIBLE = {
    **dict.fromkeys(("success", "complete", "f1", "book_rate"), (0.0, 1.0)),
    "turns": (0.0, math.inf),
}

Interval = tuple[float, float]


def interval(name: str, rows: Sequence[Mapping[str, float]], test_dialogues: int) -> Interval:
    """For the mean of a score over rows, each of which is a test of so many dialogues.

    One row gives the interval over its dialogues. Several give Student's interval over the rows,
    widened to that over all their dialogues, since rows can agree by luck.
    """
    means = [row[name] for row in rows]
    count = int(sum(row.get(f"{name}_n", test_dialogues) for row in rows))
    mean = fmean(means)
    if name == "success":
        low, high = _wilson(mean, count)
    else:
        variance = fmean(row.get(f"{name}_sd", 0.0) ** 2 + (row[name] - mean) ** 2 for row in rows)
        if variance > 1e-12 and count > 1:
            half = _quantile(count) * math.sqrt(variance / (count if count >= _MANY else count - 1))
        else:  # all dialogues scored alike, but a share too small to be seen may score otherwise
            half = _wilson(0.0, count)[1] * max(1.0, abs(mean))
        low, high = mean - half, mean + half
    if len(rows) > 1:
        half = _quantile(len(rows)) * stdev(means) / math.sqrt(len(rows))
        low, high = min(low, mean - half), max(high, mean + half)
    lowest, highest = _POSSIBLE.get(name, (-math.inf, math.inf))
    return (max(low, lowest), min(high, highest)) if lowest <= mean <= highest else (low, high)


def _quantile(count: int) -> float:
    if count >= _MANY:
        return _Z  # which spares most runs the import of SciPy
    from scipy.special import stdtrit

    return float(stdtrit(count - 1, (1 + LEVEL) / 2))


def _wilson(share: float, count: int) -> Interval:
    """Wilson's interval, which keeps a width at shares of 0 and 1."""
    weight = _Z**2 / count
    centre = (share + weight / 2) / (1 + weight)
    half = math.sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    return min(share, centre - half), max(share, centre + half)
