"""An invented task as a dialrl simulator: take a customer's order in a noisy cafe."""

from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from dialrl.acts import Act, Heard
from dialrl.core import Observation, Outcome, Simulator, Spec, System, TimeStep, View

MENU = {
    "drink": ("coffee", "tea", "cocoa"),
    "size": ("small", "medium", "large"),
    "milk": ("dairy", "oat", "soy"),
}
SLOTS, VALUES = tuple(MENU), 3
ACTIONS = (*(f"ask_{slot}" for slot in SLOTS), "serve")
SERVE, SUCCESS_REWARD = ACTIONS.index("serve"), 20.0


class Answer(NamedTuple):
    slot: jax.Array
    value: jax.Array
    confidence: jax.Array


class Say(NamedTuple):
    action: jax.Array


class Barista(System):
    """The system's side. Its tracker adds up the confidence heard for each slot and value."""

    def blank(self):
        return jnp.zeros((len(SLOTS), VALUES))

    def hear(self, tracker, heard):
        return tracker.at[heard.slot, heard.value].add(heard.confidence)

    def observe(self, tracker, views):
        ranked = jnp.sort(tracker, axis=1)
        belief = jnp.concatenate([ranked[:, -1], ranked[:, -2]])
        legal = jnp.ones(len(ACTIONS), bool).at[SERVE].set(tracker.any(axis=1).all())
        return Observation(dict.fromkeys(views, belief), legal)

    def resolve(self, tracker, action, key):
        return Say(action)

    def say(self, tracker, act):
        return tracker

    def handcrafted(self, tracker, key):
        """Ask for each slot once, then serve."""
        return Say(jnp.append(~tracker.any(axis=1), True).argmax())


class State(NamedTuple):
    order: jax.Array  # a value for each slot, hidden from the system
    heard: Answer
    tracker: jax.Array
    turns: jax.Array
    served: jax.Array
    done: jax.Array


class Cafe(Simulator):
    """The customer, the noise and the reward."""

    noise: float

    failures: ClassVar = ("the customer left", "the wrong order was served")

    @classmethod
    def build(cls, domain, *, noise, patience):
        belief = View.of("belief", {"best": len(SLOTS), "second": len(SLOTS)})
        spec = Spec(ACTIONS, (belief,), max_steps=patience, success_reward=SUCCESS_REWARD)
        return cls(domain, Barista(spec), noise)

    def answer(self, order, slot, key):
        """A misheard value tends to come with less confidence."""
        luck, shift, spread = jax.random.split(key, 3)
        wrong = jax.random.bernoulli(luck, self.noise)
        value = (order[slot] + wrong * jax.random.randint(shift, (), 1, VALUES)) % VALUES
        return Answer(slot, value, 0.5 + 0.5 * jax.random.uniform(spread) - 0.3 * wrong)

    def reset(self, key):
        choosing, speaking = jax.random.split(key)
        order = jax.random.randint(choosing, (len(SLOTS),), 0, VALUES)
        heard = self.answer(order, jnp.int32(0), speaking)
        tracker = self.system.hear(self.system.blank(), heard)
        return State(order, heard, tracker, jnp.int32(0), jnp.bool(False), jnp.bool(False))

    def play(self, state, act, key):
        served, turns = act.action == SERVE, state.turns + 1
        heard = self.answer(state.order, jnp.minimum(act.action, SERVE - 1), key)
        tracker = self.system.hear(self.system.say(state.tracker, act), heard)
        answered = state._replace(heard=heard, tracker=tracker)
        after = optax.tree.where(served, state, answered)._replace(
            turns=turns, served=served, done=served | (turns == self.spec.max_steps)
        )
        reward = SUCCESS_REWARD * self.outcome(after).success - 1
        after = optax.tree.where(state.done, state, after)  # a finished dialogue stays as it is
        return after, TimeStep(jnp.where(state.done, 0, reward), after.done)

    def outcome(self, state):
        right = state.tracker.argmax(axis=1) == state.order
        success = state.served & right.all()
        failure = jnp.where(success, -1, state.served.astype(int))
        reward = SUCCESS_REWARD * success - state.turns
        return Outcome(success, reward, state.turns, failure, {"slots_right": right.mean()})

    # The rest is optional. It puts dialogues into words, for transcripts and logs.

    def describe_goal(self, state):
        return ", ".join(MENU[slot][value] for slot, value in zip(SLOTS, state.order, strict=True))

    def heard_in_words(self, state):
        slot = SLOTS[state.heard.slot]
        act = Act("inform", ((slot, MENU[slot][state.heard.value]),))
        return (Heard(act, float(state.heard.confidence)),)

    def heard_from_words(self, heard):
        act, confidence = heard[0]
        slot, value = act.slots[0]
        numbers = np.int32([SLOTS.index(slot), MENU[slot].index(value)])
        return Answer(*numbers, np.float32(confidence))
