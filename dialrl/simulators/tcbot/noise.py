"""TC-Bot's error model. It rewrites the user's own state, so the user believes the errors too."""

from typing import NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from dialrl.backend.draws import Draws
from dialrl.simulators.tcbot.acts import ABSENT, Label, Values
from dialrl.simulators.tcbot.domain import MovieDomain
from dialrl.simulators.tcbot.files import SLOTS
from dialrl.simulators.tcbot.knowledge import Vocabulary
from dialrl.simulators.tcbot.user import User

INTACT = -1

# By `slot_error_mode`, the share of slot errors that swap the value; the rest delete the slot.
# Mode 2 is meant to swap the slot itself, but in TC-Bot the new slot is never uttered.
SWAPPED_SHARE = (1.0, 0.33, 0.0, 0.0)


class Errors(NamedTuple):
    """What would befall the label, and each slot if it were said."""

    label: Int[Array, ""]  # or INTACT
    values: Values  # or INTACT; ABSENT deletes

    def corrupt(self, user: User) -> User:
        hit = (user.said != ABSENT) & (self.values != INTACT)
        return user._replace(
            label=jnp.where(self.label == INTACT, user.label, self.label),
            said=jnp.where(hit, self.values, user.said),
        )


class ErrorModel(NamedTuple):
    """The rates of errors, and the values that each slot may be misheard as."""

    swapped_share: Float[Array, ""]
    intent_rate: Float[Array, ""]
    lookalikes: Int[Array, "values"]  # slot after slot; one INTACT for a slot that has none
    first: Int[Array, "slots"]
    options: Int[Array, "slots"]

    @classmethod
    def build(
        cls, domain: MovieDomain, vocabulary: Vocabulary, swapped_share: float, intent_rate: float
    ) -> Self:
        lists = [
            [vocabulary.code(slot, text) for text in domain.dictionary.get(slot, ())] or [INTACT]
            for slot in SLOTS
        ]
        count = np.array([len(codes) for codes in lists])
        tables = (np.concatenate(lists), np.cumsum(count) - count, count)
        return cls(
            *(jnp.asarray(np.float32(rate)) for rate in (swapped_share, intent_rate)),
            *(jnp.asarray(table.astype(np.int32)) for table in tables),
        )

    def draw(self, slot_rate: Float[Array, ""], draws: Draws) -> Errors:
        luck = draws.uniform((len(SLOTS),))
        lookalike = self.lookalikes[self.first + draws.below(self.options)]
        wrong = jnp.where(luck < slot_rate * self.swapped_share, lookalike, ABSENT)
        return Errors(
            label=jnp.where(draws.chance(self.intent_rate), draws.below(len(Label)), INTACT),
            values=jnp.where(luck < slot_rate, wrong, INTACT),
        )
