"""A Bayesian filter over the user's goal. See docs/reference/algorithms/slotq.md.

It only informs a policy: what the system says still comes from the focus tracker. Each likelihood
is log-linear in the named cues, with the rates that scripts/fit_goal_filter.py estimates. Stored
weights depend on those rates.
"""

import json
from enum import IntEnum
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from dialrl.backend.native import native_sum
from dialrl.core import PyTreeNode
from dialrl.domains.domain import Domain
from dialrl.simulators.arrays import Index, add_at, first_match, one_of, table
from dialrl.simulators.pydial.acts import (
    DONTCARE,
    EMPTY,
    GIVEN,
    NO_SLOT,
    USER_KINDS,
    Act,
    Kind,
    NBest,
    SystemAct,
    is_real,
    item,
    slot_of,
    value_of,
)
from dialrl.simulators.pydial.database import Database
from dialrl.simulators.pydial.ontology import Ontology, Room
from dialrl.simulators.pydial.system.goal_prior import Census, GoalPrior, Rates, Wishes

RATES_FILE = files(__package__) / "goal_rates.json"

_LONGEST_ODDS = 1e6  # so that the product of a goal's odds stays finite
_HEARD_ODDS = 20  # a wish with longer odds has been stated, so the user need not bring it up
_NO_DOUBT = 1e-4  # of confidence
_RARE = 0.05  # beside the commonest number of matches; rarer narrow goals are not listed

PerSlot = Float[Array, "hypotheses search"]


class Prompt(IntEnum):
    """The kinds of system act, by the reply that they call for."""

    OPEN = 0
    QUESTION = 1  # request or select
    CONFIRM = 2
    OFFER = 3
    NONE = 4  # a no-match or a no-more


class GoalBelief(NamedTuple):
    """What the user wanted at the start, and what they have come to want instead."""

    odds: Wishes  # of all that was heard, under each first wish
    first: Wishes  # the chance of each first wish
    total: Float[Array, ""]  # `GoalPrior.total` of the odds
    changed: Wishes  # the chance that each wish has replaced the first
    kinds: Float[Array, "kinds"]  # of the latest act; null() if it was lost
    lost: Float[Array, ""]  # the expected number of turns in which no hypothesis was right

    @property
    def kept(self) -> Float[Array, "search 1"]:
        return jnp.maximum(1 - native_sum(self.changed)[:, None], 0)

    @property
    def wishes(self) -> Wishes:
        """The chance of each wish now."""
        return self.kept * self.first + self.changed


class _Exchange(NamedTuple):
    """A system act and the reply as it was heard, slot by slot."""

    act: SystemAct
    nbest: NBest
    prompt: Index
    told: Int[Array, "search"]  # the act's value for each slot, or EMPTY
    stated: Int[Array, "hypotheses search"]  # the same for each hypothesis

    @classmethod
    def of(cls, act: SystemAct, nbest: NBest, search: int) -> "_Exchange":
        prompt = first_match(
            (one_of(act.kind, Kind.REQUEST, Kind.SELECT), Prompt.QUESTION),
            (act.kind == Kind.CONFIRM, Prompt.CONFIRM),
            (act.is_offer, Prompt.OFFER),
            (act.says_none, Prompt.NONE),
            otherwise=Prompt.OPEN,
        )
        told = jax.vmap(act.value_for)(table(range(search)))
        return cls(act, nbest, jnp.int32(prompt), told, stated_wishes(nbest.acts, act, search))

    @property
    def mentioned(self) -> Bool[Array, "search"]:
        return self.told != EMPTY

    @property
    def states(self) -> Bool[Array, "hypotheses search"]:
        return self.stated != EMPTY

    def is_kind(self, kind: Kind) -> Bool[Array, "hypotheses 1"]:
        return self.nbest.acts.kind[:, None] == kind

    def add_stated(self, totals: Wishes, amounts: PerSlot) -> Wishes:
        """Add each amount at the wish that its hypothesis states."""
        places = self.stated + totals.shape[1] * np.arange(len(totals))
        places = jnp.where(self.states & (amounts > 0), places, EMPTY)
        return _add_at(totals.ravel(), places.ravel(), amounts.ravel()).reshape(totals.shape)


