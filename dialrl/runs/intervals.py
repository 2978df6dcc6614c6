"""95% confidence intervals."""

import math
import statistics
from collections.abc import Sequence

LEVEL = 0.95
_Z = statistics.NormalDist().inv_cdf((1 + LEVEL) / 2)

Interval = tuple[float, float]


def mean_interval(values: Sequence[float]) -> Interval:
    """Student's interval for the mean of two or more values, such as one a seed."""
    from scipy.special import stdtrit

    count, mean = len(values), statistics.fmean(values)
    half = float(stdtrit(count - 1, (1 + LEVEL) / 2)) * statistics.stdev(values) / math.sqrt(count)
    return mean - half, mean + half


def normal_interval(mean: float, deviation: float, count: int) -> Interval:
    """For the mean of many values, such as one a dialogue."""
    half = _Z * deviation / math.sqrt(count)
    return mean - half, mean + half


def share_interval(share: float, count: int) -> Interval:
    """Wilson's interval, which keeps a width at shares of 0 and 1."""
    weight = _Z**2 / count
    centre = (share + weight / 2) / (1 + weight)
    half = math.sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    return max(0.0, centre - half), min(1.0, centre + half)
