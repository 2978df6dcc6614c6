"""slotq's equations, and what it does on a domain that it was not trained on."""

from pathlib import Path

import jax
import numpy as np
import pytest

from dialrl.agents.parts.replay import StoredTurns
from dialrl.agents.slotq import window_returns
from dialrl.domains.catalogue import load_domain
from dialrl.simulators.pydial.acts import EMPTY, Kind
from dialrl.simulators.pydial.simulator import PyDial
from dialrl.simulators.pydial.system.slot_features import SAMPLED_ROWS, SETTLED
from dialrl.training import loop
from dialrl.training.evaluate import evaluate, transcribe_tests
from dialrl.training.policies import Handcrafted, Learned
from tests.agents.examples import make

HOTELS = Path(__file__).parents[2] / "examples" / "hotels.csv"


@pytest.fixture(scope="module")
def weights():
    restaurants = PyDial.build(load_domain("restaurants"), noise=0.15, masks=False)
    agent = make("slotq", restaurants.spec)
    progress, _ = loop.advance(agent, restaurants, loop.start(agent, restaurants, 0), 1000)
    return jax.device_get(agent.weights(progress.learner))


@pytest.fixture(scope="module")
def hotels():
    return PyDial.build(load_domain(HOTELS), noise=0.15, masks=False)


@pytest.fixture(scope="module")
def agent(hotels):
    return make("slotq", hotels.spec)


@pytest.fixture(scope="module")
def played(hotels, agent, weights):
    return transcribe_tests(hotels, Learned(agent, weights), 300, 0)


def decisions(played, tree):
    return jax.tree.map(lambda x: x[played.dialogues.mask], tree)


def test_returns_follow_the_trace_until_it_is_cut_or_the_dialogue_ends():
    reward = np.array([1.0, 2.0, 4.0, 8.0])
    discount = np.array([0.5, 0.5, 0.0, 0.5])  # the third turn ends a dialogue
    next_value = np.array([10.0, 20.0, 999.0, 40.0])
    next_trace = np.array([0.25, 0.0, 1.0, 1.0])
    returns = window_returns(reward, discount, next_value, next_trace)
    assert returns.tolist() == [1 + 0.5 * (0.75 * 10 + 0.25 * 12), 12, 4, 28]


@pytest.mark.parametrize("early", [1.0, 0.5, 0.0])
def test_hints_fade_and_never_reach_into_the_next_dialogue(hotels, early):
    rates = {"information_reward": 1, "answer_reward": 10, "repeat_cost": 100, "turn_cost": 0.5}
    rates |= {"timely_reward": 0.25, "untimely_cost": 0.125}
    agent = make("slotq", hotels.spec, **rates, unheard_reward=8, unsuitable_cost=32)
    progress = np.array([[0, 1, 0], [0.5, 2, 1], [0.5, 0, 1], [3, 0, 0]])
    actions = np.zeros((4, 3, 3))
    actions[:, 1, 1] = 1  # the middle action is timely
    of_goal = np.zeros((4, 3, 2))
    of_goal[:, 0, 0], of_goal[:, 1, 1] = 0.5, 0.25  # the first may find a wish; the middle may miss
    turns = StoredTurns(
        views={"progress": progress, "actions": actions, "goal_actions": of_goal},
        legal=None,
        action=np.array([0, 1, 1, 0]),
        reward=np.array([-1.0, -1.0, 19.0, -1.0]),
        last=np.array([False, False, True, False]),
    )
    expected = [-0.025 + early * (0.5 - 100 - 0.125 + 4), -0.025 + early * (20 + 0.25 - 8), 0.95]
    np.testing.assert_allclose(jax.jit(agent.training_reward)(turns, early), expected, rtol=1e-6)


def test_weights_trained_on_three_slots_serve_a_table_with_more(hotels, played):
    assert len(hotels.spec.slot_actions) > 3
    assert played.outcome.success.mean() > 0.85


def test_it_answers_a_question_about_a_name_at_once(hotels, played):
    tracker = jax.tree.map(lambda x: x[:, 0], played.states.tracker)
    is_clear_question = (tracker.now.name_belief > 0.7) & tracker.asked.any(axis=1)
    assert is_clear_question.sum() > 20
    assert (played.acts.action[is_clear_question, 0] == hotels.system.actions.by_name).all()


@pytest.mark.slow
def test_trained_on_a_table_it_beats_the_handcrafted_policy(hotels, agent):
    state, _ = loop.advance(agent, hotels, loop.start(agent, hotels, 0), 2000)
    policy = Learned(agent, jax.device_get(agent.weights(state.learner)))
    played, fixed = (
        transcribe_tests(hotels, policy, 300, 0),
        evaluate(hotels, Handcrafted(), 300, 0),
    )
    assert played.outcome.success.mean() > max(0.9, fixed.success.mean())
    assert played.outcome.reward.mean() > fixed.reward.mean() + 1


