"""The user's state, how they open, and how they speak."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Int

from dialrl.simulators.arrays import Index, one_of
from dialrl.simulators.multiwoz.acts import Act, Acts, Set
from dialrl.simulators.multiwoz.dice import Dice
from dialrl.simulators.multiwoz.ontology import MOST_DOMAINS, Domain, Intent
from dialrl.simulators.multiwoz.user.agenda import Agenda
from dialrl.simulators.multiwoz.user.goal import NO_DOMAIN, Goal


class User(NamedTuple):
    """The arrays have an entry for each part of the goal."""

    agenda: Agenda
    open: Int[Array, "3"]  # the set of wanted slots that are not yet answered
    booked: Bool[Array, "3"]
    on_first: Bool[Array, "3"]
    current: Index  # a domain, or NO_DOMAIN

    @classmethod
    def start(cls, goal: Goal, room: int, dice: Dice) -> "User":
        """They plan to name each domain in turn, and then its constraints in a drawn order."""
        count = (goal.parts.domain != NO_DOMAIN).sum()

        def plan_part(from_last: Index, agenda: Agenda) -> Agenda:
            part = goal.part(count - 1 - from_last)

            def plan_slot(both: tuple[Set, Agenda]) -> tuple[Set, Agenda]:
                left, agenda = both
                slot = dice.slot(agenda.pushes, left)
                inform = Act(part.domain, Intent.INFORM, slot, part.own(slot, part.has_first))
                return left & ~(1 << slot), agenda.push(inform, dice)

            _, agenda = lax.while_loop(lambda both: both[0] != 0, plan_slot, (part.info, agenda))
            return agenda.push(Act(part.domain, Intent.INFORM))

        agenda = lax.fori_loop(0, count, plan_part, Agenda.only_bye(room))
        return cls(
            agenda._replace(pushes=jnp.int32(0)),
            open=goal.parts.wanted,
            booked=jnp.zeros(MOST_DOMAINS, bool),
            on_first=goal.parts.has_first,
            current=jnp.int32(NO_DOMAIN),
        )

    def unfinished(self, goal: Goal) -> Bool[Array, "3"]:
        return (self.open != 0) | ((goal.parts.book != 0) & ~self.booked)

    def closing(self) -> "User":
        return self._replace(agenda=self.agenda.closed())

    def speak(self, dice: Dice) -> tuple["User", Acts]:
        agenda, turn = self.agenda.speak(dice.initiative())
        domain = turn.act(0).domain  # type: ignore[arg-type]
        stays = one_of(domain, Domain.POLICE, Domain.HOSPITAL, Domain.GENERAL)
        return self._replace(agenda=agenda, current=jnp.where(stays, self.current, domain)), turn
