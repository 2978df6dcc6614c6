"""Replay dialogues recorded from ConvLab-3, forcing its draws, and compare every field.

docs/reference/multiwoz.md gives the format. Each forced draw is first checked to be one that our
rules allow, and none may be left over.
"""

import math
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax.experimental import io_callback

from dialrl.simulators.multiwoz.acts import Acts, has, set_of
from dialrl.simulators.multiwoz.dice import MOST_INITIATIVE, Taxi
from dialrl.simulators.multiwoz.ontology import (
    BELIEF,
    BELIEF_SLOTS,
    MOST_DOMAINS,
    Domain,
    Intent,
    Slot,
)
from dialrl.simulators.multiwoz.simulator import MultiWOZ, State
from dialrl.simulators.multiwoz.user.goal import NO_DOMAIN, Goal, Part
from dialrl.simulators.multiwoz.values import EMPTY, UNLISTED, lexicon_of
from dialrl.simulators.multiwoz.words import Words
from scripts.policies_multiwoz import fixed_policies

Recorded = dict[str, Any]

_NO_KEY = np.zeros(2, np.uint32)
_WITHOUT_DRAWS = ("rule", "dump", "say_all")


class Disagreement(Exception):
    """The first place where a replayed dialogue leaves its recording."""


class ForcedDice:
    """`Dice` whose draws are fetched from the host, one by one, as the rules come to them."""

    def __init__(self, simulator: MultiWOZ) -> None:
        self._domain = simulator.domain
        self.load({})

    def load(self, draws: Recorded) -> None:
        lists = {kind: list(draws.get(kind, ())) for kind in ("coref", "select", "slot")}
        lists |= {kind: [draws[kind]] for kind in ("initiative", "taxi") if kind in draws}
        self._left = lists | {"order": [slot for part in draws.get("order", ()) for slot in part]}
        self._is_opening, self._faults = "order" in draws, []

    def faults(self) -> list[str]:
        left = [
            f"the {kind} draws {rest} are left over" for kind, rest in self._left.items() if rest
        ]
        return self._faults + left

    def _take(self, kind: str, possible: list[Any]) -> Any:
        if not self._left.get(kind):
            self._faults.append(f"we draw a {kind} that is not recorded")
        elif (drawn := self._left[kind].pop(0)) in possible:
            return drawn
        else:
            self._faults.append(f"the {kind} draw {drawn!r} is not among {possible}")
        return possible[0]

    def _from_host(self, draw: Callable[..., Any], like: Any, *arguments: Any) -> Any:
        def typed(*given: Any) -> Any:
            return np.asarray(draw(*map(int, given)), like.dtype)

        return io_callback(typed, like, *arguments, ordered=True)

    def rewrites(self, occasion: Any) -> Any:
        return self._from_host(lambda: self._take("coref", [False, True]), np.bool_())

    def echo(self, occasion: Any, acts: Any) -> Any:
        return self._from_host(lambda n: self._take("select", [*range(n)]), np.int32(), acts)

    def slot(self, occasion: Any, slots: Any) -> Any:
        def draw(line: int, slots: int) -> Slot:
            possible = [slot.text for slot in Slot if has(slots, slot)]
            if self._is_opening:
                return Slot.of(self._take("order", possible))
            is_drawn = len(possible) > 1 or self._domain.actions[line].intent == Intent.NOBOOK
            return Slot.of(self._take("slot", possible) if is_drawn else possible[0])

        return self._from_host(draw, np.int32(), occasion, slots)

    def initiative(self) -> Any:
        possible = [*range(1, MOST_INITIATIVE + 1)]
        return self._from_host(lambda: self._take("initiative", possible), np.int32())

    def taxi(self, car_types: Any) -> Taxi:
        def draw() -> list[int]:
            """Ours is drawn on every turn, and the original's only when it is needed."""
            if not (drawn := self._left.pop("taxi", None)):
                return [0, 0, 0]
            car, phone = drawn[0]["type"], drawn[0]["phone"]
            if car not in self._domain.car_types or len(phone) != 11 or "0" in phone:
                self._faults.append(f"the taxi {drawn[0]} is not possible")
                return [0, 0, 0]
            digits = "".join(str(int(digit) - 1) for digit in phone)
            return [self._domain.car_types.index(car), int(digits[:6], 9), int(digits[6:], 9)]

        drawn = self._from_host(draw, np.zeros(3, np.int32))
        return Taxi(drawn[0], drawn[1:])


