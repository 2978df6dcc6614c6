"""The compiled side of a live dialogue: the evaluator's own tracker, policy and action mapping."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int, PyTree, UInt32

from dialrl.acts import Act, Condition, Heard, Value
from dialrl.backend.draws import Key, seed_key
from dialrl.backend.programs import cached_jit, on_device
from dialrl.domains.column import Rows
from dialrl.domains.goals import conditions_of
from dialrl.errors import UserError
from dialrl.simulators.arrays import table
from dialrl.simulators.pydial.acts import EMPTY, NBest, SystemAct
from dialrl.simulators.pydial.simulator import PyDial
from dialrl.simulators.pydial.system.system import PyDialSystem
from dialrl.simulators.pydial.system.tracker import Tracker
from dialrl.training.lanes import Layout, turn_keys
from dialrl.training.policies import Policy
from dialrl.training.streams import Stream, dialogue_keys

PADDING = 16  # of hypotheses and of items, so that one compiled program serves nearly all turns

Spare = tuple[str, Condition]  # a search slot, and a condition that one of its spare codes means
Packed = Int[Array, "words"]  # a `_State`


class Decision(NamedTuple):
    """What the policy would say."""

    act: Act
    action: str
    row: int | None  # that it offers or describes
    coded: SystemAct
    extras: PyTree = None  # what the policy noted of its choice


class Player:
    """A policy and its system, which all of an assistant's dialogues share."""

    def __init__(self, simulator: PyDial, policy: Policy) -> None:
        self.codec, self.actions = simulator.codec, simulator.spec.action_names
        self.slots = simulator.codec.domain.search_slots
        system = simulator.live_system().for_views(policy.views)
        self.system, self.policy = jax.device_put((system, policy))
        assert system.database.spares is not None
        # The simulated users' conditions keep their codes, so that ties fall as they do in a test.
        self.spare_rows = np.asarray(system.database.spares.rows)
        self.spares = {
            (slot, condition): spare
            for slot, conditions in conditions_of(self.codec.domain).items()
            for spare, condition in enumerate(conditions)
        }

        self.layout, self._programs = _layout(system, policy), dict[tuple, Callable]()

    def call(self, function: cached_jit, *arguments: Any, shape: tuple = ()) -> Any:
        """It finds the program once for each `shape`, since that takes longer than to run it."""
        if (function, shape) not in self._programs:
            tables = self.system, self.policy
            program = function.program(*tables, *arguments, layout=self.layout)
            self._programs[function, shape] = partial(program.callable(), on_device(tables))
        return self._programs[function, shape](*arguments)

    def track(self, seed: int, number: int) -> "Tracking":
        return Tracking(self, seed, number)


