"""The fixed policies whose scores in ConvLab-3 are recorded. See docs/reference/multiwoz.md."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PyTree

from dialrl.backend.draws import Draws, Key
from dialrl.core import Observation, View, static
from dialrl.simulators.multiwoz.acts import set_of
from dialrl.simulators.multiwoz.ontology import Domain, Intent, Slot
from dialrl.simulators.multiwoz.simulator import MultiWOZ
from dialrl.simulators.multiwoz.system.rule import Rule
from dialrl.training.policies import Choice, Policy

_DUMPED = set_of(
    *(Slot.ADDRESS, Slot.AREA, Slot.ENTRANCE_FEE, Slot.FOOD, Slot.INTERNET, Slot.PARKING),
    *(Slot.PHONE, Slot.POSTCODE, Slot.PRICE_RANGE, Slot.STARS, Slot.TYPE),
)
_DUMPED_OF_A_TRAIN = set_of(Slot.ARRIVE_BY, Slot.DURATION, Slot.LEAVE_AT, Slot.PRICE, Slot.TRAIN_ID)


class Fixed(Policy):
    """Plays the method that `name` names."""

    name: str = static()
    view: View = static()
    rules: Rule

    @property
    def views(self) -> tuple[str, ...]:
        return (self.view.name,)

    def choose(self, memory: PyTree, observation: Observation, key: Key) -> Choice:
        return getattr(self, self.name)(observation, Draws(key)) & observation.legal, None, None

    def rule(self, seen: Observation, draws: Draws) -> Array:
        return self.rules.choose(self.view, seen)

    def dump(self, seen: Observation, draws: Draws) -> Array:
        chosen, domain = self.rule(seen, draws), self.rules.topic(self.view, seen)
        asks = (chosen & (self.rules.system.intent == Intent.REQUEST)).any()
        slots = jnp.where(domain == Domain.TRAIN, _DUMPED_OF_A_TRAIN, _DUMPED)
        return chosen | (~asks & self.rules.actions(domain, Intent.INFORM, slots))

    def say_all(self, seen: Observation, draws: Draws) -> Array:
        return seen.legal

    def random_half(self, seen: Observation, draws: Draws) -> Array:
        return draws.chance(0.5 * seen.legal)

    def random_domain(self, seen: Observation, draws: Draws) -> Array:
        domains = self.rules.system.domain
        is_near = (domains == self.rules.topic(self.view, seen)) | (domains == Domain.GENERAL)
        among = seen.legal & is_near
        scores, chosen = draws.uniform(among.shape) * among, jnp.zeros_like(among)
        for is_drawn in np.arange(5) <= draws.below(5):
            left = jnp.where(chosen, 0, scores)
            chosen |= is_drawn & among & (left == left.max())
        return chosen

    def rule_noisy(self, seen: Observation, draws: Draws) -> Array:
        kept = draws.chance(0.85 * self.rule(seen, draws))
        return kept | (draws.chance(0.5) & self.random_domain(seen, draws))


def fixed_policies(simulator: MultiWOZ) -> dict[str, Policy]:
    names = ("rule", "dump", "rule_noisy", "say_all", "random_half", "random_domain")
    view = simulator.spec.view("belief")
    return {name: Fixed(name, view, simulator.system.rule) for name in names}
