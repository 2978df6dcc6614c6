"""Policies that are plain Python: what they are shown, and how their replies are read."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from dialrl import core
from dialrl.acts import Act, Heard, format_act, looks_like_act, parse_act
from dialrl.errors import UserError, explain
from dialrl.text import suggestion, tidy
from dialrl.training.evaluate import Numbers, play_tests
from dialrl.training.lanes import Decision, Lane, Lanes, Order
from dialrl.training.rollout import Transcripts, transcripts_of

FORBIDDEN, UNREADABLE = "forbidden", "unreadable"

_PATIENCE = 50  # so many unreadable replies, with no readable one, show a mistake
_SHOWN_ROWS = 3


class Utterance(NamedTuple):
    """One side's turn. For the user, `act` is the likeliest of the `n_best` that were heard."""

    speaker: str  # user or system
    act: Act
    n_best: tuple[Heard, ...] = ()

    def __str__(self) -> str:
        heard = " or ".join(f"{format_act(act)} [{p:.2f}]" for act, p in self.n_best)
        return f"{self.speaker}: {heard or format_act(self.act)}"


class Snapshot:
    """All lanes at one decision. Views are computed when first asked for, for all at once."""

    def __init__(self, lanes: Lanes, views: tuple[str, ...] = ()) -> None:
        self.lanes, self.rows = lanes, lanes.rows()
        self.views, self.legal = lanes.observe(views, self.rows)

    def view(self, name: str) -> np.ndarray:
        if name not in self.views:
            self.views |= self.lanes.observe((name,), self.rows).views
        return self.views[name]


class _Views(Mapping[str, np.ndarray]):
    def __init__(self, snapshot: Snapshot, lane: int) -> None:
        self._snapshot, self._lane = snapshot, lane
        offered = snapshot.lanes.simulator.spec.views
        self._names = [v.name for v in offered if not v.on_request or v.name in snapshot.views]

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._names:
            raise KeyError(f"There is no view {name}. There are: {', '.join(self._names)}")
        return self._snapshot.view(name)[self._lane].copy()

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


class Observation:
    """What the system knows at one decision, and nothing of the user's goal or true act.

    `memory` is a dict of the policy's own, which lasts for one dialogue.
    """

    def __init__(
        self, snapshot: Snapshot, lane: int, dialogue: int, before: "Observation | None"
    ) -> None:
        self._snapshot, self._lane, self._before = snapshot, lane, before
        self.dialogue = dialogue
        self.turn: int = before.turn + 1 if before else 0
        self.memory: dict[Any, Any] = before.memory if before else {}

    def __repr__(self) -> str:
        return f"<Observation of dialogue {self.dialogue}, turn {self.turn}>"

    @property
    def _simulator(self) -> core.Simulator:
        return self._snapshot.lanes.simulator

    @cached_property
    def _unpacked(self) -> Lane:
        return self._snapshot.lanes.layout.unpack(self._snapshot.rows[self._lane])

    @property
    def actions(self) -> tuple[str, ...]:
        """The names of all actions, allowed or not."""
        return self._simulator.spec.action_names

    @property
    def mask(self) -> np.ndarray:
        return self._snapshot.legal[self._lane].copy()

    @property
    def legal(self) -> list[str]:
        """The names of the actions that are allowed now."""
        return list(compress(self.actions, self._snapshot.legal[self._lane].tolist()))

    @property
    def views(self) -> Mapping[str, np.ndarray]:
        """The arrays that built-in agents read, by name."""
        return _Views(self._snapshot, self._lane)

    @cached_property
    def history(self) -> tuple[Utterance, ...]:
        """The user's acts as they were heard, and the system's own."""
        simulator, lane, said = self._simulator, self._unpacked, []
        if self._before:
            said += [*self._before.history, Utterance("system", simulator.act_in_words(lane.act))]
        if n_best := tuple(simulator.heard_in_words(lane.state)):
            said.append(Utterance("user", max(n_best, key=lambda each: each.p).act, n_best))
        return tuple(said)

    @cached_property
    def matches(self) -> list[dict[str, str]]:
        """The database's rows that meet what the tracker believes."""
        return self._simulator.matches(self._unpacked.state.tracker)

    @cached_property
    def text(self) -> str:
        """A prompt that a language model can act on."""
        simulator, meanings = self._simulator, self._simulator.describe_actions()
        rows = [", ".join(map("=".join, row.items())) for row in self.matches[:_SHOWN_ROWS]]
        many = "names of the actions to take, with commas between" * len(
            simulator.spec.action_shape
        )
        sections = {
            "The dialogue so far, with the confidence of each thing heard:": self.history,
            "What the system believes:": simulator.describe_belief(self._unpacked.state),
            f"Database rows that fit ({len(rows)} of {len(self.matches)} shown):": rows,
            "Actions that are allowed now:": [
                f"{name}: {meanings[name]}" if name in meanings else name for name in self.legal
            ],
        }
        parts = [
            "You are the system in a task-oriented dialogue. Meet the user's goal in as few turns "
            "as you can. You may have misheard the user.",
            *("\n".join(map(str, (title, *lines))) for title, lines in sections.items() if lines),
            f"Reply with the {many or 'name of one of these actions'}, and nothing else.",
        ]
        return "\n\n".join(parts)