class Tracking:
    """One dialogue's tracker, the policy's memory, and the conditions bound to spare codes."""

    def __init__(self, player: Player, seed: int, number: int) -> None:
        self.player, self.codec = player, player.codec.with_spares(player.spares)
        self._spares, self._bound = player.spares, dict[Spare, UInt32[Array, "words"]]()
        self._state = player.call(
            _open, dialogue_keys(seed_key(seed), Stream.TESTS, np.uint32(number))
        )
        self._accepted: tuple[np.ndarray, ...] = ()  # each search slot's code, and its belief

    @property
    def _tracker(self) -> Tracker:
        return self.player.layout.unpack(np.asarray(self._state)).tracker

    def bind(self, conditions: dict[Spare, Rows]) -> None:
        """Give each condition a code, taking those that the tracker believes least."""
        player, spares, bound = self.player, dict(self._spares), dict(self._bound)
        for wish, rows in conditions.items():
            if wish not in spares:
                mass = self._tracker.search.mass[player.slots.index(wish[0])]
                held = {spare: old for old, spare in spares.items() if old[0] == wish[0]}
                free = [
                    k for k in range(player.spare_rows.shape[1]) if held.get(k) not in conditions
                ]
                if not free:
                    raise UserError(f"One turn may hold {len(held)} conditions on {wish[0]}.")
                spare = min(reversed(free), key=lambda k: mass[self.codec.first_spare + k])
                for codes in (spares, bound):
                    codes.pop(held.get(spare), None)  # type: ignore[arg-type]
                spares[wish] = spare
            bound[wish] = player.system.database.packed(rows)
        self._spares, self._bound, self.codec = spares, bound, player.codec.with_spares(spares)

    def decide(
        self, heard: Sequence[Heard], rows: Rows, allowed: Sequence[bool] | None = None
    ) -> Decision:
        """Hear the user, and choose among the `allowed` actions. Only `rows` can match."""
        player = self.player
        width = max(len(act.slots) for act, _ in heard)
        listed = [(act.kind, act.slots, p) for act, p in heard]
        coded = self.codec.nbest(listed, _padded(len(heard)), _padded(width))
        spare_rows = player.spare_rows.copy()
        for wish, packed in self._bound.items():
            spare_rows[player.slots.index(wish[0]), self._spares[wish]] = packed
        self._state, results = player.call(
            _decide,
            self._state,
            coded,
            (table(spare_rows, np.uint32), player.system.database.packed(rows)),
            table(allowed or [True] * len(player.actions), bool),
            shape=coded.acts.items.shape,
        )
        chosen, extras, self._accepted = jax.tree.map(np.asarray, results)
        if allowed:  # the caller chooses the row, and needs no list of those that are used up
            chosen = chosen._replace(listed=np.zeros_like(chosen.listed))
        kind, items, excluded = self.codec.read_system(chosen)
        row = int(chosen.row) if kind == "inform" and chosen.row != EMPTY else None
        return Decision(
            Act(kind, tuple(items), tuple(excluded)),
            player.actions[chosen.action],
            row,
            chosen,
            extras,
        )

    def said(self, act: SystemAct) -> None:
        self._state = self.player.call(_say, self._state, act)

    def said_instead(self, act: Act, action: str) -> None:
        """Take note of an act that the policy did not choose."""
        name = act.slots[:1] if act.kind == "inform" and action in self.player.actions else ()
        kind, action = (act.kind, action) if name or act.kind == "bye" else ("reqmore", "reqmore")
        self.said(self.codec.system_act(kind, name, (), self.player.actions.index(action)))

    def beliefs(self) -> dict[str, dict[Value, float]]:
        """For each informable slot, the values with any belief, the likeliest first."""
        tracker = self._tracker
        masses = [*np.asarray(tracker.search.mass), *np.asarray(tracker.others.mass)]
        return {
            self.codec.slots[slot]: {
                value: float(mass[code])
                for code in sorted(np.flatnonzero(mass).tolist(), key=lambda code: -mass[code])
                if (value := self.codec.value(slot, code))
            }
            for slot, mass in enumerate(masses)
        }

    def accepted(self) -> dict[str, tuple[Value, float]]:
        """The value of each search slot that was accepted at the last decision, with its belief."""
        codes, beliefs = (each.tolist() for each in self._accepted)
        return {
            slot: (value, round(belief, 6))
            for at, (slot, code, belief) in enumerate(
                zip(self.player.slots, codes, beliefs, strict=True)
            )
            if code != EMPTY and (value := self.codec.value(at, code))
        }


class _State(NamedTuple):
    key: Key
    step: Int[Array, ""]
    tracker: Tracker
    memory: PyTree


def _blank(system: PyDialSystem, policy: Policy, key: Key) -> _State:
    return _State(key, jnp.int32(0), system.blank(), policy.blank_memory())


@cached_jit
def _layout(system: PyDialSystem, policy: Policy) -> Layout:
    return Layout.of(jax.eval_shape(_blank, system, policy, np.zeros(2, np.uint32)))


@cached_jit
def _open(system: PyDialSystem, policy: Policy, key: Key, *, layout: Layout) -> Packed:
    return layout.pack(_blank(system, policy, key))


@cached_jit
def _decide(
    system: PyDialSystem,
    policy: Policy,
    packed: Packed,
    heard: NBest,
    binding: tuple[UInt32[Array, "search spares words"], UInt32[Array, "words"]],
    allowed: Bool[Array, "actions"],
    *,
    layout: Layout,
) -> tuple[Packed, tuple[SystemAct, PyTree, tuple[Array, Array]]]:
    system, state = system.bound(*binding), layout.unpack(packed)
    choosing, speaking, _ = turn_keys(state.key, state.step)
    tracker = system.hear(state.tracker, heard)
    observation = system.observe(tracker, policy.views)
    legal = observation.legal & allowed
    observation = observation._replace(legal=jnp.where(legal.any(), legal, allowed))
    action, memory, extras = policy.choose(state.memory, observation, choosing)
    act = policy.speak(system, tracker, action, speaking)
    accepted = tracker.now.accepted, tracker.now.leaders.beliefs[0]
    return layout.pack(_State(state.key, state.step + 1, tracker, memory)), (act, extras, accepted)


@cached_jit
def _say(
    system: PyDialSystem, _: Policy, packed: Packed, act: SystemAct, *, layout: Layout
) -> Packed:
    state = layout.unpack(packed)
    return layout.pack(state._replace(tracker=system.say(state.tracker, act)))


def _padded(count: int) -> int:
    return max(PADDING, 1 << (count - 1).bit_length())
