"""The system's side of a dialogue, which needs no simulated user.

Training, chat and corpus import all go through it: `blank`, then `hear`, `observe`, `resolve` and
`say` on every turn.
"""

from functools import partial

import jax

from dialrl.core import Observation
from dialrl.domains.domain import Domain
from dialrl.draws import Key
from dialrl.simulators.arrays import Flag, Index, table
from dialrl.simulators.pydial.acts import SystemAct
from dialrl.simulators.pydial.handcrafted import handcrafted_intent
from dialrl.simulators.pydial.master_acts import allowed, intent_of, master_act
from dialrl.simulators.pydial.tracker import Tracker, Tracking
from dialrl.simulators.pydial.views import VIEWS


class System(Tracking):
    masks: Flag

    @classmethod
    def of(cls, domain: Domain, masks: bool) -> "System":
        return cls(**cls.tables(domain), masks=table(masks, bool))

    @partial(jax.jit, static_argnames="views")
    def observe(self, tracker: Tracker, views: tuple[str, ...]) -> Observation:
        seen = {name: VIEWS[name](self, tracker) for name in views}
        return Observation(seen, allowed(tracker, self.masks))

    @jax.jit
    def resolve(self, tracker: Tracker, action: Index, key: Key) -> SystemAct:
        return master_act(self, tracker, intent_of(tracker, action), key)

    @jax.jit
    def handcrafted(self, tracker: Tracker, key: Key) -> SystemAct:
        return master_act(self, tracker, handcrafted_intent(self, tracker), key)
