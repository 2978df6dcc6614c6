"""Errors in understanding. ConvLab-3 has none at the level of acts, so this model is dialrl's."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from dialrl.backend.draws import Draws, Key, fold
from dialrl.simulators.arrays import Index
from dialrl.simulators.multiwoz.acts import Act, Acts, at
from dialrl.simulators.multiwoz.ontology import Intent
from dialrl.simulators.multiwoz.system.tracker import is_believed
from dialrl.simulators.multiwoz.user.goal_model import Lists


def corrupt(
    turn: Acts, rate: Float[Array, ""], missed_share: Float[Array, ""], values: Lists, key: Key
) -> Acts:
    """Each value for the belief is hit at `rate`: its act is missed, or it is heard as another.

    The other is one of those that goals may have for the slot.
    """

    def hear(heard: Acts, act: Act, place: Index) -> Acts:
        draws = Draws(fold(key, place))
        has_value = (act.intent == Intent.INFORM) & is_believed(act.domain, act.slot)
        is_hit, is_missed = has_value & draws.chance(rate), draws.chance(missed_share)
        start, size = (at(field, act.domain, act.slot) for field in (values.start, values.size))
        # The list's last value takes the place of the right one, so that a hit is never right.
        other = at(values.options, start + draws.below(size - 1))
        other = jnp.where(other == act.value, at(values.options, start + size - 1), other)
        is_missed |= size < 2
        act = act._replace(value=jnp.where(is_hit, other, act.value))
        return heard.append(act, ~(is_hit & is_missed))

    return turn.for_each(hear, Acts.blank(len(turn.words)))
