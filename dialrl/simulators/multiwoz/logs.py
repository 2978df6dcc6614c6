"""MultiWOZ's acts in logs and in the human dialogues."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int

from dialrl import acts
from dialrl.acts import Record, Turn, word
from dialrl.core import Observation
from dialrl.simulators.arrays import Flag
from dialrl.simulators.logs import (
    DROPPED,
    INDIFFERENT,
    LEFT_OUT,
    NO_ACTION,
    UNKNOWN_ACTS,
    UNMATCHED,
    Coded,
    LogCodec,
    Spelling,
    Tally,
)
from dialrl.simulators.multiwoz.acts import Act, Acts, pack
from dialrl.simulators.multiwoz.database import is_time_slot
from dialrl.simulators.multiwoz.ontology import (
    BELIEF,
    BELIEF_SLOTS,
    CONSTRAINT_SLOTS,
    NO_TIME,
    TABLES,
    Action,
    Domain,
    Intent,
    Slot,
    time_of,
)
from dialrl.simulators.multiwoz.system.actions import SystemTurn
from dialrl.simulators.multiwoz.system.observation import BELIEVED
from dialrl.simulators.multiwoz.system.system import MultiWOZSystem
from dialrl.simulators.multiwoz.system.tracker import Tracker
from dialrl.simulators.multiwoz.values import (
    DONTCARE,
    EMPTY,
    NONE,
    UNLISTED,
    lexicon_of,
)
from dialrl.simulators.multiwoz.words import name_of

_ONTOLOGY = {(domain.text, slot.text) for domain, slot in BELIEVED}
_ROOM = 256  # acts in one turn
_INTENTS = {intent.text: intent for intent in Intent}
_SUBJECTS = {name_of(domain, slot).lower(): (domain, slot) for domain in Domain for slot in Slot}


class LoggedTurn(NamedTuple):
    """One exchange. The system's values are not read, since no observation shows them."""

    heard: Acts
    is_labelled: Flag
    belief: Int[Array, "domains belief_slots"]  # if it is
    said: Acts
    action: Any  # as `LogCodec.action` gives it


