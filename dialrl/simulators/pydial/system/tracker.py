"""The focus tracker: all that the system knows of a dialogue."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from dialrl.domains.domain import Domain
from dialrl.simulators.arrays import Flag, Index, first_match, first_true, put
from dialrl.simulators.pydial.acts import EMPTY, USER_KINDS, Act, Kind, NBest, SystemAct, slot_of
from dialrl.simulators.pydial.database import Constraints, Database, Rows
from dialrl.simulators.pydial.ontology import Ontology, Room, informable_names, system_act_width
from dialrl.simulators.pydial.system.beliefs import Leaders, SlotBeliefs, tie_ranks
from dialrl.simulators.pydial.system.evidence import Method, evidence
from dialrl.simulators.pydial.system.goal_filter import GoalBelief, GoalFilter
from dialrl.simulators.pydial.system.summary_actions import Actions

_USUAL_ITEMS = 2  # most acts have no more, and the work grows with the square
_MODE_TIES = np.array(
    [Method.BY_NAME, Method.BY_ALTERNATIVES, Method.FINISHED, Method.BY_CONSTRAINTS]
)


class Hearing(NamedTuple):
    """The latest n-best list, as total confidences."""

    kinds: Float[Array, "kinds"]
    informed: Float[Array, "informable"]
    requested: Float[Array, "slots"]


class Conclusions(NamedTuple):
    """What follows from the beliefs. It is worked out once a turn."""

    leaders: Leaders  # two for each search slot
    name: Index  # the most believed name or dontcare; EMPTY if NONE leads
    name_belief: Float[Array, ""]
    accepted: Constraints
    rows: Rows  # those that match the accepted values
    discriminable: Flag
    mode: Index


class History(NamedTuple):
    """What the system has said."""

    last_act: SystemAct
    last_offered: Index
    last_offered_rows: Rows
    offered_rows: Rows  # those with a name offered since the latest name=none
    taken: Int[Array, "actions"]  # how often each summary action was taken
    repeats: Index  # how often an act was the same as the one before it


class Tracker(NamedTuple):
    """The state of the system's side."""

    search: SlotBeliefs
    others: SlotBeliefs  # `name`, then any other informable slots
    method: Float[Array, "methods"]
    requested: Float[Array, "slots"]
    wants_alternatives: Flag  # PyDial's latch
    heard: Hearing
    history: History
    now: Conclusions
    goal: GoalBelief | None  # only where a view needs it

    @property
    def asked(self) -> Bool[Array, "slots"]:
        return self.requested > 0.5

    @property
    def is_polite(self) -> Flag:
        return (self.heard.kinds[Kind.THANKYOU] > 0.5) | (self.heard.kinds[Kind.ACK] > 0.5)

    @property
    def has_offered(self) -> Flag:
        return self.history.last_offered != EMPTY

    @property
    def accepted_slots(self) -> Index:
        return jnp.sum(self.now.accepted != EMPTY)


