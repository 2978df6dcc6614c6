import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from dialrl.backend.draws import Draws, fold, seed_key
from dialrl.backend.native import one_by_one

COUNT = 100_000
UNLIKELY = 1e-3


def over_keys(draw):
    """One draw from each of a seed's consecutive keys, which is how dialogues draw."""
    one = jax.vmap(lambda number: draw(Draws(fold(seed_key(0), number))))
    return np.asarray(jax.jit(one)(np.arange(COUNT)))


def test_uniform_draws_are_uniform_and_independent():
    drawn = over_keys(lambda draws: draws.uniform((2,)))
    assert 0 < drawn.min() < drawn.max() < 1
    same_key, next_key = drawn.T, (drawn[:-1, 0], drawn[1:, 0])
    for pair in (same_key, next_key):
        cells = np.histogram2d(*pair, bins=20, range=[(0, 1), (0, 1)])[0]
        assert stats.chisquare(cells.ravel()).pvalue > UNLIKELY


def test_normal_draws_are_normal():
    assert stats.kstest(over_keys(Draws.normal), "norm").pvalue > UNLIKELY


def test_weighted_draws_follow_their_weights():
    drawn = over_keys(lambda draws: draws.weighted(np.array([0, 1, 0, 3, 0])))
    shares = np.bincount(drawn, minlength=5) / COUNT
    assert shares == pytest.approx([0, 0.25, 0, 0.75, 0], abs=0.005)
    assert not shares[::2].any()


def test_no_draw_lands_on_a_weight_of_zero_where_the_running_sum_is_rounded(monkeypatch):
    rng = np.random.default_rng(0)
    weights = np.float32(rng.random((200, 208)) * (rng.random((200, 208)) < 0.5))

    def at_each_step_of_the_sum(weights):
        def draw(share):
            monkeypatch.setattr(Draws, "uniform", lambda self: share)
            return weights[Draws(seed_key(0)).weighted(weights)]

        reached = jnp.cumsum(weights)
        return jax.vmap(draw)(jnp.clip(reached / reached[-1], 1e-7, 1 - 1e-7))

    assert jax.jit(jax.vmap(at_each_step_of_the_sum))(weights).min() > 0


def test_below_reaches_every_number_under_its_bound():
    assert set(over_keys(lambda draws: draws.below(7))) == set(range(7))


def test_keys_do_not_collide():
    assert len(np.unique(over_keys(Draws.key), axis=0)) == COUNT


def test_a_draw_among_a_large_tables_names_compiles_among_the_rules():
    draw = one_by_one(lambda key, weights: Draws(key).weighted(weights))
    assert jax.jit(draw)(seed_key(0)[None], np.arange(7169)[None] == 5000) == 5000
