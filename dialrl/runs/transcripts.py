"""Test dialogues as lines for people to read."""

from typing import Any

import jax

from dialrl.core import Simulator
from dialrl.runs.policies import LoadedPolicy
from dialrl.training.evaluate import transcribe_tests
from dialrl.training.rollout import Transcripts

Line = tuple[str, str]  # who or what, and the words


def transcripts(subject: LoadedPolicy, count: int, seed: int) -> list[list[Line]]:
    """The first dialogues of those that a test with this seed scores."""
    played = transcribe_tests(subject.simulator, subject.policy, count, seed)
    return [_lines(subject.simulator, _entry(played, number)) for number in range(count)]


def _lines(simulator: Simulator, dialogue: Transcripts) -> list[Line]:
    steps = int(dialogue.dialogues.mask.sum())
    states = [_entry(dialogue.states, step) for step in range(steps)]
    # After a goodbye the user does not speak again, and the final state still holds their last act.
    if simulator.describe_user(dialogue.final) != simulator.describe_user(states[-1]):
        states.append(dialogue.final)
    lines, goal = [], None
    for step, state in enumerate(states):
        if (wanted := simulator.describe_goal(state)) != goal:
            lines.append(("new goal" if goal else "goal", wanted))
            goal = wanted
        said, heard = simulator.describe_user(state)
        lines += [("user", said)] * bool(said) + [("heard", heard)] * (heard not in (said, ""))
        if step < steps:
            lines.append(("system", simulator.describe_act(_entry(dialogue.acts, step))))
    outcome = dialogue.outcome
    verdict = "success" if outcome.success else f"failure ({simulator.failures[outcome.failure]})"
    return [*lines, ("result", f"{verdict}, {outcome.turns} turns, reward {outcome.reward:g}")]


def _entry(tree: Any, index: int) -> Any:
    return jax.tree.map(lambda leaf: leaf[index], tree)