class GoalFilter(PyTreeNode):
    """The filter's rules, with the prior of one domain."""

    prior: GoalPrior
    rates: Rates

    @classmethod
    def of(cls, domain: Domain, room: Room) -> "GoalFilter":
        rates = fitted_rates()
        weights = np.exp(rates["narrow"]["matches"])
        matches = 1 + np.flatnonzero(weights > _RARE * weights.max())
        census = Census.of(domain, room, tuple(matches.tolist()))
        prior = census.prior(rates["loose" if census.narrow is None else "narrow"])
        prior = jax.tree.map(lambda x: x.astype(np.float32 if x.dtype == float else x.dtype), prior)
        return cls(prior, rates["turn"])

    def blank(self) -> GoalBelief:
        odds = jnp.ones(self.prior.chances.shape)
        unheard = jnp.zeros_like(odds), jnp.zeros(len(USER_KINDS)), jnp.float32(0)
        return GoalBelief(odds, *self.prior.posterior(odds), *unheard)

    def chance(self, belief: GoalBelief, met: Bool[Array, "search wishes"]) -> Float[Array, ""]:
        """That every wish which the user has now is among those that are `met`."""
        suits = belief.kept * met + native_sum(belief.changed * met)[:, None]
        of_none = jnp.maximum(suits[:, -1:], 1e-3)
        total = self.prior.total(belief.odds * suits / of_none)
        return jnp.minimum(total / belief.total * jnp.prod(of_none), 1)

    def hear(
        self,
        belief: GoalBelief,
        nbest: NBest,
        act: SystemAct,
        ontology: Ontology,
        database: Database,
    ) -> GoalBelief:
        """Weigh each hypothesis by how well it fits the belief, then let each move the belief."""
        turn = _Exchange.of(act, nbest, ontology.search_slots)
        belief = belief._replace(changed=self._changes(belief.changed, turn))
        before, is_none = belief.wishes, np.arange(len(belief.odds.T)) == len(belief.odds.T) - 1
        if_right, if_other, if_none = self._statements(turn, ontology)
        is_due, if_due = self._silences(belief, turn, database)

        none, right = before[:, -1], before[np.arange(len(before)), jnp.maximum(turn.stated, 0)]
        fit = jnp.where(
            turn.states,
            none * if_none + (1 - none) * if_other + right * if_right,
            jnp.maximum(1 - native_sum(before * is_due) * (1 - if_due), 1e-6),
        )
        of_each, of_loss = self._plausibility(turn, ontology)
        chances = jax.nn.softmax(jnp.append(of_each + jnp.log(fit).sum(axis=1), of_loss))
        chances, lost = chances[:-1], chances[-1]

        def pooled(likelihood: Any, applies: Array) -> Float[Array, "search 1"]:
            return (chances[:, None] / fit * likelihood * applies).sum(axis=0)[:, None]

        update = turn.add_stated(
            lost
            + jnp.where(is_none, pooled(if_none, turn.states), pooled(if_other, turn.states))
            + jnp.where(is_due, pooled(if_due, ~turn.states), pooled(1, ~turn.states)),
            chances[:, None] / fit * if_right,
        )
        changed = belief.changed * update
        odds = belief.odds * (belief.kept * update + native_sum(changed)[:, None] + 1e-12)
        odds = jnp.clip(odds / odds[:, -1:], 1 / _LONGEST_ODDS, _LONGEST_ODDS)
        kinds = np.arange(len(USER_KINDS))
        of_kinds = (chances[:, None] * (nbest.acts.kind[:, None] == kinds)).sum(axis=0)
        of_kinds += lost * (kinds == Kind.NULL)
        return GoalBelief(odds, *self.prior.posterior(odds), changed, of_kinds, belief.lost + lost)

    def _changes(self, changed: Wishes, turn: _Exchange) -> Wishes:
        """A user changes a wish mostly after an inform that stated it, and may not say how."""
        act, confidence = turn.act, turn.nbest.confidence[:, None]
        openly, any_time, with_reqalts, when_none, when_offered, when_no_more, to_none = (
            jax.nn.sigmoid(self.rates["change"])
        )
        was_stated = is_real(turn.told) & (act.kind == Kind.INFORM)
        wants_other = confidence * turn.is_kind(Kind.REQALTS)
        gives_no_reason = (wants_other * ~turn.states.any(axis=1, keepdims=True)).sum()
        silently = any_time + was_stated / jnp.maximum(was_stated.sum(), 1) * jnp.where(
            act.is_offer,
            when_offered + with_reqalts * gives_no_reason,
            when_none * (1 - wants_other.sum()),
        )
        dropped = to_none * silently + when_no_more * (act.is_no_more & ~turn.mentioned)
        redrawn = (1 - to_none) * silently
        # A person's own condition may have no place in the prior.
        chances = jnp.asarray(self.prior.chances)
        is_foreign = chances[np.arange(len(chances)), jnp.maximum(turn.stated, 0)] == 0
        announced = turn.states * jnp.where(
            is_foreign, confidence, openly * wants_other * was_stated
        )

        moving = dropped + redrawn + announced.sum(axis=0)
        scale = 1 / jnp.maximum(moving, 1)
        is_none = np.arange(len(chances.T)) == len(chances.T) - 1
        moved = jnp.where(is_none, dropped[:, None], redrawn[:, None] * chances)
        changed = changed * (1 - scale * moving)[:, None] + scale[:, None] * moved
        return turn.add_stated(changed, scale * announced)

    def _statements(self, turn: _Exchange, ontology: Ontology) -> tuple[PerSlot, PerSlot, PerSlot]:
        """The likelihood of a stated value: extra under that wish, under any wish, under none."""
        is_dontcare, is_one_of_many = turn.stated == DONTCARE, turn.states.sum(axis=1)[:, None] > 1
        # A mishearing is as likely to give any other of the slot's values.
        if_right = (1 + ontology.value_counts[: ontology.search_slots]) * jnp.exp(
            _score(
                self.rates["right"],
                is_prompted=turn.mentioned,
                is_dontcare=is_dontcare,
                is_prompted_dontcare=turn.mentioned & is_dontcare,
                is_one_of_many=is_one_of_many,
                is_check=turn.is_kind(Kind.CONFIRM),
                is_certain=turn.nbest.confidence[:, None] > 1 - _NO_DOUBT,
            )
        )
        misheard = _score(self.rates["other"], is_prompted=turn.mentioned, many=is_one_of_many)
        shrugged = _score(self.rates["none"], is_prompted=turn.mentioned)
        return if_right, 1 + jnp.exp(misheard), 1 + is_dontcare * if_right * jnp.exp(shrugged)

    def _silences(
        self, belief: GoalBelief, turn: _Exchange, database: Database
    ) -> tuple[Bool[Array, "search wishes"], PerSlot]:
        """The wishes that give the user cause to speak of a slot, and the chance that they do not.

        Such a wish answers a question, conflicts with what the system said, or is still unsaid.
        """
        codes, told = np.arange(len(self.prior.chances.T)), turn.told[:, None]
        is_none = codes == codes[-1]
        is_met = (
            (codes == DONTCARE)
            | ((codes == told) & (turn.prompt != Prompt.QUESTION))
            | first_match(
                (turn.prompt == Prompt.OFFER, database.wishes_met(turn.act.row)),
                (turn.prompt == Prompt.CONFIRM, is_none & ~is_real(told)),
                otherwise=is_none,
            )
        )
        asks = turn.is_kind(Kind.REQUEST)
        passes_over = self.rates["passes_over_after"][turn.prompt] + _score(
            self.rates["passes_over"],
            asks=asks,
            affirms=turn.is_kind(Kind.AFFIRM),
            corrects_another=(turn.states & turn.mentioned).any(axis=1, keepdims=True),
        )
        holds_back = self.rates["holds_back_after"][turn.prompt] + _score(
            self.rates["holds_back"],
            asks=asks,
            checks=turn.is_kind(Kind.CONFIRM),
            states_another=turn.states.any(axis=1, keepdims=True),
        )
        is_unsaid = ~is_none & (belief.odds < _HEARD_ODDS) & (belief.changed < 0.5)
        is_due = jnp.where(turn.mentioned[:, None], ~is_met, is_unsaid)
        return is_due, jax.nn.sigmoid(jnp.where(turn.mentioned, passes_over, holds_back))

    def _plausibility(
        self, turn: _Exchange, ontology: Ontology
    ) -> tuple[Float[Array, "hypotheses"], Float[Array, ""]]:
        """Whatever the goal, the log odds that each hypothesis is right, and that none is."""
        (kind, items), confidence = turn.nbest
        is_listed, slots = (confidence > 0) & (kind != Kind.NULL), slot_of(items)
        rank, stated = jnp.cumsum(is_listed), turn.states.sum(axis=1)
        is_unsearched = (slots >= ontology.name) & (slots < ontology.slots)
        of_each = self.rates["kind_after"][turn.prompt, kind] + _score(
            self.rates["hypothesis"],
            confidence=jnp.log(jnp.maximum(confidence, 1e-6)),
            is_first=rank == 1,
            is_second=rank == 2,
            stated=stated,
            states_any=stated > 0,
            has_no_item=slots[:, 0] == EMPTY,
            states_the_unsearched=is_unsearched.any(axis=1) & (kind != Kind.REQUEST),
            shares_its_kind=((kind[:, None] == kind) & is_listed).sum(axis=1) > 1,
        )
        unlisted = 1 - (confidence * is_listed).sum()
        of_loss = _score(
            self.rates["lost"],
            unlisted=jnp.log(jnp.maximum(unlisted, _NO_DOUBT)),
            has_one=is_listed.sum() == 1,
            has_two=is_listed.sum() == 2,
        )
        return jnp.where(is_listed, of_each, -1e9), jnp.where(unlisted > _NO_DOUBT, of_loss, -1e9)


