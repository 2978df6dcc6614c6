"""Learning from logged turns."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from dialrl.training.offline import LoggedTurns, cautious_loss, retrace_targets


def test_targets_follow_likely_actions_stop_at_an_end_and_only_bootstrap_from_a_cut():
    turns = LoggedTurns(
        observation=None,
        action=np.array([0, 1, 0, 0, 1]),
        probability=np.array([1, 0.5, 0.25, 1, 1]),
        reward=np.array([-1.0, -1, 10, -1, 99]),
        left=np.array([2, 1, 0, 1, 0]),
        is_cut=np.array([False, False, False, False, True]),
    )
    q = np.array([[0.0, 0], [8, 4], [2, 6], [50, 50], [4, 12]])
    pi = np.array([[1, 0], [0.75, 0.25], [0.5, 0.5], [1, 0], [0.5, 0.5]])

    targets = retrace_targets(turns, q, pi, discount=0.5, trace_decay=0.5)

    second = -1 + 0.5 * (4 + 0.5 * 1 * (10 - 2))  # a ratio of 2 is cut to 1
    first = -1 + 0.5 * (7 + 0.5 * 0.5 * (second - 4))
    assert targets[:4].tolist() == [first, second, 10, -1 + 0.5 * 8]


def test_caution_lowers_an_untried_action_that_looks_best_and_spares_a_forbidden_one():
    q, choices = jnp.array([2.0, 4, 9, 0]), jnp.array([True, True, False, True])

    gradient = jax.grad(cautious_loss)(q, choices, jnp.int32(0), jnp.float32(1), 0.25)

    assert gradient.tolist() == pytest.approx([(2 - 1) - 0.25, 0.25, 0, 0], abs=1e-5)
