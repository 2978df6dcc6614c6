"""Test dialogues as lines for people to read, and for a failure what the policy went by."""

import itertools
from collections.abc import Callable, Container, Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, PyTree

from dialrl.backend.programs import cached_jit
from dialrl.core import Observation, Outcome, Simulator
from dialrl.errors import UserError
from dialrl.runs.policies import LoadedPolicy
from dialrl.text import tidy
from dialrl.training.evaluate import openings, transcribe_tests
from dialrl.training.policies import Learned
from dialrl.training.rollout import Transcripts

Line = tuple[str, str]  # who or what, and the words
Values = dict[str, Float[Array, "steps actions"]]

_BEST_ACTIONS = 5  # whose values are shown
_MOST_LISTED = 10  # names in the mask of a set


class Chosen(NamedTuple):
    """A dialogue to show."""

    number: int  # its place among its seed's test dialogues
    explained: bool  # with the belief, the mask and the values


class Selection:
    """Which dialogues to show: the first `show` of the first test, and the first `failures`."""

    def __init__(self, simulator: Simulator, show: int, failures: int, cause: str | None) -> None:
        self._show, self._failures = show, failures
        causes, wanted = [each.casefold() for each in simulator.failures], (cause or "").casefold()
        self._codes = [code for code, each in enumerate(causes) if wanted in each]
        if wanted in causes:
            self._codes = [causes.index(wanted)]
        elif wanted and len(self._codes) != 1:
            listed = [simulator.failures[code] for code in self._codes] or simulator.failures
            raise UserError(
                f"cause={cause} fits {len(self._codes) or 'none'} of this simulator's causes. Give "
                f"words from just one of them:\n{'; '.join(listed)}."
            )

    def take(self, outcome: Outcome, among: Container[int] | None = None) -> list[Chosen]:
        """Those of this test. Later tests supply the failures that are still lacking."""
        failed = np.flatnonzero(np.isin(outcome.failure, self._codes) & (outcome.success == 0))
        found = (n for n in map(int, failed) if among is None or n in among)
        failures = list(itertools.islice(found, self._failures))
        first = range(min(self._show, len(outcome.success)))
        self._show, self._failures = 0, self._failures - len(failures)
        return [Chosen(n, False) for n in first] + [Chosen(n, True) for n in failures]

    def keeper(self) -> Callable[[int, int], bool]:
        """Whether to keep a dialogue that has just ended, where it cannot be played again."""
        failures = itertools.count()
        return lambda number, failure: (
            (failure in self._codes and next(failures) < self._failures) or number < self._show
        )


def replayed(
    loaded: LoadedPolicy, selection: Selection, outcome: Outcome, seed: int
) -> list[list[Line]]:
    """The selected dialogues of a test, played again from their keys."""
    if not (chosen := selection.take(outcome)):
        return []
    simulator, policy = loaded.simulator, loaded.policy
    played = transcribe_tests(simulator, policy, [each.number for each in chosen], seed)
    transcripts = []
    for each, dialogue in zip(chosen, _entries(played), strict=True):
        values = {}
        if each.explained and isinstance(policy, Learned):
            observations = Observation(dialogue.dialogues.views, dialogue.dialogues.legal)
            values = jax.device_get(_action_values(policy, dialogue.memory, observations))
        transcripts.append(written(simulator, dialogue, each, seed, values))
    return transcripts


@cached_jit
def _action_values(policy: Learned, memory_after: PyTree, observations: Observation) -> Values:
    def before(blank: Array, after: Array) -> Array:
        return jnp.concatenate([jnp.asarray(blank)[None], after[:-1]])

    memory = jax.tree.map(before, policy.blank_memory(), memory_after)
    return jax.vmap(policy.agent.action_values, (None, 0, 0))(policy.weights, memory, observations)


def written(
    simulator: Simulator,
    dialogue: Transcripts,
    chosen: Chosen,
    seed: int,
    values: Values | None = None,
) -> list[Line]:
    """One dialogue, whose leaves start with the axis of steps."""
    steps, names = int(dialogue.dialogues.mask.sum()), simulator.spec.action_names
    states, acts = (list(_entries(tree))[:steps] for tree in (dialogue.states, dialogue.acts))
    # After a goodbye the user does not speak again, and the final state still holds their last act.
    if simulator.describe_user(dialogue.final) != simulator.describe_user(states[-1]):
        states.append(dialogue.final)
    lines = [("dialogue", f"{chosen.number} of test seed {seed}")] * chosen.explained
    goal = ""
    for step, state in enumerate(states):
        if (wanted := simulator.describe_goal(state)) != goal:
            lines.append(("new goal" if goal else "goal", wanted))
            goal = wanted
        said, heard = simulator.describe_user(state)
        lines += [("user", said)] * bool(said) + [("heard", heard)] * (heard not in (said, ""))
        if step == steps:
            break
        if chosen.explained:
            legal, action = dialogue.dialogues.legal[step], dialogue.dialogues.action[step]
            lines += [("belief", line) for line in simulator.describe_belief(state)]
            counted = f"allows {legal.sum()} of the {len(names)} actions"
            is_long = min(legal.sum(), (~legal).sum()) > _MOST_LISTED and action.ndim
            lines.append(("mask", counted if is_long else _mask_in_words(names, legal)))
            for kind, table in (values or {}).items():
                lines.append(("values", f"{kind}: {_best_in_words(names, legal, table[step])}"))
            taken = np.flatnonzero(action) if action.ndim else [action]
            lines += [("action", names[each]) for each in taken if each >= 0]
        lines.append(("system", simulator.describe_act(acts[step])))
    outcome = dialogue.outcome
    verdict = "success" if outcome.success else f"failure ({simulator.failures[outcome.failure]})"
    lines.append(("result", f"{verdict}, {outcome.turns} turns, reward {outcome.reward:g}"))
    return [(speaker, tidy(words)) for speaker, words in lines]


def _mask_in_words(names: tuple[str, ...], legal: Bool[Array, "actions"]) -> str:
    if legal.all():
        return "allows every action"
    if 2 * legal.sum() <= len(names):
        return f"allows only {', '.join(itertools.compress(names, legal))}"
    return f"forbids {', '.join(itertools.compress(names, ~legal))}"


def _best_in_words(
    names: tuple[str, ...], legal: Bool[Array, "actions"], values: Float[Array, "actions"]
) -> str:
    order = [action for action in np.argsort(-values, kind="stable") if legal[action]]
    return ", ".join(f"{names[action]} {values[action]:.3f}" for action in order[:_BEST_ACTIONS])


def goals(simulator: Simulator, dialogues: int, seed: int) -> Iterator[list[str]]:
    """What the user of each test dialogue wants at its start, a block at a time."""
    for states in openings(simulator, dialogues, seed):
        yield [simulator.describe_goal(state) for state in _entries(states)]


def _entries(tree: Any) -> Iterator[Any]:
    """The trees along the first axis of this one's leaves."""
    leaves, structure = jax.tree.flatten(tree)
    return (jax.tree.unflatten(structure, entry) for entry in zip(*leaves, strict=True))