class Interpreter:
    """Turns replies into the orders of some lanes."""

    def __init__(self, lanes: Lanes) -> None:
        self._lanes, self._spec = lanes, lanes.simulator.spec
        self._numbers = {name.casefold(): n for n, name in enumerate(self._spec.action_names)}
        self._number = lru_cache(1024)(lambda text: self._numbers.get(_bare(text).casefold()))

    def order(self, replies: Sequence[tuple[Observation, Any]]) -> list[str]:
        """What was wrong with each reply, if anything. Other lanes keep their last action.

        The first allowed action takes the place of a forbidden or unreadable reply. From a set of
        actions, such ones are left out. It refuses what is neither text nor an act.
        """
        lanes, acts, faults = self._lanes, {}, []
        lanes.orders[:] = Order.RESOLVE
        for observation, reply in replies:
            lane, legal = observation._lane, observation._snapshot.legal[observation._lane]
            if self._spec.action_shape:
                lanes.actions[lane], fault = self._set(observation, reply, legal)
            else:
                action, act = self._one(observation, reply)
                fault = UNREADABLE if action is None else "" if legal[action] else FORBIDDEN
                lanes.actions[lane] = legal.argmax() if fault or action is None else action
                if act is not None and not fault:
                    acts[lane] = act
            faults.append(fault)
        if acts:
            lanes.say(acts)
        return faults

    def _one(self, observation: Observation, reply: Any) -> tuple[int | None, Any]:
        if isinstance(reply, str) and (action := self._number(reply)) is not None:
            return action, None
        if not isinstance(reply, str | Act):
            raise _rubbish(observation, reply, "an action's name, from .legal, or a full act")
        try:
            if isinstance(reply, str) and not looks_like_act(reply := _bare(reply)):
                return None, None
            words = parse_act(reply) if isinstance(reply, str) else reply
            if not (words.slots or words.excluded) and self._number(words.kind) is not None:
                return self._number(words.kind), None
            act = self._lanes.simulator.act_from_words(observation._unpacked.state.tracker, words)
        except UserError:
            return None, None
        except (TypeError, ValueError, AttributeError) as error:
            raise _rubbish(observation, reply, "an Act whose slots are pairs of texts") from error
        return int(act.action), act

    def _set(self, observation: Observation, reply: Any, legal: np.ndarray) -> tuple[Any, str]:
        names = (
            list(filter(_bare, re.split(r"[][,\n]", reply))) if isinstance(reply, str) else reply
        )
        if not is_names(names):
            raise _rubbish(observation, reply, "a list of actions' names, from .legal")
        numbers = list(map(self._number, names))
        chosen = np.isin(np.arange(len(legal)), [n for n in numbers if n is not None])
        fault = UNREADABLE if None in numbers else FORBIDDEN if (chosen & ~legal).any() else ""
        return chosen & legal, fault


def is_names(reply: Any) -> bool:
    """Whether it is a collection of texts, which may be empty."""
    is_vector = isinstance(reply, np.ndarray) and reply.ndim == 1
    is_collection = is_vector or isinstance(reply, list | tuple | set | frozenset)
    return is_collection and not isinstance(reply, Act) and all(isinstance(n, str) for n in reply)


