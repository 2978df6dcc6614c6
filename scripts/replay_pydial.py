"""Replay dialogues recorded from PyDial through dialrl's simulator, and list what differs.

    python -m scripts.replay_pydial TRACES.jsonl.gz [FOLDER_OF_RULES_FILES]

What follows from the n-best lists must be equal. What PyDial drew at random must be among the
outcomes that our rules can draw, which is shown by drawing until it comes up.
"""

import gzip
import json
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from dialrl.backend.draws import fold, seed_key
from dialrl.backend.runtime import configure_jax
from dialrl.simulators.pydial.acts import EMPTY, Kind, SystemAct, slot_of, value_of
from dialrl.simulators.pydial.simulator import PyDial, State
from dialrl.simulators.pydial.system.master_acts import MOST_SLOTS
from dialrl.simulators.pydial.user.agenda import Agenda
from dialrl.simulators.pydial.user.goal import goal_of
from dialrl.simulators.pydial.user.user import User
from scripts.agreement import recorded_domain

BATCH, MOST_BATCHES = 128, 20_000
EVEN_HABITS = 0.4  # the same things can happen as with any habits, and rare ones sooner
HANDCRAFTED = -1

Record = dict[str, Any]


class Differs(Exception):
    pass


def expect(what: str, ours: Any, recorded: Any) -> None:
    if ours != recorded:
        raise Differs(f"{what}: ours {ours}, recorded {recorded}")


def _keys(number: Any) -> Any:
    return jax.vmap(fold, (None, 0))(fold(seed_key(0), number), jnp.arange(BATCH))


def _visible(state: State) -> tuple:
    """What a recording shows of a user, with the agenda's holes closed."""
    goal, entries = state.user.goal, state.user.agenda.entries
    agenda = Agenda.blank(len(entries)).push_each(0, entries, entries != 0)
    return (
        state.said.fingerprint(),
        goal.values,
        goal.rejected,
        goal.requests,
        state.user.patience,
        agenda,
    )


@jax.jit
def _play_until(simulator: PyDial, states: State, act: SystemAct, wanted: State) -> tuple:
    """Play `act` until the user does as in `wanted`. The batch keeps what is not recorded."""

    def attempt(carry: tuple) -> tuple:
        number = carry[0] + 1
        after, _ = simulator.batched(lambda s, key: simulator.play(s, act, key))(
            states, _keys(number)
        )
        same = jax.tree.map(
            lambda ours, theirs: (ours == theirs).reshape(BATCH, -1).all(axis=1),
            jax.vmap(_visible)(after),
            _visible(wanted),
        )
        return number, after, jnp.stack(jax.tree.leaves(same)).all(axis=0)

    _, after, matches = jax.lax.while_loop(
        lambda carry: ~carry[2].any() & (carry[0] < MOST_BATCHES),
        attempt,
        (0, states, jnp.zeros(BATCH, bool)),
    )
    kept = jnp.flatnonzero(matches, size=BATCH)[jnp.arange(BATCH) % matches.sum()]
    return matches.any(), jax.tree.map(lambda x: x[kept], after)


@jax.jit
def _master_acts(simulator: PyDial, state: State, actions: Any, number: int) -> SystemAct:
    def one(action: Any, key: Any) -> SystemAct:
        return jax.lax.cond(
            action == HANDCRAFTED,
            lambda: simulator.system.handcrafted(state.tracker, key),
            lambda: simulator.system.resolve(state.tracker, action, key),
        )

    return simulator.batched(one)(actions, _keys(number))


@jax.jit
def _new_user(simulator: PyDial, constraints: Any, wanted: Any, patience: Any) -> User:
    goal = goal_of(constraints, wanted, simulator.system.ontology, simulator.spec.max_steps)
    return User.new(goal, constraints, patience)


_say = jax.jit(lambda system, tracker, act: system.say(tracker, act))


def _pairs(act: Record, operator: str = "=") -> list[tuple]:
    return [(slot, value) for slot, op, value in act["items"] if op == operator]


def _one(batch: Any, index: int = 0) -> Any:
    return jax.tree.map(lambda x: np.asarray(x)[index], batch)


def _many(one: Any) -> Any:
    return jax.tree.map(lambda x: np.broadcast_to(x, (BATCH, *np.shape(x))), one)


