"""What simulators share in reading logs: the codec, the spelling of values, and the tally."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int, PyTree

from dialrl.acts import (
    MOST_HYPOTHESES,
    Condition,
    Heard,
    Item,
    Record,
    Turn,
    Value,
    format_item,
    word,
)
from dialrl.core import Observation, Simulator
from dialrl.errors import UserError
from dialrl.text import fold, tidy, words

NO_ACTION = -1

SKIPPED = "Dialogues skipped"
DROPPED = "Turns dropped"
LEFT_OUT = "Acts left out of their turn's set"
RULES = "Decided by a rule"
UNKNOWN_ACTS = "Unknown user acts, heard as noise"
UNKNOWN_SLOTS = "Unknown slots, left out"
UNKNOWN_VALUES = "Unknown values, left out"
UNMATCHED = "Unknown values, which match no row"
CONDITIONS = "Conditions that the tracker cannot hold, left out"
_HEADINGS = (
    SKIPPED,
    DROPPED,
    LEFT_OUT,
    RULES,
    UNKNOWN_ACTS,
    UNKNOWN_SLOTS,
    UNKNOWN_VALUES,
    UNMATCHED,
    CONDITIONS,
)
_SHOWN = 8  # causes under one heading


class Tally(defaultdict[str, Counter[str]]):
    """For each heading, how often each cause was met."""

    def __init__(self) -> None:
        super().__init__(Counter)


def table(tally: Mapping[str, Mapping[str, int]]) -> Iterator[str]:
    for heading in filter(tally.get, _HEADINGS):
        counts = Counter(tally[heading])
        yield f"{heading}: {counts.total()}"
        yield from (f"{count:>7}  {cause:.80}" for cause, count in counts.most_common(_SHOWN))
        if rest := counts.most_common()[_SHOWN:]:
            yield f"{sum(n for _, n in rest):>7}  {len(rest)} others, listed in summary.json"


def commonest(counts: Counter[str]) -> str:
    """Short enough for an error message."""
    return "; ".join(f"{cause:.60} ({count})" for cause, count in counts.most_common(3))


class Coded(NamedTuple):
    """One logged turn as arrays."""

    turn: PyTree  # what `LogCodec.replay` takes
    is_ambiguous: bool = False  # the tracker's state decides which action it stands for


class LogCodec:
    """How logged turns become a tracker's inputs and the actions to learn.

    This one serves a simulator with `heard_from_words`, and logs that name their actions.
    """

    def __init__(self, simulator: Simulator, records: list[Record], tally: Tally) -> None:
        self.simulator, self.tally = simulator, tally
        self.spelling = Spelling((), {}, tally)

    def encode(self, record: Record) -> Iterator[Coded]:
        """One for each turn, all of one shape. It counts what it cannot place in the tally."""
        for turn in record.turns:
            yield Coded((self.simulator.heard_from_words(turn.user), self.action(turn)))

    def action(self, turn: Turn, name: str | None = None) -> Any:
        """The turn's own action, or else `name`, or else the kind of its act; or NO_ACTION.

        A set is a 0 or a 1 for each action, or NO_ACTION for all.
        """
        shape = self.simulator.spec.action_shape
        no_action = np.full(shape, NO_ACTION, np.int8 if shape else np.int32)
        if turn.system is None:
            self.tally[DROPPED]["the log ends before the reply"] += 1
            return no_action
        names: Any = turn.action
        if not isinstance(names, tuple):
            names = (names or name or turn.system.kind,)
        if unknown := [each for each in names if each not in self._actions_by_name]:
            self.tally[DROPPED][f"no action for {unknown[0]}"] += 1
            return no_action
        chosen = [self._actions_by_name[each] for each in names]
        return np.isin(np.arange(*shape), chosen).astype(np.int8) if shape else np.int32(*chosen)

    @cached_property
    def _actions_by_name(self) -> dict[str, int]:
        return {word(name): at for at, name in enumerate(self.simulator.spec.action_names)}

    @staticmethod
    def replay(
        system: Any, tracker: PyTree, turn: Any, views: tuple[str, ...]
    ) -> tuple[PyTree, tuple[Observation, Int[Array, ""]]]:
        """The tracker after a turn, what the system saw in it, and the action to learn."""
        heard, action = turn
        tracker = system.hear(tracker, heard)
        taken = action > 0 if action.ndim else jnp.maximum(action, 0)
        act = system.resolve(tracker, taken, jnp.zeros(2, jnp.uint32))
        return system.say(tracker, act), (system.observe(tracker, views), action)

    def count_ambiguous(self, action: str, is_kept: bool) -> None:
        """Tally what became of a turn that `encode` called ambiguous."""
        heading = RULES if is_kept else DROPPED
        self.tally[heading][f"an ambiguous act is taken as {action}"] += 1


# The most of a corpus's mentions that may be unknown, and the most if it names another domain.
_MOST_UNKNOWN, _MOST_UNKNOWN_IF_FOREIGN = 1 / 4, 1 / 50

_OTHER_NAMES = (("addr", "address"), ("address", "addr"), ("phonenumber", "phone"))
INDIFFERENT = ("dontcare", "don't care", "dont care", "do n't care", "do not care", "i do not care")

# The closest match wins, since TC-Bot's data has " deadpool" and "deadpool" as two values.
_FORMS: tuple[Callable[[str], str], ...] = (str, str.lower, lambda value: fold(word(value)))


@dataclass
class _Fit:
    """How well some dialogues fit the domain."""

    known: int = 0
    unknown: Counter[str] = field(default_factory=Counter)
    where: str = ""  # of the first that is unknown


class Spelling:
    """`price range`, `price_range` and `pricerange` are one slot. Values may differ in case."""

    def __init__(
        self,
        slots: Iterable[str],
        values: Mapping[str, Collection[str]],
        tally: Tally,
        holds: Callable[[str | None, Condition], bool] = lambda slot, condition: False,
    ) -> None:
        """`holds` says whether the tracker can believe a condition on a slot."""
        exact = {slot: slot for slot in slots}
        squeezed = {_squeezed(slot): slot for slot in exact}
        aliases = {other: squeezed[own] for other, own in _OTHER_NAMES if own in squeezed}
        self._slots = aliases | squeezed | exact
        self._values = {slot: _spellings(listed) for slot, listed in values.items()}
        self._tally, self._holds = tally, holds
        self._fits = defaultdict[str | None, _Fit](_Fit)  # by the domain that dialogues name
        self._record = Record(())

    def begin(self, record: Record) -> None:
        """What follows is counted against this dialogue."""
        self._record = record

    def _slot(self, slot: str) -> str | None:
        return self._slots.get(slot) or self._slots.get(_squeezed(slot))

    def slot(self, slot: str) -> str | None:
        if (found := self._slot(slot)) is None:
            self.count_unknown(UNKNOWN_SLOTS, slot or "(no slot)")
        return found

    def value(self, slot: str, value: Value) -> Value | None:
        """A slot without a list of values, such as a phone number, takes any."""
        if isinstance(value, Condition):
            if self._holds(slot, value):
                return value
            self._tally[CONDITIONS][tidy(format_item(slot, value))] += 1
            return None
        if (found := self._listed(slot, value)) is None:
            self.count_unknown(UNKNOWN_VALUES, f"{slot}={word(value)}")
        elif slot in self._values:
            self.count_known()
        return found

    def count_known(self) -> None:
        """Count a mention that fits the domain."""
        self._fits[self._record.domain].known += 1

    def _listed(self, slot: str | None, value: str) -> str | None:
        if (listed := self._values.get(slot or "")) is None:
            return value
        return next((listed[form(value)] for form in _FORMS if form(value) in listed), None)

    def spread(self, user: tuple[Heard, ...]) -> tuple[Heard, ...]:
        """An n-best list in which "thai or korean" is two entries that share its confidence."""
        spread = []
        for act, p in user:
            options = [self._options(*item) for item in act.slots]
            count = min(max([1, *map(len, options)]), max(MOST_HYPOTHESES // len(user), 1))
            for at in range(count):
                slots = tuple(items[at % len(items)] for items in options)
                spread.append(Heard(act._replace(slots=slots), p / count))
        return tuple(spread)

    def _options(self, slot: str | None, value: Value | None) -> list[Item]:
        if not isinstance(value, Condition) or value != Condition(any_of=value.any_of):
            return [(slot, value)]
        if self._holds(own := self._slot(slot or ""), value):
            return [(slot, value)]
        known = (self._listed(own, each) for each in value.any_of)
        return [(slot, each) for each in dict.fromkeys(filter(None, known)) or value.any_of[:1]]

    def refuse_other_domains(self, domain: str) -> None:
        for named, fit in self._fits.items():
            is_foreign = named is not None and fold(named) != fold(domain)
            most = _MOST_UNKNOWN_IF_FOREIGN if is_foreign else _MOST_UNKNOWN
            unknown = fit.unknown.total()
            if unknown > most * (unknown + fit.known):
                claim = f" (it is about {named:.60})" if is_foreign else ""
                raise UserError(
                    f"{fit.where}: this corpus is of another domain{claim}: {unknown} of its"
                    f" {unknown + fit.known} slots and values are not in {domain}, such as"
                    f" {commonest(fit.unknown)}.\nSet domain= to the one that it was recorded on."
                )

    def count_unknown(self, heading: str, what: str) -> None:
        self._tally[heading][what] += 1
        fit = self._fits[self._record.domain]
        fit.unknown[what] += 1
        fit.where = fit.where or self._record.where


def _squeezed(slot: str) -> str:
    return "".join(words(fold(slot)))


def _spellings(values: Collection[str]) -> dict[str, str]:
    by_form = {form(value): value for form in reversed(_FORMS) for value in values}
    own = [by_form[phrase] for phrase in INDIFFERENT if phrase in by_form]
    return {phrase: value for value in own for phrase in INDIFFERENT} | by_form