def goal_from(recorded: list[Recorded], simulator: MultiWOZ) -> Goal:
    def number(text: str) -> int:
        if (found := lexicon_of(simulator.domain).number(text)) == UNLISTED:
            raise Disagreement(f"the goal has the value {text!r}, which the data lack")
        return found

    def part(domain: str, info: dict, first: dict, wanted: list, book: dict) -> Part:
        values, order = np.zeros(BELIEF_SLOTS), np.full(len(Slot), Slot.NONE)
        for slot, text in (info | book).items():
            values[Slot.of(slot)] = number(text)
        order[: len(wanted) + len(book)] = list(map(Slot.of, [*wanted, *book]))
        differences = [
            (Slot.of(s), number(text)) for s, text in first.items() if text != info.get(s)
        ]
        if first and (len(differences) != 1 or first.keys() != info.keys()):
            raise Disagreement(f"the first choice {first} must differ from {info} in one value")
        first_choice = differences[0] if first else (Slot.NONE, EMPTY)
        return Part(Domain.of(domain), values, set_of(*map(Slot.of, wanted)), order, *first_choice)

    parts = [part(**each) for each in recorded]
    parts += [part(NO_DOMAIN.text, {}, {}, [], {})] * (MOST_DOMAINS - len(parts))
    return Goal(Part(*(np.array(field, np.int32) for field in zip(*parts, strict=True))))


