import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from dialrl.backend.native import one_by_one
from dialrl.simulators.arrays import add_at, first_match, first_true, put, ranks


def test_first_match_takes_the_earliest_rule_that_holds():
    assert first_match((False, 1), (True, 2), (True, 3), otherwise=4) == 2
    assert first_match((False, 1), otherwise=4) == 4


def test_an_index_outside_the_array_changes_nothing():
    none = first_true(jnp.zeros(3, bool))
    assert none == 3
    assert put(jnp.arange(3), none, 9).tolist() == [0, 1, 2]
    assert put(jnp.arange(3), -1, 9).tolist() == [0, 1, 2]


def test_ranks_are_a_permutation_even_with_ties():
    assert ranks(jnp.array([0.5, 0.1, 0.5, 0.3])).tolist() == [2, 0, 3, 1]


def test_add_at_adds_up_repeated_places():
    totals = add_at(jnp.ones(3), jnp.array([2, 0, 2]), jnp.array([1.0, 2.0, 4.0]))
    assert totals.tolist() == [3, 1, 6]


def test_one_by_one_gives_what_vmap_gives():
    def collatz_steps(number, _unread):
        def step(carry):
            n, steps = carry
            return lax.cond(n % 2 == 0, lambda: n // 2, lambda: 3 * n + 1), steps + 1

        return lax.while_loop(lambda carry: carry[0] > 1, step, (number, 0))[1]

    batch = np.arange(1, 40), np.zeros((39, 2))
    ours, theirs = (jax.jit(over(collatz_steps))(*batch) for over in (one_by_one, jax.vmap))
    assert ours[26] == 111
    np.testing.assert_array_equal(ours, theirs)
