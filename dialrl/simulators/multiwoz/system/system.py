"""MultiWOZ's `System`."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool

from dialrl.backend.draws import Key
from dialrl.backend.native import one_by_one
from dialrl.core import ActionSpace, Observation, Spec, System
from dialrl.simulators.arrays import Index, table
from dialrl.simulators.multiwoz.acts import WORD, Act, Acts, only_if, unpack_words
from dialrl.simulators.multiwoz.database import Database, databases_of
from dialrl.simulators.multiwoz.dice import Dice
from dialrl.simulators.multiwoz.domain import MultiWOZDomain
from dialrl.simulators.multiwoz.ontology import (
    BELIEF_SLOTS,
    MOST_COUNTED,
    MOST_RANK,
    Domain,
    Intent,
)
from dialrl.simulators.multiwoz.system.actions import SystemTurn, acts_for
from dialrl.simulators.multiwoz.system.observation import Mask, label, vector, view
from dialrl.simulators.multiwoz.system.rule import Rule
from dialrl.simulators.multiwoz.system.tracker import Tracker, Understanding, Vocabulary

SUCCESS_REWARD = 80.0


class MultiWOZSystem(System):
    """ConvLab-3's rule tracker and binary vectoriser."""

    database: Database
    understanding: Understanding
    user_acts: Vocabulary
    actions: Vocabulary
    mask: Mask
    car_types: Index

    @classmethod
    def build(cls, domain: MultiWOZDomain, max_steps: int) -> "MultiWOZSystem":
        spec = Spec(
            tuple(action.name for action in domain.actions),
            (view(domain),),
            max_steps,
            SUCCESS_REWARD,
            action_space=ActionSpace.SET,
            action_labels=tuple(map(label, domain.actions)),
        )
        return cls(
            spec,
            databases_of(domain)[1],
            Understanding.of(domain),
            Vocabulary.of(domain.user_acts),
            Vocabulary.of(domain.actions),
            Mask.of(domain.actions),
            table(len(domain.car_types)),
        )

    def batched(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return one_by_one(function)

    def blank(self) -> Tracker:
        matches, ranks = jnp.minimum(self.database.size, MOST_COUNTED), np.arange(MOST_RANK)
        rows = WORD * self.database.first_word[:-1, None] + ranks
        return Tracker(
            belief=jnp.zeros((len(Domain), BELIEF_SLOTS), jnp.int32),
            matches=matches,
            rows=jnp.where(ranks < matches[:, None], rows, 0),
            booked=jnp.int32(0),
            user_acts=self.user_acts.none_said,
            system_acts=self.actions.none_said,
        )

    def hear(self, tracker: Tracker, heard: Acts) -> Tracker:
        belief, touched = self.understanding.update(tracker.belief, heard)
        tracker = tracker._replace(belief=belief, user_acts=self.user_acts.bits(heard))
        return tracker.queried(self.database, touched)

    def observe(self, tracker: Tracker, views: tuple[str, ...]) -> Observation:
        sizes = len(self.user_acts.lines.domain), self.spec.actions
        legal = unpack_words((self.mask.allowed(tracker), self.spec.actions))
        return Observation({name: vector(tracker, *sizes) for name in views}, legal)

    def resolve(self, tracker: Tracker, action: Bool[Array, "actions"], key: Key) -> SystemTurn:
        return self.turn_for(tracker, action, Dice(key))

    def turn_for(self, tracker: Tracker, action: Bool[Array, "actions"], dice: Dice) -> SystemTurn:
        """`resolve`, given its draws."""
        acts = acts_for(action, self.actions.lines, tracker, self.database, dice)
        return SystemTurn(action, acts, dice.taxi(self.car_types))

    @property
    def rule(self) -> Rule:
        return Rule(self.user_acts.lines, self.actions.lines)

    def handcrafted(self, tracker: Tracker, key: Key) -> SystemTurn:
        (only,) = self.spec.views
        chosen = self.rule.choose(only, self.observe(tracker, (only.name,)))
        return self.resolve(tracker, chosen, key)

    def say(self, tracker: Tracker, act: SystemTurn) -> Tracker:
        def note(booked: Index, said: Act, _: Index) -> Index:
            return booked | only_if(said.intent == Intent.BOOK, said.domain)

        return tracker._replace(
            booked=act.acts.for_each(note, tracker.booked), system_acts=self.actions.bits(act.acts)
        )