class Replayer:
    """Plays recordings through the simulator's own `begin`, `turn_for` and `proceed`."""

    def __init__(self, simulator: MultiWOZ) -> None:
        self._simulator, self._words = simulator, Words(simulator.domain)
        self._dice = dice = ForcedDice(simulator)
        policies = fixed_policies(simulator)

        def step(simulator: MultiWOZ, state: State, action: Any) -> tuple:
            turn = simulator.system.turn_for(state.tracker, action, dice)
            return turn, *simulator.proceed(state, turn, dice, _NO_KEY)

        def show(simulator: MultiWOZ, state: State) -> tuple:
            seen = simulator.system.observe(state.tracker, ("belief",))
            chosen = {
                name: policies[name].choose(None, seen, _NO_KEY)[0] for name in _WITHOUT_DRAWS
            }
            verdict, is_content = state.verdict, ~state.user.unfinished(state.goal).any()
            return seen, chosen, simulator.outcome(state), verdict.success, is_content

        self._begin = jax.jit(lambda simulator, goal: simulator.begin(goal, dice, _NO_KEY))
        self._step, self._show = jax.jit(step), jax.jit(show)

    def disagreements(self, traces: list[Recorded]) -> list[str]:
        """A line for each dialogue that differs."""
        found = []
        for trace in traces:
            try:
                self._replay(trace)
            except Disagreement as difference:
                found.append(f"dialogue {trace['id']}, step {self._steps}: {difference}")
        return found

    def _forced(self, draws: Recorded, program: Callable[..., Any], *arguments: Any) -> Any:
        self._dice.load(draws)
        result = jax.device_get(program(self._simulator, *arguments))
        jax.effects_barrier()
        if faults := self._dice.faults():
            raise Disagreement(faults[0])
        return result

    def _replay(self, trace: Recorded) -> None:
        self._steps, simulator, total = 0, self._simulator, 0.0
        opening = trace["first"]
        state = self._forced(opening["draws"], self._begin, goal_from(trace["goal"], simulator))
        seen, chosen, *ending = jax.device_get(self._show(simulator, state))
        _compare(opening, self._fields(state, seen), unread=("draws",))
        for self._steps, recorded in enumerate(trace["steps"], start=1):
            if state.done:
                raise Disagreement("our dialogue is already over")
            action = np.isin(np.arange(simulator.spec.actions), recorded["action"])
            turn, state, paid = self._forced(recorded["draws"], self._step, state, action)
            ours = {
                "action": np.flatnonzero(chosen.get(trace["policy"], action)).tolist(),
                "system": self._acts(turn.acts, turn),
                "reward": float(paid.reward),
                "done": bool(paid.done),
            }
            seen, chosen, *ending = jax.device_get(self._show(simulator, state))
            _compare(recorded, ours | self._fields(state, seen), unread=("draws",))
            total += ours["reward"]
        if not state.done:
            raise Disagreement("our dialogue is not over")
        _compare(trace["result"], _result(state, *ending))
        for reward in (total, float(ending[0].reward)):
            _compare({"total_reward": trace["total_reward"]}, {"total_reward": reward})

    def _acts(self, acts: Acts, turn: Any = None) -> list[list[str]]:
        return [
            [Intent(i).text, Domain(d).text, Slot(s).text, self._words.value(v, turn)]
            for d, i, s, v in acts.listed()
        ]

    def _fields(self, state: State, seen: Any) -> Recorded:
        user, parts = state.user, state.goal.parts
        names = np.array([Domain(domain).text for domain in parts.domain])
        still_open = {
            name: [Slot(slot).text for slot in order if has(slots, slot)]
            for name, order, slots in zip(names.tolist(), parts.order, user.open, strict=True)
        }
        belief = {d.text: self._words.values(state.tracker.belief[d]) for d in BELIEF}
        return {
            "user": list(map(_spoken, self._acts(state.meant))),
            "user_state": {
                "agenda": self._acts(user.agenda.stack),
                "open": {name: slots for name, slots in still_open.items() if slots},
                "booked": names[user.booked].tolist(),
                "on_first": names[user.on_first].tolist(),
                "current": None if user.current == NO_DOMAIN else Domain(user.current).text,
            },
            "belief": {name: values for name, values in belief.items() if values},
            "obs": np.flatnonzero(seen.views["belief"]).tolist(),
            "masked": np.flatnonzero(~seen.legal).tolist(),
        }


def _spoken(act: list[str]) -> list[str]:
    intent, domain, slot, value = act
    is_blank = value in ("none", "?") and slot != Slot.NOT_BOOK.text
    return [intent, domain, "" if slot == "none" else slot, "" if is_blank else value]


def _result(state: State, outcome: Any, success: Any, is_content: Any) -> Recorded:
    verdict, measures = state.verdict, outcome.measures
    tp, fp, fn = map(int, verdict[:3])
    result = {
        **{name: getattr(verdict, name) for name in ("tp", "fp", "fn", "book_match", "goal_match")},
        **{name: measures[name] for name in ("complete", "book_rate", "f1")},
        "success": success,
        "success_strict": outcome.success,
        "precision": tp / max(tp + fp, 1) if tp + fn else math.nan,
        "recall": tp / (tp + fn) if tp + fn else math.nan,
        "user_done": is_content,
    }
    return {name: None if math.isnan(value) else float(value) for name, value in result.items()}


def _compare(theirs: Recorded, ours: Recorded, unread: tuple[str, ...] = ()) -> None:
    for field in [*ours, *(theirs.keys() - ours.keys() - set(unread))]:
        their, our = theirs.get(field, "missing"), ours.get(field, "missing")
        if field == "user_state":
            _compare(their, our)
        elif not (their == our or (_is_number(their, our) and abs(their - our) < 1e-4)):
            raise Disagreement(f"{field} is {their} in the recording, and {our} here")


def _is_number(*values: Any) -> bool:
    return all(isinstance(value, int | float) for value in values)
