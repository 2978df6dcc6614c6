"""How often the 95% interval of a comparison holds the true value, in simulated studies.

python -m scripts.check_coverage [STUDIES]
"""

import sys

import numpy as np

from dialrl.analysis.bootstrap import (
    Sample,
    difference,
    improvement,
    iqm_difference,
    mean_difference,
)


def normal(rng, shape):
    return rng.normal(0.9, 0.02, shape)


def collapsing(rng, shape):
    """One seed in ten ends far below the rest."""
    return normal(rng, shape) - 0.3 * (rng.random(shape) < 0.1)


CASES = {
    "mean, paired": (mean_difference, normal, 1, True),
    "mean, unpaired": (mean_difference, normal, 1, False),
    "mean, paired, 1 seed in 10 collapses": (mean_difference, collapsing, 1, True),
    "mean of 6 tasks": (mean_difference, normal, 6, True),
    "interquartile mean of 6 tasks": (iqm_difference, normal, 6, True),
    "probability of improvement on 6 tasks": (improvement, normal, 6, True),
}


def coverage(case, seeds, studies):
    statistic, spread, tasks, paired = CASES[case]
    rng = np.random.default_rng(seeds)

    def study(seeds):
        task = np.linspace(0, -0.1, tasks)[:, None]
        users = rng.normal(0, 0.01, (2, seeds))  # a seed's test users are easy or hard on all tasks
        ours = spread(rng, (tasks, seeds)) + task + users[0] + 0.01
        return ours, normal(rng, (tasks, seeds)) + task + users[0 if paired else 1]

    truth = np.mean([statistic(*map(list, study(500))) for _ in range(40)])
    held = 0
    for _ in range(studies):
        ours, theirs = study(seeds)
        found = difference(
            statistic,
            [Sample(scores, "ours") for scores in ours],
            [Sample(scores, "ours" if paired else "theirs") for scores in theirs],
            0.95,
        )
        held += found.low <= truth <= found.high
    return held / studies


if __name__ == "__main__":
    studies = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    print("| Difference in | 3 seeds | 5 seeds | 10 seeds |\n| --- | ---: | ---: | ---: |")
    for case in CASES:
        shares = (f"{coverage(case, seeds, studies):.3f}" for seeds in (3, 5, 10))
        print(f"| {case} | {' | '.join(shares)} |")
