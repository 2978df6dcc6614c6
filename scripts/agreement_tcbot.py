"""Compare dialrl's TC-Bot with what the original did. Exits with 1 if they disagree.

    python -m scripts.agreement_tcbot --traces tcbot_traces.jsonl.gz --statistics tcbot.json

With neither option, both files are taken from $DIALRL_REFERENCE.
"""

import argparse
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Array, Int

from dialrl.backend.draws import Key
from dialrl.backend.runtime import configure_jax
from dialrl.core import Observation
from dialrl.errors import UserError
from dialrl.simulators.tcbot.domain import REAL, MovieDomain, load_movies
from dialrl.simulators.tcbot.simulator import TCBot
from dialrl.training.evaluate import evaluate
from dialrl.training.policies import Choice, Handcrafted, Policy, Random
from scripts.replay_tcbot import disagreements, read_traces

TOLERANCE = 3.5  # standard errors of the difference


class Script(Policy):
    """Plays a list of actions, whatever the user says."""

    actions: Int[Array, "steps"]

    def blank_memory(self) -> Int[np.ndarray, ""]:
        return np.zeros((), np.int32)

    def choose(self, memory: Int[Array, ""], seen: Observation, key: Key) -> Choice:
        return self.actions[memory], memory + 1, None


class Comparison(NamedTuple):
    agent: str
    noise: str
    measure: str
    theirs: float
    ours: float
    distance: float  # in standard errors


def compare(statistics: dict[str, Any], domain: MovieDomain, dialogues: int) -> list[Comparison]:
    """Every recorded mean of the rule agent, the random agent and the scripts."""
    rows = []
    for seed, (setting, noise) in enumerate(statistics["noise"].items()):
        simulator = TCBot.build(
            domain,
            noise=noise["slot_err_prob"],
            slot_error_mode=noise["slot_err_mode"],
            intent_noise=noise["intent_err_prob"],
            max_turns=statistics["setup"]["max_turn"],
        )
        policies = {
            name: Script(np.resize(np.int32(agent["actions"]), simulator.spec.max_steps))
            for name, agent in statistics["agents"].items()
            if "actions" in agent
        } | {"rule": Handcrafted(), "random": Random()}
        for name in [name for name in statistics["results"] if name in policies]:
            recorded = statistics["results"][name][setting]
            outcome = evaluate(simulator, policies[name], dialogues, seed)
            for measure in ("success", "reward", "turns"):
                ours = getattr(outcome, measure).astype(float)
                # A recorded error of 0 only says that a rare event was not seen.
                theirs = recorded[f"{measure}_se"] or ours.std() / np.sqrt(recorded["n"])
                error = max(np.hypot(theirs, ours.std() / np.sqrt(dialogues)), 1e-9)
                distance = abs(ours.mean() - recorded[measure]) / error
                rows.append(
                    Comparison(name, setting, measure, recorded[measure], ours.mean(), distance)
                )
    return rows


def print_gaps(titles: Sequence[str], rows: Sequence[Any]) -> bool:
    """Whether all are allowed. A row ends with their mean, our mean and its `distance`."""
    header = (*titles, "dialrl", "Standard errors apart")
    print(f"| {' | '.join(header)} |", "|---" * len(header) + "|", sep="\n")
    line = "| {} " * (len(titles) - 1) + "| {:.3f} | {:.3f} | {:.1f} |"
    for row in rows:
        print(line.format(*row))
    worst = max(row.distance for row in rows)
    print(f"The widest gap is {worst:.1f} standard errors; {TOLERANCE} is allowed.")
    return worst <= TOLERANCE


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--traces", type=Path, help="recorded dialogues, as JSON Lines or .gz")
    parser.add_argument("--statistics", type=Path, help="the original's means, as JSON")
    parser.add_argument("--domain", default=REAL)
    parser.add_argument("--kb", help="the knowledge base that the original ran with")
    parser.add_argument("--goals", help="its goal file; traces carry their own goals")
    parser.add_argument("--dialogues", type=int, default=20_000, help="of ours, for each mean")
    options = parser.parse_args()
    if not (options.traces or options.statistics):
        if "DIALRL_REFERENCE" not in os.environ:
            parser.error("give --traces or --statistics, or set DIALRL_REFERENCE")
        folder = Path(os.environ["DIALRL_REFERENCE"])
        options.traces, options.statistics = folder / "tcbot_traces.jsonl.gz", folder / "tcbot.json"

    configure_jax()
    domain, agree = load_movies(options.domain, options.kb, options.goals), True
    if options.traces:
        traces = read_traces(options.traces)
        found = disagreements(traces, domain)
        print(*found, f"{len(traces) - len(found)} of {len(traces)} dialogues replay.", sep="\n")
        agree = not found
    if options.statistics:
        rows = compare(json.loads(options.statistics.read_text()), domain, options.dialogues)
        agree &= print_gaps(("Agent", "Noise", "Measure", "TC-Bot"), rows)
    return 0 if agree else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (UserError, OSError) as error:
        sys.exit(str(error))
