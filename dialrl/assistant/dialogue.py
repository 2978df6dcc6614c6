"""A policy in use: the evaluator's own turn, with a caller in place of the simulated user."""

import itertools
from functools import cached_property
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int, PyTree

from dialrl.acts import Act, Heard, Item, Record, Turn, format_act, looks_like_act, parse_act
from dialrl.assistant.hearing import Hearing, NBestList
from dialrl.assistant.understanding import Understanding
from dialrl.assistant.wording import Wording
from dialrl.backend.draws import Key, seed_key
from dialrl.backend.programs import cached_jit
from dialrl.core import System
from dialrl.domains.domain import DONTCARE, NAME
from dialrl.errors import UserError
from dialrl.runs.policies import LoadedPolicy
from dialrl.simulators.pydial import database
from dialrl.simulators.pydial.acts import NBest, SystemAct
from dialrl.simulators.pydial.simulator import PyDial
from dialrl.simulators.pydial.system.tracker import Tracker
from dialrl.training.policies import Policy
from dialrl.training.rollout import turn_keys
from dialrl.training.streams import Stream, dialogue_keys

PADDING = 16  # of hypotheses and of items, so that one compiled program serves nearly all turns


class Reply(NamedTuple):
    """The system's turn. `str` gives it as an act, such as `request(area)`."""

    kind: str  # request, confirm, select, inform, reqmore or bye
    slots: tuple[Item, ...]  # name=none says that nothing fits
    excluded: tuple[str, ...]  # after name=none: the names that fit, all of them offered already
    action: str  # the summary action that the policy chose
    text: str  # the act as a sentence

    @property
    def act(self) -> Act:
        return Act(self.kind, self.slots, self.excluded)

    def __str__(self) -> str:
        return format_act(self.act)


class Assistant:
    """A policy with its domain. It keeps nothing of any dialogue, and threads can share it."""

    def __init__(self, subject: LoadedPolicy) -> None:
        if not isinstance(subject.simulator, PyDial):
            raise UserError(
                "This policy is for sim=tcbot, and only those for PyDial's simulator can be "
                "talked to. Watch it with `dialrl eval show=3`."
            )
        self.domain, self.codec = subject.simulator.domain, subject.simulator.codec
        self.action_names = subject.simulator.spec.action_names
        self.hearing, self.wording = Hearing(self.domain), Wording(self.domain)
        self._program: tuple[System, Policy] = jax.device_put(
            (subject.simulator.system, subject.policy)
        )
        self._numbers = itertools.count()

    @cached_property
    def understanding(self) -> Understanding:
        return Understanding(self.domain)

    def start(self, seed: int = 0, number: int | None = None) -> "Dialogue":
        """A new dialogue, in which the user speaks first.

        Its few random choices are those of test dialogue `number` of `dialrl eval seed=SEED`.
        """
        number = next(self._numbers) if number is None else number
        return Dialogue(self, _open(*self._program, seed_key(seed), np.uint32(number % 2**32)))


class Dialogue:
    def __init__(self, assistant: Assistant, state: "_State") -> None:
        self.assistant = assistant
        self.turns: list[Turn] = []
        self._state = state

    def respond(self, n_best: NBestList, *, skip_unknown: bool = False) -> Reply:
        """The system's answer to one act, or to a list of acts with their confidences.

        A slot or value that the domain lacks raises `UserError` and leaves the dialogue as it was,
        unless `skip_unknown` has it left out.
        """
        assistant, codec = self.assistant, self.assistant.codec
        heard = assistant.hearing.check(n_best, skip_unknown)
        listed = [(act.kind, act.slots, p) for act, p in heard]
        width = max(len(act.slots) for act, _ in heard)
        coded = codec.nbest(listed, _padded(len(heard)), _padded(width))
        self._state, chosen = _take_turn(*assistant._program, self._state, coded)

        chosen = jax.device_get(chosen)
        kind, pairs, excluded = codec.read_system(chosen)
        act, action = (
            Act(kind, tuple(pairs), tuple(excluded)),
            assistant.action_names[chosen.action],
        )
        self.turns.append(Turn(heard, act, action))
        return Reply(*act, action, assistant.wording.sentence(act, action))

    def understand(self, text: str) -> tuple[Heard, ...]:
        """Chat's n-best list for a phrase or a typed act; empty if no word is known."""
        if looks_like_act(text):
            return self.assistant.hearing.check(parse_act(text))
        held = [(slot, next(iter(values))) for slot, values in self.belief().items() if values]
        return self.assistant.understanding.read(text, self.last_act, held)

    @property
    def last_act(self) -> Act | None:
        """What the system said last."""
        return self.turns[-1].system if self.turns else None

    def belief(self) -> dict[str, dict[str, float]]:
        """For each informable slot, the values with any belief, the likeliest first."""
        tracker, domain = self._tracker, self.assistant.domain
        belief = {}
        masses = [*tracker.search.mass, *tracker.others.mass]
        for slot, mass in zip(self.assistant.codec.slots, masses, strict=False):
            held = sorted(np.flatnonzero(mass), key=lambda code: -mass[code])
            values = domain.informable[slot]
            belief[slot] = {values[c - 1] if c else DONTCARE: float(mass[c]) for c in held}
        return belief

    def matches(self) -> list[str]:
        """The names of the rows that fit what the tracker has accepted."""
        names = self.assistant.domain.cells[NAME]
        rows = database.unpack(np.asarray(self._tracker.now.rows))
        return [names[row] for row in rows] if self.turns else list(names)

    def record(self, success: bool | None = None) -> Record:
        """The dialogue so far, as `dialrl.demos.jsonl.to_line` writes it."""
        return Record(tuple(self.turns), domain=self.assistant.domain.name, success=success)

    @property
    def _tracker(self) -> Tracker:
        return jax.device_get(self._state.tracker)


class _State(NamedTuple):
    key: Key
    step: Int[Array, ""]
    tracker: Tracker
    memory: PyTree


@cached_jit
def _open(system: System, policy: Policy, root: Key, number: np.uint32) -> _State:
    key = dialogue_keys(root, Stream.TESTS, jnp.reshape(number, 1))[0]
    return _State(key, jnp.int32(0), system.blank(), policy.blank_memory())


@cached_jit
def _take_turn(
    system: System, policy: Policy, state: _State, heard: NBest
) -> tuple[_State, SystemAct]:
    choosing, speaking, _ = turn_keys(state.key, state.step)
    tracker = system.hear(state.tracker, heard)
    action, memory, _ = policy.choose(state.memory, system.observe(tracker, policy.views), choosing)
    act = policy.speak(system, tracker, action, speaking)
    return _State(state.key, state.step + 1, system.say(tracker, act), memory), act


def _padded(count: int) -> int:
    return max(PADDING, 1 << (count - 1).bit_length())