class MultiWOZLogCodec(LogCodec):
    """Of an n-best list, only the most confident entry is heard.

    Where a corpus labels the belief, that takes the place of the tracker's, as in ConvLab-3.
    """

    def __init__(self, simulator: Any, records: list[Record], tally: Tally) -> None:
        super().__init__(simulator, records, tally)
        self._lexicon = lexicon = lexicon_of(simulator.domain)
        self._lines = {action: line for line, action in enumerate(simulator.domain.actions)}
        self._named = [Act(*action[:3]) for action in self._lines]
        self._times = np.flatnonzero(lexicon.values.time != NO_TIME)
        self._nearest = cache(self._find_nearest)
        self.spelling = Spelling(_SUBJECTS, {}, tally)

    def encode(self, record: Record) -> Iterator[Coded]:
        self._unknown = dict[str, None]()  # a label repeats on each turn, and counts once
        for turn in record.turns:
            best = max(turn.user, key=lambda heard: heard.p, default=None)
            heard = self._acts(best.act, has_values=turn.belief is None) if best else []
            said = self._acts(turn.system, has_values=False) if turn.system else []
            if turn.action is None and turn.system:
                action = self._tagged(said)
            else:
                action = self.action(turn)
                said = said or [self._named[line] for line in np.flatnonzero(action > 0)]
            labels: Any = np.bool_(turn.belief is not None), self._belief(turn)
            yield Coded(LoggedTurn(_sorted(heard), labels[0], labels[1], _sorted(said), action))
        for unknown in self._unknown:
            self.spelling.count_unknown(UNMATCHED, unknown)

    def _acts(self, written: acts.Act, has_values: bool) -> list[Act]:
        found = []
        for name, value in written.slots or [("general", None)] * (written.kind in _INTENTS):
            kind, subject = written.kind, name or ""
            if kind == acts.SEVERAL:
                domain, kind, slot = (*subject.split("-", 2), "", "")[:3]
                subject = f"{domain}-{slot}".rstrip("-")
            if (known := self.spelling.slot(subject)) is None:
                continue
            self.spelling.count_known()
            if kind not in _INTENTS:
                self.tally[UNKNOWN_ACTS][kind] += 1
                continue
            about, detail = _SUBJECTS[known]
            number = NONE
            if has_values and value is not None:
                if (text := self.spelling.value(known, value)) is None:
                    continue
                number = self._number(about, detail, str(text))
            found.append(Act(about, _INTENTS[kind], detail, number))
        if len(found) > _ROOM:
            raise ValueError(f"a turn may have {_ROOM} acts")
        return found

    def _tagged(self, said: list[Act]) -> Int[np.ndarray, "actions"]:
        """The actions that these acts show as in an observation.

        A nooffer is the action without a slot, since that one gains its slot when it is said.
        """
        action, counts = np.zeros(len(self._lines), np.int8), Counter[tuple]()
        for act in said:
            act = act._replace(slot=Slot.NONE) if act.intent == Intent.NOOFFER else act
            counts[act[:3]] += 1
            tagged = Action(*act[:3], tag="")
            tagged = tagged._replace(tag=tagged.tag_at(counts[act[:3]]))
            if tagged in self._lines:
                action[self._lines[tagged]] = 1
            else:
                self.tally[LEFT_OUT][f"no action for {tagged.name}"] += 1
        if not action.any():
            self.tally[DROPPED]["the reply has no act that is an action"] += 1
            action[:] = NO_ACTION
        return action

    def _belief(self, turn: Turn) -> Int[np.ndarray, "domains belief_slots"]:
        belief = np.zeros((len(Domain), BELIEF_SLOTS), np.int32)
        if turn.belief is not None:
            _check_ontology(turn.belief)
            for domain, slots in BELIEF.items():
                values = turn.belief[domain.text]
                for slot in slots:
                    if value := values[slot.text]:
                        belief[domain, slot] = self._number(domain, slot, word(value))
        return belief

    def _number(self, domain: Domain, slot: Slot, text: str) -> int:
        number = self._nearest(slot, text)
        is_matched = domain in TABLES and slot < CONSTRAINT_SLOTS and not is_time_slot(slot)
        if is_matched and number == UNLISTED:
            self._unknown[f"{name_of(domain, slot)}={word(text)}"] = None
        return number

    def _find_nearest(self, slot: Slot, text: str) -> int:
        """A value that matches the same rows. Of `a|b`, the first that is known."""
        if word(text) in INDIFFERENT:
            return DONTCARE
        options = [text, *word(text).split("|")]
        if known := [n for n in map(self._lexicon.number, options) if n != UNLISTED]:
            return NONE if known[0] == EMPTY else known[0]
        if is_time_slot(slot) and (time := time_of(options[1])) != NO_TIME:
            later = self._lexicon.values.time[self._times] - time
            gaps = later if slot == Slot.LEAVE_AT else -later
            return int(self._times[np.where(gaps < 0, 10**4 - gaps, gaps).argmin()])
        return UNLISTED

    @staticmethod
    def replay(
        system: MultiWOZSystem, tracker: Tracker, turn: LoggedTurn, views: tuple[str, ...]
    ) -> tuple[Tracker, tuple[Observation, Int[Array, "actions"]]]:
        tracker = system.hear(tracker, turn.heard)
        belief = jnp.where(turn.is_labelled, turn.belief, tracker.belief)
        changed = pack((belief != tracker.belief).any(axis=1))
        tracker = tracker._replace(belief=belief).queried(system.database, changed)
        after = system.say(tracker, SystemTurn(turn.action > 0, turn.said, None))  # type: ignore[arg-type]
        return after, (system.observe(tracker, views), turn.action)


def _sorted(turn: list[Act]) -> Acts:
    """Like acts become neighbours, which is how their ranks are counted."""
    return Acts.of(sorted(turn, key=lambda act: act.head), _ROOM)


def _check_ontology(belief: Mapping[str, Mapping[str, str]]) -> None:
    slots = {(domain, slot) for domain, values in belief.items() for slot in values}
    if odd := slots - _ONTOLOGY or _ONTOLOGY - slots:
        verb = "has" if odd <= slots else "lacks"
        raise ValueError(
            f"this corpus is of another ontology than MultiWOZ: its state {verb} the slot"
            f" '{' '.join(min(odd)):.60}'. Use MultiWOZ 2.1, or another sim= and domain="
        )
