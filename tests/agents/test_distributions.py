"""The distribution over sets, against sums over every set."""

import itertools

import jax
import numpy as np
import pytest

from dialrl.agents.distributions import ActionSet, OneAction
from dialrl.backend.draws import fold, seed_key

LEGAL = np.array([True, False, True, True])
LOGITS, OTHER = np.float32([[1.0, 50.0, -2.0, 0.3], [-0.5, -9.0, 1.0, 0.0]])
SETS = np.array([each for each in itertools.product([False, True], repeat=4) if not each[1]])


def chances(logits):
    """Of each of the eight legal sets."""
    weights = np.exp(SETS @ logits.astype(float))
    return weights / weights.sum()


def test_probability_entropy_and_divergence_are_those_of_the_whole_set():
    @jax.jit
    def measure():
        policy, other = ActionSet(LOGITS, LEGAL), ActionSet(OTHER, LEGAL)
        logs = policy.log_prob(SETS), policy.log_behaviour(policy.probabilities(), SETS)
        return logs, policy.entropy(), policy.divergence(other), policy.likeliest()

    logs, entropy, divergence, likeliest = measure()
    p, q = chances(LOGITS), chances(OTHER)

    np.testing.assert_allclose(np.exp(logs), [p, p], rtol=1e-5)
    assert entropy == pytest.approx(-p @ np.log(p), rel=1e-5)
    assert divergence == pytest.approx(p @ np.log(p / q), rel=1e-5)
    assert (likeliest == SETS[p.argmax()]).all()


def test_sets_are_drawn_as_often_as_their_stored_probability_says():
    @jax.jit
    def draw(keys):
        policy = ActionSet(LOGITS, LEGAL)
        mu = policy.with_exploration(policy.probabilities(), 0.4)
        return jax.vmap(lambda key: policy.draw(mu, key))(keys), policy.log_behaviour(mu, SETS)

    drawn, log_mu = draw(fold(seed_key(0), np.arange(20000)))
    shares = (np.asarray(drawn)[:, None] == SETS).all(-1).mean(0)

    assert shares.sum() == pytest.approx(1)
    np.testing.assert_allclose(shares, np.exp(log_mu), atol=0.012)


def test_a_forbidden_action_in_a_label_teaches_nothing():
    def loss(logits, label):
        return ActionSet(logits, LEGAL).imitation_loss(label, 0.2)

    gradient = jax.jit(jax.grad(loss))(LOGITS, np.array([True, True, False, False]))
    smoothed = 0.8 * np.array([1, 0, 0, 0]) + 0.2 / (1 + np.sqrt(4))
    np.testing.assert_allclose(gradient, LEGAL * (1 / (1 + np.exp(-LOGITS)) - smoothed), atol=1e-6)


def test_extreme_logits_give_finite_gradients():
    def everything(logits):
        policy = ActionSet(logits, LEGAL)
        return policy.log_prob(SETS[3]) + policy.entropy() + policy.divergence(policy)

    assert np.isfinite(jax.jit(jax.grad(everything))(np.float32([200, 0, -200, -200]))).all()


def test_agreement_is_the_f1_of_sets_and_the_accuracy_of_single_actions():
    labels = np.array([[1, 0, 0, 1], [1, 0, 0, 0], [0, 0, 1, 0]], bool)

    @jax.jit
    def measure():
        silent = ActionSet(-abs(LOGITS), LEGAL).agreement(np.zeros(4, bool))
        one = OneAction(LOGITS, LEGAL).agreement(np.array([0, 3]))
        return ActionSet(LOGITS, LEGAL).agreement(labels), silent, one

    sets, silent, one = measure()
    assert sets.tolist() == pytest.approx([1, 2 / 3, 0])
    assert silent == 1
    assert one.tolist() == [1, 0]
