"""What the training loop and every agent rely on, in both simulators."""

import jax
import numpy as np
import pytest

from dialrl.config.compose import compose
from dialrl.simulators.registry import build_simulator, load_domain
from dialrl.training.evaluate import evaluate, transcribe_tests
from dialrl.training.policies import Random

DIALOGUES = 300


@pytest.fixture(scope="module", params=["pydial", "tcbot"])
def simulator(request):
    config = compose("train", {"sim": request.param})
    return build_simulator(config["sim"], load_domain(config["sim"], config["domain"]), noise=0.2)


def transcribed(simulator, seed=0):
    views = tuple(view.name for view in simulator.spec.views)
    return transcribe_tests(simulator, Random(), DIALOGUES, seed, views)


@pytest.fixture(scope="module")
def played(simulator):
    return transcribed(simulator)


def equal(one, other):
    return all(jax.tree.leaves(jax.tree.map(np.array_equal, one, other)))


def test_views_have_the_shapes_and_blocks_that_the_spec_states(simulator, played):
    for view in simulator.spec.views:
        observation = played.dialogues.views[view.name]
        assert observation.shape == (DIALOGUES, simulator.spec.max_steps, *view.shape)
        assert observation.dtype == np.float32
        assert np.isfinite(observation).all()
        edges = [0, *(block.stop for block in view.blocks)]
        assert [block.start for block in view.blocks] == edges[:-1]
        assert edges[-1] in (0, view.shape[-1])


def test_only_allowed_actions_are_taken(simulator, played):
    dialogues = played.dialogues
    assert dialogues.legal.shape[-1] == simulator.spec.actions
    allowed = np.take_along_axis(dialogues.legal, dialogues.action[..., None], axis=-1)[..., 0]
    assert allowed[dialogues.mask].all()


def test_every_dialogue_ends_in_time_and_its_rewards_add_up(played):
    assert played.final.done.all()
    np.testing.assert_array_equal(played.dialogues.reward.sum(axis=1), played.outcome.reward)


def test_a_finished_dialogue_stays_as_it_is_and_pays_nothing(played):
    over = ~played.dialogues.mask
    assert over.any()
    assert not played.dialogues.reward[over].any()
    assert (over[:, :-1] <= over[:, 1:]).all()
    dialogue = np.nonzero(over)[0]
    assert equal(
        jax.tree.map(lambda x: x[over], played.states),
        jax.tree.map(lambda x: x[dialogue], played.final),
    )


def test_every_failure_has_a_cause_and_no_success_has(simulator, played):
    success, failure = played.outcome.success, played.outcome.failure
    assert ((failure == -1) == success).all()
    assert failure.max() < len(simulator.failures)


def test_a_seed_decides_the_dialogues(simulator, played):
    assert equal(transcribed(simulator), played)
    assert not equal(transcribed(simulator, seed=1).dialogues, played.dialogues)


def test_the_evaluator_scores_the_same_dialogues_however_many_it_plays(simulator, played):
    """It refills its lanes as dialogues end, which must not change or favour any."""
    assert equal(evaluate(simulator, Random(), DIALOGUES, seed=0), played.outcome)
    many = evaluate(simulator, Random(), 5000, seed=0)
    assert equal(jax.tree.map(lambda x: x[:DIALOGUES], many), played.outcome)
    assert len(many.reward) == 5000
    assert many.turns.min() > 0


def test_a_dialogue_can_be_put_into_words(simulator, played):
    state, act = jax.tree.map(lambda x: x[0, 0], (played.states, played.acts))
    said, heard = simulator.describe_user(state)
    assert all("(" in text for text in (said, heard, simulator.describe_act(act)))
    assert "=" in simulator.describe_goal(state)
