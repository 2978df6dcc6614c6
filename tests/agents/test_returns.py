import itertools

import jax
import numpy as np
import pytest

from dialrl.agents.returns import (
    discounted_sum,
    importance_weights,
    lambda_return,
    retrace,
    td_errors,
)
from tests.agents.examples import timeline

# Two dialogues end to end: nothing of the second may reach the first.
TURNS = timeline(3, 2)
RATIOS = np.array([0.5, 2.0, 0.25, 0.9, 0.9])
REWARDS = np.array([1.0, 2.0, 4.0, 100.0, 200.0])


def weigh(clip):
    @jax.jit
    def compute():
        weights = importance_weights(np.log(RATIOS), TURNS, clip, 0.8, 1.0)
        return weights.step, weights.prefix, discounted_sum(REWARDS, TURNS, 0.5, weights.onward)

    return [pytest.approx(part.tolist(), rel=1e-5) for part in compute()]


def test_unclipped_weights_are_products_of_ratios():
    step, prefix, returns = weigh("none")
    assert step == RATIOS.tolist()
    assert prefix == [0.5, 1.0, 0.25, 0.9, 0.81]
    assert returns == [1 + 0.5 * 2 * 2 + 0.25 * 0.5 * 4, 2 + 0.5 * 0.25 * 4, 4, 190, 200]


def test_products_are_clipped_after_they_are_formed():
    step, prefix, returns = weigh("product")
    assert step == [0.8, 1.0, 0.8, 0.9, 0.9]
    assert prefix == [0.8, 1.0, 0.8, 0.9, 0.81]
    assert returns == [1 + 0.5 * 1 * 2 + 0.25 * 0.8 * 4, 2 + 0.5 * 0.8 * 4, 4, 190, 200]


def test_clipped_steps_multiply_to_less_than_the_bound():
    _, prefix, _ = weigh("step")
    assert prefix == [0.8, 0.8, 0.64, 0.9, 0.81]


def test_unclipped_return_is_unbiased_for_the_target_policy():
    pi, mu, pay = np.array([0.9, 0.1]), np.array([0.3, 0.7]), np.array([1.0, -2.0])
    paths = np.array(list(itertools.product([0, 1], repeat=3)))
    actions, turns = paths.ravel(), timeline(*[3] * len(paths))

    @jax.jit
    def estimates():
        weights = importance_weights(np.log(pi / mu)[actions], turns, "none", 0.8, 1.0)
        return weights.prefix * discounted_sum(pay[actions], turns, 0.5, weights.onward)

    expected = mu[paths].prod(1) @ np.asarray(estimates())[::3]
    assert expected == pytest.approx(pi @ pay * (1 + 0.5 + 0.25), rel=1e-5)


def test_retrace_matches_the_recursion_worked_by_hand():
    targets = jax.jit(retrace)(
        q=np.array([7.0, 3.0, 2.0, 0.0, 50.0]),
        value=np.array([99.0, 1.0, 5.0, 99.0, 10.0]),
        reward=REWARDS,
        log_ratio=np.log(RATIOS),
        timeline=TURNS,
        discount=0.5,
        trace_decay=1.0,
    )
    second = 2 + 0.5 * (5 + 0.25 * (4 - 2))
    first = 1 + 0.5 * (1 + 1.0 * (second - 3))  # the ratio of 2 is cut to 1
    other = 100 + 0.5 * (10 + 0.9 * (200 - 50))
    assert targets.tolist() == pytest.approx([first, second, 4, other, 200], rel=1e-5)


def test_a_lambda_return_keeps_a_right_value_however_small_the_weights():
    """Equation 4 would shrink the final reward by the weights."""
    line, reward, right = timeline(3), np.float32([0, 0, 1]), np.float32([0.25, 0.5, 1])

    @jax.jit
    def target(value):
        error = td_errors(reward, value, line, 0.5)
        return lambda_return(value, error, line, 0.5 * 0.8, np.float32([1, 0.1, 0.01]))

    assert target(right).tolist() == right.tolist()
    assert target(0 * right).tolist() == pytest.approx([0.4**2 * 0.01, 0.4 * 0.1, 1])
