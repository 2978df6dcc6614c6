"""A table of six bikes, and dialogues on it that a test steers turn by turn."""

from functools import cache

import jax
import numpy as np

from dialrl.acts import Heard, parse_act
from dialrl.backend.draws import seed_key
from dialrl.domains.column import Reading
from dialrl.domains.domain import Domain, Ranges, Source
from dialrl.simulators.pydial.acts import EMPTY
from dialrl.simulators.pydial.simulator import PyDial
from dialrl.simulators.pydial.user.goal import Question, goal_of
from dialrl.simulators.pydial.user.habits import Habits
from dialrl.simulators.pydial.user.user import User

ROWS = (
    ("ash", "red", "bell, rack", 90, "01"),
    ("birch", "red", "rack", 180, "02"),
    ("cedar", "blue", "lamp, bell", 250, "03"),
    ("elm", "blue", "lamp", 420, "04"),
    ("fir", "green", "rack, lamp", 610, "05"),
    ("oak", "red", "bell", 700, "06"),
)
VIEWS = ("belief", "slots")


def bikes(rows=ROWS):
    names, colours, extras, prices, phones = zip(*rows, strict=True)
    cells = {"name": names, "colour": colours, "extras": extras, "phone": phones}
    cells["price"] = tuple(map(str, prices))
    cells["price_range"] = tuple("cheap" if price < 400 else "dear" for price in prices)
    informable = {
        "name": names,
        "colour": tuple(dict.fromkeys(colours)),
        "extras": ("bell", "rack", "lamp"),
        "price_range": ("cheap", "dear"),
    }
    search, ranges = ("colour", "extras", "price_range"), {"price_range": Ranges("price", (400,))}
    lists = (Source("extras", "extras", Reading("list")),)
    parts = tuple(cells), informable, search, cells
    return Domain("bikes", "bike", *parts, goals="wishes", ranges=ranges, sources=lists)


@cache
def simulator():
    return PyDial.build(bikes(), noise=0)


@jax.jit
def _new_user(ontology, constraints, wanted, patience, question, has_spoken):
    user = User.new(goal_of(constraints, wanted, ontology, 20), constraints, patience, question)
    return jax.lax.cond(has_spoken, user.leaving, lambda: user)


class WithUser:
    """A user with this goal and only the habits given, so that no reply is left to chance."""

    def __init__(self, goal, wants=(), patience=4, has_spoken=True, asks=None, sim=None, **habits):
        self.sim = sim or simulator()
        codec = self.sim.codec
        items = [codec.item(*pair) for pair in parse_act(f"inform({goal})").slots]
        name, slot = asks or ("ash", None)
        asked = np.array([each == slot for each in codec.slots])
        name = np.int32(self.sim.domain.informable["name"].index(name) + 1)
        user = _new_user(
            self.sim.system.ontology,
            np.int32(items + [EMPTY] * (3 - len(items))),
            np.isin(codec.slots, ["name", *wants] if items else []),
            np.int32(patience),
            Question(name, asked, asked, np.bool_(not items)),
            has_spoken,
        )
        chances = np.float32([habits.pop(name, 0) for name in Habits._fields])
        assert not habits
        self.state = self.sim.reset(seed_key(0))._replace(user=user, habits=chances)

    def reply(self, act):
        coded = self.sim.act_from_words(self.state.tracker, parse_act(act))
        self.state, self.timestep = jax.device_get(self.sim.play(self.state, coded, seed_key(1)))
        return self.sim.describe_user(self.state)[0]

    @property
    def goal(self):
        return self.sim.describe_goal(self.state)

    def result(self):
        """After the system's goodbye: `success`, or the cause of the failure."""
        self.reply("bye()")
        return "success" if self.state.failure == EMPTY else self.sim.failures[self.state.failure]


class SystemAlone:
    """The tracker, the masks and the summary actions, without a user."""

    def __init__(self, system=None, codec=None):
        self.system, self.codec = system or simulator().system, codec or simulator().codec
        self.tracker = jax.device_get(simulator().system.blank())

    def hear(self, *hypotheses):
        pairs = [(each, 1.0) if isinstance(each, str) else each for each in hypotheses]
        heard = [Heard(parse_act(text), p) for text, p in pairs]
        nbest = self.codec.nbest([(act.kind, act.slots, p) for act, p in heard])
        self.tracker = jax.device_get(self.system.hear(self.tracker, nbest))
        return self

    def take(self, action):
        number = np.int32(self.system.spec.action_names.index(action))
        return self._say(self.system.resolve(self.tracker, number, seed_key(0)))

    def handcrafted(self):
        return self._say(self.system.handcrafted(self.tracker, seed_key(0)))

    def _say(self, act):
        self.tracker = jax.device_get(_say(self.system, self.tracker, act))
        kind, pairs, excluded = self.codec.read_system(jax.device_get(act))
        return kind, dict(pairs) if kind != "select" else pairs, *excluded

    @property
    def belief(self):
        return self.codec.write_belief(self.tracker)[:-1]

    @property
    def matches(self):
        return [row["name"] for row in simulator().matches(self.tracker)]

    @property
    def legal(self):
        legal = self.system.observe(self.tracker, VIEWS).legal
        return set(np.array(self.system.spec.action_names)[np.asarray(legal)])

    def view(self, name, block):
        view = np.asarray(self.system.observe(self.tracker, VIEWS).views[name])
        return view[..., self.system.spec.view(name).block(block)]


_say = jax.jit(lambda system, tracker, act: system.say(tracker, act))