class Replay:
    def __init__(self, simulator: PyDial, dialogue: Record) -> None:
        system = simulator.system.replace(masks=np.bool_(dialogue["env"] not in (2, 4)))
        self.simulator, self.codec = simulator.replace(system=system), simulator.codec
        self.dialogue = dialogue

    def run(self) -> None:
        states, act = self.opening()
        tracker = self.simulator.system.blank()
        for number, turn in enumerate(self.dialogue["turns"], start=1):
            try:
                states = self.user_turn(states, act, turn)
                if turn["belief"] is None:
                    break
                expect("done", bool(states.done[0]), False)
                self.force("tie_rank", [slot for slot, _ in turn["accepted"]])
                heard = [(h["act"], _pairs(h), h["p"]) for h in turn["nbest"]]
                tracker = self.simulator.system.hear(tracker, self.codec.nbest(heard))
                states = states._replace(tracker=_many(tracker))
                self.check_tracker(_one(states), turn)
                self.check_acts(_one(states), turn)
                act = self.encode(turn["system_act"], turn["summary_action"])
                tracker = _say(self.simulator.system, tracker, act)
            except Differs as difference:
                raise Differs(f"turn {number}: {difference}") from None
        else:
            states = self.user_turn(states, act, turn)  # a goodbye changes nothing in the user
        outcome = self.simulator.outcome(_one(states))
        expect("done", bool(states.done[0]), True)
        recorded = [self.dialogue[key] for key in ("success", "reward", "n_turns")]
        expect("outcome", [x.item() for x in outcome[:3]], recorded)

    def opening(self) -> tuple[State, SystemAct]:
        goal, system = self.dialogue["goal"], self.simulator.system
        constraints = np.int32([self.codec.item(s, v) for s, _, v in goal["constraints"]])
        wanted = np.isin(self.codec.slots, [slot for slot, _ in goal["requests"]])
        if not (np.sort(self.simulator.goals.constraints) == np.sort(constraints)).all(1).any():
            raise Differs(f"no user of ours starts with {goal['constraints']}")
        state = jax.tree.map(
            lambda x: np.zeros(x.shape, x.dtype), jax.eval_shape(self.simulator.reset, seed_key(0))
        )
        user = _new_user(self.simulator, constraints, wanted, np.int32(goal["patience"]))
        state = state._replace(user=user, habits=state.habits + EVEN_HABITS, turns=np.int32(-1))
        return _many(state), jax.device_get(system.hello())

    def force(self, table: str, first: list[str]) -> None:
        """Give the simulator an order that in PyDial varies from turn to turn."""
        ontology = self.simulator.system.ontology
        slots = self.codec.slots[: len(getattr(ontology, table))]
        order = np.int32([slots.index(slot) for slot in dict.fromkeys([*first, *slots])])
        forced = np.argsort(order).astype(np.int32) if table == "tie_rank" else order
        system = self.simulator.system.replace(ontology=ontology.replace(**{table: forced}))
        self.simulator = self.simulator.replace(system=system)

    def user_turn(self, states: State, act: SystemAct, turn: Record) -> State:
        self.force("request_order", [slot for slot, _ in turn["goal"]["requests"]])
        found, states = _play_until(
            self.simulator, states, act, self.recorded_user(_one(states), turn)
        )
        if not found:
            raise Differs(f"our user never says {turn['user_act']} and is left with {turn['goal']}")
        return jax.device_get(states)

    def recorded_user(self, state: State, turn: Record) -> State:
        goal, codec = state.user.goal, self.codec
        values, rejected = np.full_like(goal.values, EMPTY), EMPTY
        for slot, operator, value in turn["goal"]["constraints"]:
            if operator == "=":
                values[codec.slots.index(slot)] = value_of(codec.item(slot, value))
            else:
                rejected = value_of(codec.item(slot, value))
        table = dict(turn["goal"]["requests"])
        requests = goal.requests._replace(
            wanted=np.isin(codec.slots, list(table)),
            filled=np.isin(codec.slots, [slot for slot in table if table[slot] is not None]),
            name=np.int32(
                EMPTY if table["name"] is None else value_of(codec.item("name", table["name"]))
            ),
        )
        pending = [codec.user_act(act["act"], _pairs(act)) for act in turn["agenda"][1:]]
        entries = np.zeros_like(state.user.agenda.entries)
        entries[: len(pending)] = [Agenda.entry(act.kind, act.items[0]) for act in pending]
        user = state.user._replace(
            goal=goal._replace(values=values, rejected=np.int32(rejected), requests=requests),
            agenda=Agenda(entries),
            patience=np.int32(turn["goal"]["patience"]),
        )
        return state._replace(
            user=user, said=codec.user_act(turn["user_act"]["act"], _pairs(turn["user_act"]))
        )

    def check_tracker(self, state: State, turn: Record) -> None:
        seen = jax.device_get(self.simulator.system.observe(state.tracker, ("belief",)))
        recorded = np.zeros_like(seen.views["belief"])
        for index, value in turn["belief"]:
            recorded[index] = value
        wrong = np.flatnonzero(np.abs(seen.views["belief"] - recorded) > 5e-6)
        expect(f"belief at {wrong}", seen.views["belief"][wrong].tolist(), recorded[wrong].tolist())
        expect("mask", seen.legal.astype(int).tolist(), turn["mask"])

        accepted, history = state.tracker.now.accepted, state.tracker.history
        expect(
            "accepted",
            {slot: value for slot, value in enumerate(accepted) if value != EMPTY},
            {
                slot_of(i): value_of(i)
                for i in (self.codec.item(*pair) for pair in turn["accepted"])
            },
        )
        names = self.simulator.domain.informable["name"]
        last = names[history.last_offered - 1] if history.last_offered != EMPTY else None
        expect("last offered", last, turn["last_offered"] or None)
        offered = self.codec.read_system(history.last_act._replace(listed=history.offered_rows))[2]
        expect("offered since none", set(offered), set(turn["offered_since_none"]))

    def encode(self, act: Record, action: str) -> SystemAct:
        excluded = [name for _, name in _pairs(act, "!=")]
        number = self.simulator.spec.action_names.index(action)
        return self.codec.system_act(act["act"], _pairs(act), excluded, number)

    def check_acts(self, state: State, turn: Record) -> None:
        names = self.simulator.spec.action_names
        recorded = [(names.index(name), act) for name, act in turn["candidates"].items()]
        recorded.append((HANDCRAFTED, turn["hdc_act"]))
        is_handcrafted = self.dialogue["policy"] == "hdc"
        taken = names.index(turn["summary_action"])
        recorded.append((HANDCRAFTED if is_handcrafted else taken, turn["system_act"]))

        actions = np.resize(np.int32([action for action, _ in recorded]), BATCH)
        acts = jax.device_get(_master_acts(self.simulator, state, actions, 0))
        for place, (action, theirs) in enumerate(recorded):
            ours = _one(acts, place)
            if not self.can_say(state, action, ours, theirs):
                raise Differs(
                    f"action {action}: ours {self.simulator.describe_act(ours)}, recorded {theirs}"
                )
        if is_handcrafted:
            expect("summary action", names[ours.action], turn["summary_action"])

    def can_say(self, state: State, action: int, ours: SystemAct, theirs: Record) -> bool:
        def as_set(act: SystemAct) -> tuple:
            kind, pairs, excluded = self.codec.read_system(act)
            return (
                kind,
                {(slot, value and value.lower().strip()) for slot, value in pairs},
                set(excluded),
            )

        pairs = {(slot, value and value.strip()) for slot, value in _pairs(theirs)}
        wanted = theirs["act"], pairs, {name for _, name in _pairs(theirs, "!=")}
        if as_set(ours) == wanted:
            return True
        encoded = self.encode(theirs, "bye")
        if ours.kind in (Kind.CONFIRM, Kind.SELECT):  # a tie
            mass = state.tracker.search.mass
            beliefs = [
                [mass[slot_of(i), value_of(i)] for i in act.items if i != EMPTY]
                for act in (ours, encoded)
            ]
            same_question = (ours.kind, slot_of(ours.items[0])) == (
                encoded.kind,
                slot_of(encoded.items[0]),
            )
            return same_question and np.allclose(*beliefs, atol=1e-6)
        if not self.is_drawn(state, ours):
            return False
        for number in range(1, 400):
            acts = jax.device_get(
                _master_acts(self.simulator, state, np.full(BATCH, action, np.int32), number)
            )
            alike = np.flatnonzero((np.sort(acts.items) == np.sort(encoded.items)).all(axis=1))
            if any(as_set(_one(acts, place)) == wanted for place in alike):
                return True
        return False

    def is_drawn(self, state: State, act: SystemAct) -> bool:
        """Whether PyDial draws anything for this inform."""
        now, asked = state.tracker.now, state.tracker.asked.sum()
        if act.action == self.simulator.system.actions.by_name:
            name = state.tracker.history.last_offered if now.name == EMPTY else now.name
            return name <= 0 or not 0 < asked <= MOST_SLOTS
        return not (now.accepted > 0).any() or (now.accepted != EMPTY).sum() > MOST_SLOTS


def read_traces(path: Path) -> list[Record]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def replay(dialogues: list[Record], folder: str | None = None) -> Iterator[str | None]:
    """Each dialogue's first difference, or None."""
    for dialogue in dialogues:
        try:
            Replay(_simulator_for(dialogue["domain"], folder), dialogue).run()
            yield None
        except Differs as difference:
            yield f"{dialogue['id']}: {difference}"


@cache
def _simulator_for(name: str, folder: str | None) -> PyDial:
    return PyDial.build(recorded_domain(name, folder), noise=0, max_turns=25)


def main(path: str, folder: str | None = None) -> int:
    configure_jax()
    dialogues = read_traces(Path(path))
    differences = [difference for difference in replay(dialogues, folder) if difference]
    print(*differences, f"{len(dialogues) - len(differences)} of {len(dialogues)} replay", sep="\n")
    return 1 if differences or not dialogues else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 1 else __doc__)
