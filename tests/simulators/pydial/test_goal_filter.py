"""The goal filter: its sums against a plain count, and what each kind of evidence does."""

import itertools
import math
from dataclasses import replace

import jax
import numpy as np
import pytest

from dialrl.acts import parse_act
from dialrl.backend.native import native_sum, one_by_one
from dialrl.domains.goals import narrow_goals
from dialrl.simulators.pydial.ontology import Room
from dialrl.simulators.pydial.system.goal_filter import GoalFilter, fitted_rates
from dialrl.simulators.pydial.system.goal_prior import Census
from tests.simulators.pydial.scripted import bikes, simulator

_hear = jax.jit(GoalFilter.hear)


def belief_after(*turns, goal_filter=None):
    """Each turn is the system's act, then the hypotheses. It gives the chance of any wish."""
    system, codec = simulator().system, simulator().codec
    goal_filter = goal_filter or system.goal_filter
    belief = jax.jit(GoalFilter.blank)(goal_filter)
    for said, *heard in turns:
        pairs = [(each, 1.0) if isinstance(each, str) else each for each in heard]
        nbest = codec.nbest([(*parse_act(text)[:2], p) for text, p in pairs])
        act = codec.system_act(*parse_act(said)[:2])
        belief = _hear(goal_filter, belief, nbest, act, system.ontology, system.database)
    wishes = np.asarray(jax.jit(lambda belief: belief.wishes)(belief))
    np.testing.assert_allclose(wishes.sum(axis=1), 1, atol=1e-4)

    def chance(wish):
        ((slot, value),) = parse_act(f"inform({wish})").slots
        return wishes[divmod(codec.item(slot, value), 1 << 18)]

    return chance


def test_the_posterior_is_that_of_a_plain_count_over_all_goals():
    domain = replace(bikes(), goals="pydial")
    rates = fitted_rates()["narrow"] | {"narrow": np.float32([-1, 0])}  # half of all are loose
    prior = Census.of(domain, Room.of(domain), (2, 3)).prior(rates)
    odds = np.exp(np.random.default_rng(0).normal(0, 2, prior.chances.shape))
    odds[:, -1], none = 1, odds.shape[1] - 1

    weights = {}
    for goal in itertools.product(range(none + 1), repeat=3):
        held = [prior.chances[slot, wish] for slot, wish in enumerate(goal) if wish != none]
        weights[goal] = prior.counts[len(held)] * math.prod(held)
    sizes = [len(domain.informable[slot]) for slot in domain.search_slots]
    for values, weight in zip(narrow_goals(domain, (2, 3))[1], prior.weights[:-1], strict=True):
        weights[tuple((values + 1) % np.add(sizes, 1))] += weight
    assert sum(weights.values()) == pytest.approx(2)
    expected = np.zeros_like(odds)
    for goal, weight in weights.items():
        expected[range(3), goal] += weight * odds[range(3), goal].prod()

    found, total, alone = jax.jit(lambda p, x: (*p.posterior(x), p.total(x)))(prior, odds)
    np.testing.assert_allclose([total, alone], expected[0].sum(), rtol=1e-5)
    np.testing.assert_allclose(found, expected / expected[0].sum(), atol=1e-6)


def test_a_users_check_reveals_a_wish():
    offer = "inform(name=ash, extras=bell)"
    assert belief_after((offer, ("thankyou()", 0.8)))("colour=blue") < 0.3
    assert belief_after((offer, ("confirm(colour=blue)", 0.8)))("colour=blue") > 0.8


def test_a_lower_hypothesis_wins_where_the_first_is_no_answer():
    heard = ("repeat()", 0.7), ("inform(colour=green)", 0.2)
    assert belief_after(("request(colour)", *heard))("colour=green") > 0.7


def test_a_wish_heard_twice_outlasts_one_rival_that_was_not_asked_for():
    twice = [("request(colour)", ("inform(colour=red)", 0.8))] * 2
    chance = belief_after(*twice, ("request(extras)", ("inform(colour=blue)", 0.8)))
    assert chance("colour=red") > 0.9


def test_letting_an_offer_pass_tells_against_other_values():
    before = belief_after()("colour=blue")
    after = belief_after(("inform(name=ash, colour=red)", ("thankyou()", 0.9)))("colour=blue")
    assert after < before / 2


@pytest.mark.parametrize(
    "change",
    [
        ("inform(name=ash, colour=red)", ("reqalts(colour=blue)", 0.8)),
        ("reqmore()", "inform(colour=blue)"),
    ],
)
def test_users_can_change_their_minds_however_sure_the_belief_was(change):
    sure = [("request(colour)", "inform(colour=red)")] * 5
    assert belief_after(*sure, change)("colour=blue") > 0.8


def test_a_wish_that_the_prior_lacks_is_believed():
    goal_filter = simulator().system.goal_filter
    chances = np.array(goal_filter.prior.chances)
    chances[0] = np.arange(len(chances[0])) == 1  # only red
    lacking = goal_filter.replace(prior=goal_filter.prior._replace(chances=chances))
    chance = belief_after(("hello()", "inform(colour=blue)"), goal_filter=lacking)
    assert chance("colour=blue") > 0.99


def test_only_programs_that_read_it_hold_the_filter():
    for views, holds in [(("belief", "slots"), False), (("goal_dialogue",), True)]:
        system = simulator().for_views(views).system
        assert (system.goal_filter is not None) == holds
        assert (jax.eval_shape(system.blank).goal is not None) == holds


def test_a_sum_as_long_as_a_wide_tables_compiles_among_the_rules():
    terms = np.ones((2, 30, 1500), np.float32)
    assert (np.asarray(jax.jit(one_by_one(native_sum))(terms)) == 1500).all()
