"""Replay dialogues recorded from the original TC-Bot, forcing its draws, and compare every step.

docs/reference/tcbot.md gives the format. Each forced draw is first checked to be one that our
rules allow.
"""

import gzip
import json
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import jax
import numpy as np

from dialrl.simulators.arrays import table
from dialrl.simulators.tcbot import user
from dialrl.simulators.tcbot.acts import ABSENT, NO_SLOT, SLOT, Label, SystemAct, slot_names
from dialrl.simulators.tcbot.domain import MovieDomain
from dialrl.simulators.tcbot.files import SLOTS, parse_goals
from dialrl.simulators.tcbot.knowledge import vocabulary_of
from dialrl.simulators.tcbot.noise import INTACT, SWAPPED_SHARE, Errors
from dialrl.simulators.tcbot.simulator import State, TCBot

Recorded = dict[str, Any]


class Disagreement(Exception):
    """The first place where a replayed dialogue leaves its recording."""


def read_traces(path: Path) -> list[Recorded]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file if line.strip()]


def disagreements(traces: list[Recorded], domain: MovieDomain) -> list[str]:
    """A line for each dialogue that differs. Goals come from the traces, the rest from `domain`."""
    goals = [
        {"inform_slots": trace["goal"]["inform"], "request_slots": trace["goal"]["request"]}
        for trace in traces
    ]
    domain = replace(domain, goals=parse_goals(goals, "The trace file"))
    simulator = cache(lambda max_turns: TCBot.build(domain, noise=0.0, max_turns=max_turns))
    found = []
    for index, trace in enumerate(traces):
        replay = _Replay(simulator(trace["max_turn"]), trace)
        try:
            replay.run(index)
        except Disagreement as difference:
            found.append(f"dialogue {trace['id']}, step {replay.steps}: {difference}")
    return found


_begin = jax.jit(TCBot.begin)
_proceed = jax.jit(TCBot.proceed)
_outcome = jax.jit(TCBot.outcome)
_observe = jax.jit(
    lambda simulator, state: simulator.system.observe(state.tracker, ("belief",)).views["belief"]
)


@jax.jit
def _resolve(simulator: TCBot, state: State, action: Any) -> tuple[Any, ...]:
    act = simulator.system.resolve(state.tracker, action, table([0, 0], np.uint32))
    tally = simulator.system.kb.tally(act.slot, state.tracker.belief)
    return act, user.topics(state.user, act).slots, tally, simulator.system.kb.spellings[act.slot]


def _expect(what: str, ours: Any, recorded: Any) -> None:
    if ours != recorded:
        raise Disagreement(f"{what}: ours is {ours!r}, recorded is {recorded!r}")


def _allow(what: str, recorded: Any, options: Any) -> None:
    if recorded not in options:
        raise Disagreement(f"{what}: our rules cannot give {recorded!r}")