class TrackerRules(struct.PyTreeNode):
    """The tracker's rules, with the tables of one domain."""

    ontology: Ontology
    database: Database
    search_ties: Int[Array, "search values"]
    other_ties: Int[Array, "others names"]
    goal_filter: GoalFilter | None

    @staticmethod
    def tables(domain: Domain, room: Room) -> dict:
        search, informable = len(domain.search_slots), informable_names(domain)
        return {
            "ontology": Ontology.of(domain, room),
            "database": Database.of(domain, room),
            "search_ties": tie_ranks(domain, informable[:search], room.first_spare + room.spares),
            "other_ties": tie_ranks(domain, informable[search:], room.names + 1),
            "goal_filter": GoalFilter.of(domain, room),
        }

    @property
    def actions(self) -> Actions:
        return Actions(self.ontology.search_slots)

    def hello(self) -> SystemAct:
        """The opening, which is no decision."""
        items = jnp.full(system_act_width(self.ontology.search_slots), EMPTY, jnp.int32)
        none = jnp.int32(EMPTY)
        return SystemAct(jnp.int32(Kind.HELLO), items, self.database.no_rows, none, none)

    def blank(self) -> Tracker:
        """The state after the opening, ready to `hear` the user."""
        ontology, no_rows = self.ontology, self.database.no_rows
        search, no, none = ontology.search_slots, jnp.bool_(False), jnp.int32(EMPTY)
        leaders = Leaders(jnp.zeros((2, search), jnp.int32), jnp.zeros((2, search)))
        nothing = jnp.full(search, EMPTY, jnp.int32)
        taken = jnp.zeros(self.actions.count, jnp.int32)
        return Tracker(
            search=SlotBeliefs.blank(self.search_ties.shape),
            others=SlotBeliefs.blank(self.other_ties.shape),
            method=put(jnp.zeros(len(Method)), Method.NONE, 1.0),
            requested=jnp.zeros(ontology.slots),
            wants_alternatives=no,
            heard=Hearing(
                *map(jnp.zeros, (len(USER_KINDS), ontology.informable_slots, ontology.slots))
            ),
            history=History(self.hello(), none, no_rows, no_rows, taken, jnp.int32(0)),
            now=Conclusions(leaders, none, jnp.float32(0), nothing, no_rows, no, jnp.int32(0)),
            goal=None if self.goal_filter is None else self.goal_filter.blank(),
        )

    @jax.jit
    def hear(self, tracker: Tracker, nbest: NBest) -> Tracker:
        """Take in the user's turn: an n-best list of any length."""
        if self.goal_filter is not None and tracker.goal is not None:
            turn = nbest, tracker.history.last_act, self.ontology, self.database
            tracker = tracker._replace(goal=self.goal_filter.hear(tracker.goal, *turn))
        is_first = ~tracker.heard.kinds.any()
        heard, methods, items = self._weigh(nbest, tracker.history.last_act)
        weights = jnp.broadcast_to(nbest.confidence[:, None], items.shape)

        # PyDial lets the belief in `none` fade, rather than updating it.
        method = tracker.method * methods[Method.NONE] + methods
        method = put(method, Method.NONE, tracker.method[Method.NONE])
        method /= method.sum()
        tracker = tracker._replace(
            method=method,
            requested=jnp.minimum(tracker.requested + heard.requested, 1),
            heard=heard,
            now=tracker.now._replace(mode=_mode(method)),
        )

        # Beliefs move only where something was informed, but a row filter can change at any turn.
        search = self.ontology.search_slots
        of_search, of_others = heard.informed[:search], heard.informed[search:]
        beliefs, now = lax.cond(
            of_search.any() | is_first | (self.database.row_filter is not None),
            lambda: self._narrow(tracker.search.focus(0, items, weights, of_search), tracker.now),
            lambda: (tracker.search, tracker.now),
        )
        others, now = lax.cond(
            of_others.any(),
            lambda: self._name(tracker.others.focus(search, items, weights, of_others), now),
            lambda: (tracker.others, now),
        )
        asks_for_others = (now.mode == Method.BY_ALTERNATIVES) & ~tracker.is_polite
        return tracker._replace(
            search=beliefs,
            others=others,
            now=now,
            wants_alternatives=tracker.wants_alternatives | asks_for_others,
        )

    def _weigh(
        self, nbest: NBest, last_act: SystemAct
    ) -> tuple[Hearing, Float[Array, "methods"], Int[Array, "hypotheses width"]]:
        """The total confidence in each piece of evidence, and the items that each act informs."""
        ontology, width = self.ontology, nbest.acts.items.shape[1]

        def total(labels: Int[Array, "hypotheses ..."], count: int) -> Float[Array, "count"]:
            times = (labels.reshape(len(labels), -1, 1) == np.arange(count)).sum(axis=1)
            return (nbest.confidence[:, None] * times).sum(axis=0)

        def weigh_first(items: int) -> tuple:
            acts = Act(nbest.acts.kind, nbest.acts.items[:, :items])
            found = jax.vmap(evidence, (0, None, None))(acts, last_act, ontology)
            heard = Hearing(
                total(acts.kind, len(USER_KINDS)),
                total(slot_of(found.informed), ontology.informable_slots),
                total(found.requested, ontology.slots),
            )
            informed = jnp.pad(found.informed, ((0, 0), (0, width - items)), constant_values=EMPTY)
            return heard, total(found.method, len(Method)), informed

        is_short = (nbest.acts.items[:, _USUAL_ITEMS:] == EMPTY).all()
        return lax.cond(is_short, partial(weigh_first, _USUAL_ITEMS), partial(weigh_first, width))

    def _narrow(self, search: SlotBeliefs, now: Conclusions) -> tuple[SlotBeliefs, Conclusions]:
        """Which values are accepted, and which rows they leave."""
        leaders = search.leaders(2, self.search_ties)
        top = leaders.beliefs[0]
        threshold = self.ontology.thresholds
        accepted = jnp.where((top > search.none) & (top > threshold), leaders.values[0], EMPTY)
        rows = self.database.matching(accepted)
        discriminable = self.database.discriminable(rows, accepted)
        return search, now._replace(
            leaders=leaders, accepted=accepted, rows=rows, discriminable=discriminable
        )

    def _name(self, others: SlotBeliefs, now: Conclusions) -> tuple[SlotBeliefs, Conclusions]:
        """Whom the user has named, if anyone."""
        names = others.leaders(1, self.other_ties)
        belief = names.beliefs[0, 0]
        name = jnp.where(belief > others.none[0], names.values[0, 0], EMPTY)
        return others, now._replace(name=name, name_belief=belief)

    def say(self, tracker: Tracker, act: SystemAct) -> Tracker:
        """Take note of the system's own act."""
        history, name = tracker.history, act.value_for(self.ontology.name)
        rows = self.database.named(name)
        offer = history._replace(
            last_offered=name, last_offered_rows=rows, offered_rows=history.offered_rows | rows
        )
        history = first_match(
            (act.is_offer, offer),
            (act.says_none, history._replace(offered_rows=self.database.no_rows)),
            otherwise=history,
        )._replace(
            last_act=act,
            taken=history.taken + (np.arange(len(history.taken)) == act.action),
            repeats=history.repeats + act.repeats(history.last_act),
        )
        if self.ontology.has_wishes:
            tracker = self._drop_name(tracker, act.is_offer & (act.action != self.actions.by_name))
        answered = put(act.is_offer & act.mentions(self.ontology.slots), self.ontology.name, False)
        return tracker._replace(
            requested=jnp.where(answered, 0, tracker.requested),
            wants_alternatives=tracker.wants_alternatives
            & (act.action != self.actions.alternatives),
            history=history,
        )

    def _drop_name(self, tracker: Tracker, found_by_search: Flag) -> Tracker:
        """After a search, questions are about its offer. PyDial keeps to an earlier name."""
        unnamed = tracker.now._replace(name=jnp.int32(EMPTY), name_belief=jnp.float32(0))
        others, now = lax.cond(
            found_by_search & (tracker.now.name_belief > 0),
            lambda: (SlotBeliefs.blank(self.other_ties.shape), unnamed),
            lambda: (tracker.others, tracker.now),
        )
        return tracker._replace(others=others, now=now)


def _mode(method: Float[Array, "methods"]) -> Index:
    methods = method[_MODE_TIES]
    mode = jnp.asarray(_MODE_TIES)[first_true(methods == methods.max())]
    undecided = (methods.max() == 0) | ((mode == Method.FINISHED) & (methods.max() <= 0.5))
    return jnp.where(undecided, jnp.int32(Method.BY_CONSTRAINTS), mode)
