"""What the user has yet to say."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax

from dialrl.simulators.arrays import Flag, Index, first_match, first_true, one_of
from dialrl.simulators.multiwoz.acts import BOOK_SET, Act, Acts, has, set_at, set_of, when
from dialrl.simulators.multiwoz.dice import Dice
from dialrl.simulators.multiwoz.domain import MultiWOZDomain
from dialrl.simulators.multiwoz.ontology import BELIEF, Domain, Intent, Slot
from dialrl.simulators.multiwoz.values import (
    DONTCARE,
    EMPTY,
    SAME,
    SAME_AREA,
    SAME_DAY,
    SAME_PRICE_RANGE,
)

LONGEST_TURN = len(Slot)  # a turn has one domain and one intent, and no slot twice

_SOFT = BOOK_SET | set_of(Slot.DAY)
_BYE = Act(Domain.GENERAL, Intent.BYE)


def room_for(domain: MultiWOZDomain) -> int:
    """An agenda this deep holds every different act that the user of any goal could push."""

    def acts(each: Domain) -> int:
        asked = (Intent.REQUEST, Intent.SELECT)
        echoed = {a.slot for a in domain.actions if a.domain == each and a.intent in asked}
        informs = {*BELIEF.get(each, ()), *echoed, Slot.NONE, Slot.CHOICE, Slot.NOT_BOOK}
        return len(informs) + len(domain.odds[each].wanted)

    return 1 + max(sum(map(acts, sequence)) for sequence in domain.sequences)


class Agenda(NamedTuple):
    """A stack, bottom first, that holds each combination of domain, intent and slot only once."""

    stack: Acts
    pushes: Index  # in this step; removals do not lower it

    @classmethod
    def only_bye(cls, room: int) -> "Agenda":
        return cls(Acts.blank(room).append(_BYE), jnp.int32(0))

    def closed(self) -> "Agenda":
        return Agenda.only_bye(len(self.stack.words))

    def holds(self, domain: Index, intent: Intent, slots: int = -1) -> Flag:
        heads = self.stack.heads
        return ((heads >> 5 == Act(domain, intent).group) & has(slots, heads & 31)).any()

    def is_pending(self, domain: Index) -> Flag:
        return self.holds(domain, Intent.INFORM, ~_SOFT)

    def without(self, act: Act) -> "Agenda":
        """Without the item that differs from `act` at most in its value."""
        words, size = self.stack
        place = first_true(self.stack.heads == act.head)

        def close_the_gap(stack: Acts) -> Acts:
            moved_down = jnp.append(words[1:], 0)
            return Acts(jnp.where(np.arange(len(words)) < place, words, moved_down), size - 1)

        return self._replace(stack=when(place < size, close_the_gap, self.stack))

    def push(self, act: Act, dice: Dice | None = None) -> "Agenda":
        """`dice` may be left out for a slot that is never rewritten."""
        stack = self.without(act).stack
        if dice is not None:
            stack = _rewritten(stack, act, dice, self.pushes)
        return Agenda(stack.append(act), self.pushes + 1)

    def speak(self, initiative: Index) -> tuple["Agenda", Acts]:
        (words, size), pushes = self.stack, self.pushes
        top, places = self.stack.act(size - 1), np.arange(len(words))
        is_soft = (top.intent == Intent.INFORM) & has(_SOFT, top.slot)
        just_pushed = (places < size) & (places >= size - pushes)
        minds = (just_pushed & (self.stack.each.value != DONTCARE)).any()
        most = first_match(
            (is_soft, jnp.where(pushes > 0, pushes, 10)), (~minds, initiative), otherwise=pushes
        )

        def goes_on(turn: Acts) -> Flag:
            act = self.stack.act(size - 1 - turn.size)
            belongs = (act.group == top.group) & (~is_soft | has(_SOFT, act.slot))
            return (turn.size < jnp.minimum(most, size)) & belongs

        turn = lax.while_loop(
            goes_on,
            lambda turn: turn.append(self.stack.act(size - 1 - turn.size)),
            Acts.blank(LONGEST_TURN),
        )
        left = size - turn.size
        return Agenda(Acts(jnp.where(places < left, words, 0), left), jnp.int32(0)), turn


def _rewritten(stack: Acts, new: Act, dice: Dice, push: Index) -> Acts:
    """An older item with the slot and the value of `new` may come to refer to that."""
    reference = first_match(
        (new.slot == Slot.AREA, SAME_AREA + new.domain),
        (new.slot == Slot.PRICE_RANGE, SAME_PRICE_RANGE + new.domain),
        (one_of(new.slot, Slot.DAY, Slot.BOOK_DAY), SAME_DAY),
        (new.slot == Slot.BOOK_PEOPLE, SAME),
        otherwise=EMPTY,
    )
    slots: Any = jnp.where(reference == SAME_DAY, set_of(Slot.DAY, Slot.BOOK_DAY), 1 << new.slot)

    def consider(place: Index, stack: Acts) -> Acts:
        old = stack.act(place)
        rewrites = lax.cond(
            has(slots, old.slot) & (old.value == new.value),
            lambda: dice.rewrites(push * len(stack.words) + place),
            lambda: jnp.bool_(False),
        )
        word = old._replace(value=jnp.where(rewrites, reference, old.value)).word
        return stack._replace(words=set_at(stack.words, place, to=word))

    return lax.fori_loop(0, jnp.where(reference == EMPTY, 0, stack.size), consider, stack)