def test_what_it_sees_follows_from_what_was_heard_and_said(hotels, agent, played):
    """The system's side has no user, so neither the goal nor the true act can reach it."""
    system = hotels.system

    def turn(tracker, exchange):
        heard, act = exchange
        tracker = system.hear(tracker, heard)
        return system.say(tracker, act), system.observe(tracker, agent.views)

    replay = jax.jit(lambda *exchanges: jax.lax.scan(turn, system.blank(), exchanges)[1])
    for index in range(50):
        heard, acts, dialogue = jax.tree.map(
            lambda x, at=index: x[at], (played.states.heard, played.acts, played.dialogues)
        )
        observation = jax.device_get(replay(heard, acts))
        for name in agent.views:
            rebuilt, used = (
                views[name][dialogue.mask] for views in (observation.views, dialogue.views)
            )
            np.testing.assert_allclose(rebuilt, used, atol=1e-5, err_msg=name)


def test_the_chance_that_an_offer_meets_the_whole_goal_is_calibrated(hotels, played):
    acts, goals, views = decisions(
        played, (played.acts, played.states.user.goal.values, played.dialogues.views)
    )
    offers = (acts.action == hotels.system.actions.inform) & (acts.row != EMPTY)
    meets = jax.jit(jax.vmap(jax.device_put(hotels.system.database).meets))
    suits = np.asarray(meets(acts.row[offers], goals[offers, :-1])).all(axis=1)
    chance = views["goal_dialogue"][offers, 0]
    for these in (chance < 0.6, (chance >= 0.6) & (chance < 0.9), chance >= 0.9):
        assert these.sum() > 10
        error = np.sqrt(np.sum(chance[these] * (1 - chance[these]))) / these.sum()
        assert suits[these].mean() == pytest.approx(chance[these].mean(), abs=0.02 + 3 * error)


def test_reordering_the_slots_reorders_their_values_and_changes_no_other(agent, weights, played):
    slot_actions = np.array(agent.spec.slot_actions)
    slots = np.roll(np.arange(len(slot_actions)), 1)
    actions = np.arange(agent.spec.actions)
    actions[slot_actions] = slot_actions[slots]
    views = decisions(played, played.dialogues.views)
    orders = {"slots": slots, "goal_slots": slots, "actions": actions, "goal_actions": actions}
    moved = views | {name: views[name][:, order] for name, order in orders.items()}

    q_values = jax.jit(agent.q_values)
    before, after = (np.asarray(q_values(weights, each)) for each in (views, moved))
    np.testing.assert_allclose(after, before[:, actions], atol=1e-5)
    assert np.abs(after - before).max() > 0.01


def test_with_masks_off_it_still_says_only_what_makes_sense(played):
    acts, tracker = decisions(played, (played.acts, played.states.tracker))
    beliefs = tracker.now.leaders.beliefs
    checks = np.flatnonzero(np.isin(acts.kind, [Kind.CONFIRM, Kind.SELECT]))
    top, second = beliefs[checks, :, acts.action[checks] // 3].T
    assert len(checks) > 0
    assert ((top > 0) & (top <= SETTLED)).all()
    assert (second[acts.kind[checks] == Kind.SELECT] > 0).all()

    heard_bye = tracker.heard.kinds[:, Kind.BYE] > 0.7
    assert heard_bye.sum() > 100
    assert (acts.kind[heard_bye] == Kind.BYE).all()


def test_the_database_features_agree_with_a_plain_search(hotels, played):
    domain, block = hotels.domain, hotels.spec.view("slots").block("database")
    cells = np.stack([domain.codes(slot) + 1 for slot in domain.search_slots], axis=1)
    accepted, features = decisions(
        played, (played.states.tracker.now.accepted, played.dialogues.views["slots"])
    )

    def meeting(slot, code):
        if code in (EMPTY, 0):
            return np.ones(domain.rows, bool)
        return domain.meeting(domain.search_slots[slot], hotels.codec.value(slot, code))

    spreads_checked = 0
    for wanted, found in zip(accepted[:500], features[:500, :, block], strict=True):
        fits = np.stack([meeting(slot, code) for slot, code in enumerate(wanted.tolist())], axis=1)
        without = [np.delete(fits, slot, 1).all(1).sum() for slot in range(len(wanted))]
        np.testing.assert_allclose(found[:, 3], np.minimum(np.log1p(without) / 5, 1), atol=1e-5)
        rows = cells[fits.all(1)]
        if 1 < len(rows) <= SAMPLED_ROWS:
            np.testing.assert_allclose(found[:, 1], (rows[:, None] != rows).mean((0, 1)), atol=1e-5)
            spreads_checked += 1
    assert spreads_checked > 50