@cache
def fitted_rates() -> dict[str, Rates]:
    sections = json.loads(RATES_FILE.read_text()).items()
    return {name: {k: table(v, np.float32) for k, v in rates.items()} for name, rates in sections}


def stated_wishes(acts: Act, prompt: SystemAct, search: int) -> Int[Array, "hypotheses search"]:
    """The last value that each act gives each slot, or EMPTY.

    Unlike the focus tracker, it takes a user's confirm to state a wish.
    """
    slots, values = slot_of(acts.items), value_of(acts.items)
    is_answer = (slots == NO_SLOT) & one_of(prompt.kind, Kind.REQUEST, Kind.SELECT)
    slots = jnp.where(is_answer, slot_of(prompt.items[0]), slots)
    places = np.arange(slots.shape[1])
    is_denied = (acts.kind == Kind.DENY)[:, None] & (places == 0)
    slots = jnp.where((values < GIVEN) & ~is_denied, slots, EMPTY)
    is_about = slots[:, None] == np.arange(search)[:, None]
    last = jnp.where(is_about, item(places, values)[:, None], EMPTY).max(axis=2)
    return jnp.where(last == EMPTY, EMPTY, value_of(last))


def _score(rates: Float[Array, "1+cues"], **cues: Any) -> Float[Array, "..."]:
    """A constant, plus each cue times its rate."""
    return sum((rate * cue for rate, cue in zip(rates[1:], cues.values(), strict=True)), rates[0])


_add_at = jax.custom_jvp(add_at)


@_add_at.defjvp
def _add_at_with_slope(given: tuple, changes: tuple) -> tuple[Array, Array]:
    """The fit needs a gradient, which the loop in `add_at` lacks."""

    def add(totals: Array, _: Any, amounts: Array) -> Array:
        return totals.at[given[1]].add(amounts, mode="drop", wrap_negative_indices=False)

    return add(*given), add(*changes)