class _Replay:
    def __init__(self, simulator: TCBot, trace: Recorded) -> None:
        self.simulator, self.trace, self.steps = simulator, trace, 0
        self.vocabulary = vocabulary_of(simulator.domain)

    def run(self, goal_index: int) -> None:
        first, goal = self.trace["first"], self.simulator.domain.goals[goal_index]
        told, asked = first["drawn_constraint"], first["user"]["request"][0]
        _allow("the first constraint", told, goal.constraints or [None])
        _allow("the first request", asked, goal.requests or ["ticket"])
        draws = table([goal_index, SLOT.get(told, NO_SLOT), SLOT[asked]])
        state = jax.device_get(_begin(self.simulator, *draws, np.float32(0)))
        self.compare(state, first)
        for step in self.trace["steps"]:
            self.steps += 1
            state = self.step(state, step)
        outcome = jax.device_get(_outcome(self.simulator, state))
        _expect("success", bool(outcome.success), self.trace["success"])
        _expect("total reward", float(outcome.reward), self.trace["total_reward"])
        _expect("turns", int(outcome.turns), self.trace["turns"])

    def step(self, state: State, step: Recorded) -> State:
        resolved = _resolve(self.simulator, state, np.int32(step["action"]))
        act, topics, tally, spellings = jax.device_get(resolved)
        if step["ties"]:
            ties = [self.vocabulary.texts[code] for code in spellings[tally == tally.max()]]
            _expect("the tied values", ties, sorted(step["ties"]))
            act = self.break_tie(act, step)
        asked = [SLOTS[act.slot]] if act.label == Label.REQUEST else []
        _expect("the system act", self.act(act.label, act.informs, asked), step["agent"])
        if step["pick"] is not None:
            _allow("the next topic", step["pick"], slot_names(topics))
        topic = np.int32(SLOT.get(step["pick"], NO_SLOT))
        state, timestep = jax.device_get(
            _proceed(self.simulator, state, act, topic, self.errors(step))
        )
        meant = self.act(*state.meant, slot_names(state.user.open))
        _expect("the reply before noise", meant, step["user_clean"])
        _expect("the belief", self.vocabulary.decode(state.tracker.belief), step["belief"])
        _expect("the reward", float(timestep.reward), step["reward"])
        _expect("the end", bool(timestep.done), step["done"])
        self.compare(state, step)
        return state

    def break_tie(self, act: SystemAct, step: Recorded) -> SystemAct:
        slot = SLOTS[act.slot]
        _expect(
            "our choice in a tie", self.vocabulary.decode(act.informs), {slot: min(step["ties"])}
        )
        _allow("the choice in a tie", step["agent"]["inform"].get(slot), step["ties"])
        return act._replace(informs=table(self.vocabulary.encode(step["agent"]["inform"])))

    def errors(self, step: Recorded) -> Errors:
        clean, noisy, noise = step["user_clean"], step["user"], self.trace["noise"]
        swapped = SWAPPED_SHARE[noise["slot_err_mode"]]
        values = np.full(len(SLOTS), INTACT, np.int32)
        for slot, text in clean["inform"].items():
            heard = noisy["inform"].get(slot)
            if heard != text:
                swaps = self.simulator.domain.dictionary.get(slot, ()) if swapped > 0 else ()
                possible = (*swaps, None) if swapped < 1 else swaps
                _allow(f"an error in {slot}", heard, possible if noise["slot_err_prob"] else ())
                values[SLOT[slot]] = ABSENT if heard is None else self.vocabulary.code(slot, heard)
        if not noise["intent_err_prob"]:
            _allow("an error in the act", noisy["act"], [clean["act"]])
        label = INTACT if noisy["act"] == clean["act"] else Label[noisy["act"].upper()]
        return Errors(jax.numpy.int32(label), jax.numpy.asarray(values))

    def compare(self, state: State, recorded: Recorded) -> None:
        speaker = state.user
        said = self.act(speaker.label, speaker.said, slot_names(speaker.open))
        _expect("the user's act", said, recorded["user"])
        ours = {
            "agenda": sorted(slot_names(speaker.agenda.slots) + slot_names(speaker.agenda.twice)),
            "memory": self.vocabulary.decode(speaker.memory),
            "check": bool(speaker.booked),
        }
        theirs = {**recorded["user_state"], "agenda": sorted(recorded["user_state"]["agenda"])}
        _expect("the user's state", ours, theirs)
        if recorded["obs"] is not None:
            seen = np.asarray(_observe(self.simulator, state))
            expected = np.zeros_like(seen)
            for position, value in recorded["obs"]:
                expected[position] = value
            for position in np.flatnonzero(~np.isclose(seen, expected)):
                _expect(f"observation {position}", seen[position].item(), expected[position].item())

    def act(self, label: Any, values: Any, asked: list[str]) -> Recorded:
        name = Label(int(label)).name.lower()
        return {"act": name, "inform": self.vocabulary.decode(values), "request": sorted(asked)}