def _bare(text: str) -> str:
    """Without what a language model puts around an answer."""
    return text.strip(" \t\r\n.`*\"'")


def _where(observation: Observation) -> str:
    return f"In dialogue {observation.dialogue}, turn {observation.turn}"


def _shown(reply: Any) -> str:
    return tidy(repr(reply))[:80]


def _rubbish(observation: Observation, reply: Any, wanted: str) -> UserError:
    return UserError(f"{_where(observation)}, the policy gave {_shown(reply)}. Give {wanted}.")


def play_function(
    simulator: core.Simulator,
    function: Callable[[Any], Any],
    dialogues: int,
    seed: int,
    keep: Callable[[int, int], bool] = lambda number, failure: False,
) -> tuple[core.Outcome, dict[str, int], dict[int, Transcripts]]:
    """Test a function as `evaluate` tests a policy. Also counts its replies, and keeps dialogues.

    A plain function plays one dialogue after another, so it may keep state of any kind. One with a
    `batch_size` takes a list of observations and gives a list of replies.
    """
    size = getattr(function, "batch_size", None)
    lanes = Lanes(simulator, size or 1)
    interpreter, latest, kept = Interpreter(lanes), dict[int, Observation](), {}
    counts, first = Counter[str](), list[tuple[Observation, Any]]()

    def decide(numbers: Numbers, done: np.ndarray) -> None:
        snapshot, asked = Snapshot(lanes), []
        for lane, (number, is_done) in enumerate(zip(numbers.tolist(), done.tolist(), strict=True)):
            if number < 0:
                continue
            observation = Observation(snapshot, lane, number, latest.pop(lane, None))
            if not is_done:
                asked.append(latest.setdefault(lane, observation))
            elif keep(number, int(lanes.report(snapshot.rows[lane]).outcome.failure)):
                kept[number] = _transcript(observation)
        replies = list(zip(asked, _ask(function, asked, size), strict=True))
        counts.update(interpreter.order(replies))
        first.extend(replies[:1] if not first else ())
        if counts[UNREADABLE] >= _PATIENCE:
            _refuse_if_all_unreadable(counts, *first[0])

    outcome = play_tests(lanes, decide, dialogues, seed)
    if counts[UNREADABLE]:
        _refuse_if_all_unreadable(counts, *first[0])
    faults = {fault: counts[fault] for fault in (FORBIDDEN, UNREADABLE)}
    return outcome, {**faults, "turns": counts.total()}, kept


def _ask(function: Callable[[Any], Any], asked: list[Observation], size: int | None) -> Any:
    if not asked:
        return []
    try:
        replies = function(list(asked) if size else asked[0])
    except Exception as error:
        others = f" (or another of a batch of {len(asked)})" * (len(asked) > 1)
        lines = f"{_where(asked[0])}{others}, the policy raised an error.", explain(error)
        raise UserError("\n".join(lines)) from error
    if size and not (isinstance(replies, list | tuple | np.ndarray) and len(replies) == len(asked)):
        raise _rubbish(asked[0], replies, f"a list with a reply for each of {len(asked)} dialogues")
    return replies if size else [replies]


def _refuse_if_all_unreadable(counts: Counter[str], observation: Observation, reply: Any) -> None:
    """Its score would be only that of the actions which stood in for its replies."""
    if counts[UNREADABLE] == counts.total():
        hint = suggestion(reply, observation.actions) if isinstance(reply, str) else ""
        raise UserError(
            f"{_where(observation)}, the policy gave {_shown(reply)}, which is no action's name "
            f"and no act that the system can say.{hint}\nNone of its {counts.total()} replies "
            "could be read. Give one of the names in .legal."
        )


def _transcript(last: Observation) -> Transcripts:
    chain = [last]
    while before := chain[0]._before:
        chain.insert(0, before)
    rows = np.stack([each._snapshot.rows[each._lane] for each in chain])
    legal = np.stack([each.mask for each in chain[:-1]])
    decided = Decision(core.Observation({}, legal), None, None, None)  # type: ignore[arg-type]
    return transcripts_of(last._snapshot.lanes, rows, decided)
