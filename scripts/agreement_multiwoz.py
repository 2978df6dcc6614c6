"""Compare dialrl's MultiWOZ with what ConvLab-3 did. Exits with 1 if they disagree.

    python -m scripts.agreement_multiwoz --traces traces.jsonl.gz --statistics multiwoz.json

With neither option, both files are taken from $DIALRL_REFERENCE.
"""

import argparse
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from dialrl.acts import reading
from dialrl.backend.runtime import configure_jax
from dialrl.errors import UserError
from dialrl.simulators.multiwoz.ontology import CONSTRAINT_SLOTS, Domain, Slot
from dialrl.simulators.multiwoz.simulator import FAILURES, MultiWOZ
from dialrl.simulators.multiwoz.source import DOMAINS, REAL
from dialrl.simulators.multiwoz.user.goal import NO_DOMAIN
from dialrl.simulators.multiwoz.values import EMPTY
from dialrl.training.evaluate import evaluate, openings
from dialrl.training.policies import Handcrafted, Random
from scripts.agreement_tcbot import print_gaps
from scripts.policies_multiwoz import fixed_policies
from scripts.replay_multiwoz import Replayer
from scripts.replay_tcbot import read_traces


class Comparison(NamedTuple):
    subject: str
    measure: str
    theirs: float
    ours: float
    distance: float  # in standard errors

    @classmethod
    def of(
        cls, subject: str, measure: str, mean: float, error: float, count: float, ours: Any
    ) -> "Comparison":
        """`count` is how many values the original's mean is over."""
        ours = ours[~np.isnan(ours)].astype(float)
        # A recorded error of 0 only says that a rare event was not seen.
        error = np.hypot(error or ours.std() / np.sqrt(count), ours.std() / np.sqrt(len(ours)))
        return cls(subject, measure, mean, ours.mean(), abs(ours.mean() - mean) / max(error, 1e-9))


def compare_policies(results: Any, simulator: MultiWOZ, dialogues: int) -> Iterator[Comparison]:
    policies = fixed_policies(simulator) | {"rule": Handcrafted(), "random_one": Random()}
    for seed, name in enumerate(name for name in results if name in policies):
        outcome, theirs = evaluate(simulator, policies[name], dialogues, seed), results[name]
        ours = {
            "success_strict": outcome.success,
            "success": outcome.success | (outcome.failure == len(FAILURES) - 1),
            "return": outcome.reward,
            "steps": outcome.turns,
            "timeout": outcome.turns == simulator.spec.max_steps,
            **outcome.measures,
        }
        for measure, values in ours.items():
            recorded = theirs[measure], theirs[f"{measure}_se"], theirs["n"]
            yield Comparison.of(name, measure, *recorded, values)


def compare_goals(recorded: Any, simulator: MultiWOZ, goals: int) -> Iterator[Comparison]:
    batches = (states.goal.parts for states in openings(simulator, goals, seed=0))
    parts = jax.tree.map(lambda *fields: np.concatenate(fields), *batches)
    of_parts = {
        "constraints": (parts.values[..., :CONSTRAINT_SLOTS] != EMPTY).sum(-1),
        "wanted": np.bitwise_count(parts.wanted),
        "book": (parts.values[..., CONSTRAINT_SLOTS:] != EMPTY).any(-1),
        "first_choice": parts.first_slot != Slot.NONE,
    }
    domains = (parts.domain != NO_DOMAIN).sum(1)
    of_goals = {
        "domains": domains,
        **{f"has_{count}_domains": domains == count for count in (1, 2, 3)},
        **{name: of_parts[name].sum(1) for name in ("constraints", "wanted")},
        "bookings": of_parts["book"].sum(1),
        "any_booking": of_parts["book"].any(1),
        "any_first_choice": of_parts["first_choice"].any(1),
    }
    samples = {"goals": (recorded, of_goals)}
    for name, theirs in recorded["by_domain"].items():
        here = parts.domain == Domain.of(name)
        ours = {"present": here.any(1), **{key: each[here] for key, each in of_parts.items()}}
        samples[f"{name} goals"] = theirs, ours
    for subject, (theirs, ours) in samples.items():
        for measure, values in ours.items():
            count = recorded["n"] * len(values) / goals
            mean, error = theirs[measure]["mean"], theirs[measure]["se"]
            yield Comparison.of(subject, measure, mean, error, count, values)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--traces", type=Path, help="recorded dialogues, as JSON Lines or .gz")
    parser.add_argument("--statistics", type=Path, help="the original's means, as JSON")
    parser.add_argument("--domain", default=REAL, help="or a folder with the original's files")
    parser.add_argument("--dialogues", type=int, default=20_000, help="of ours, for each mean")
    options = parser.parse_args()
    if not (options.traces or options.statistics):
        if "DIALRL_REFERENCE" not in os.environ:
            parser.error("give --traces or --statistics, or set DIALRL_REFERENCE")
        folder = Path(os.environ["DIALRL_REFERENCE"])
        options.traces = folder / "multiwoz_traces.jsonl.gz"
        options.statistics = folder / "multiwoz.json"

    configure_jax()
    simulator, agree = MultiWOZ.build(DOMAINS.load(options.domain), noise=0.0), True
    if options.traces:
        with reading(str(options.traces)):
            if not (traces := read_traces(options.traces)):
                raise ValueError("it holds no dialogue")
            found = Replayer(simulator).disagreements(traces)
        print(*found, f"{len(traces) - len(found)} of {len(traces)} dialogues replay.", sep="\n")
        agree = not found
    if options.statistics:
        recorded = json.loads(options.statistics.read_text())
        rows = [
            *compare_goals(recorded["goals"], simulator, options.dialogues),
            *compare_policies(recorded["results"], simulator, options.dialogues),
        ]
        agree &= print_gaps(("Of", "Measure", "ConvLab-3"), rows)
    return 0 if agree else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (UserError, OSError, EOFError) as error:
        sys.exit(str(error))
