import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dialrl.agents import losses
from dialrl.agents.distributions import OneAction
from dialrl.agents.parts.exploration import annealed, epsilon_greedy
from dialrl.agents.parts.networks import duelling

LEGAL = np.array([False, True, True])


def test_online_network_picks_a_legal_action_and_target_network_values_it():
    def target(next_q, next_q_target):
        return losses.double_q_target(
            next_q, next_q_target, next_legal=LEGAL, reward=-1.0, discount=0.5
        )

    online, frozen = np.array([9.0, 2.0, 1.0]), np.array([50.0, 8.0, 30.0])
    value, gradient = jax.jit(jax.value_and_grad(target, argnums=1))(online, frozen)

    assert value == -1 + 0.5 * 8
    assert not gradient.any()
    assert jax.jit(target)(frozen, frozen) == -1 + 0.5 * 30


def test_huber_loss_is_linear_beyond_one():
    errors = np.array([0.5, -3.0])
    assert losses.td_loss(errors, "huber").tolist() == [0.125, 2.5]
    assert losses.td_loss(errors, "squared").tolist() == [0.125, 4.5]


def test_entropy_and_divergence_ignore_forbidden_actions():
    @jax.jit
    def measure(logits):
        log_pi = losses.log_policy(logits, LEGAL)
        log_average = losses.log_policy(jnp.zeros(3), LEGAL)
        return jnp.exp(log_pi), losses.entropy(log_pi), losses.divergence(log_average, log_pi)

    pi, entropy, divergence = measure(np.log([1000.0, 1.0, 3.0]))

    assert pi.tolist() == pytest.approx([0, 0.25, 0.75])
    assert entropy == pytest.approx(0.25 * np.log(4) + 0.75 * np.log(4 / 3))
    assert divergence == pytest.approx(0.5 * np.log(2) + 0.5 * np.log(2 / 3))


def test_projection_removes_only_the_excess_along_the_divergence_gradient():
    z, active = losses.trust_region_step(
        {"w": np.array([3.0, 4.0])}, {"w": np.array([2.0, 0.0])}, 1.0
    )
    assert active
    assert z["w"].tolist() == [0.5, 4.0]


def test_projection_is_idle_when_the_policy_equals_its_average():
    z, active = losses.trust_region_step(np.array([3.0, 4.0]), np.zeros(2), 0.0)
    assert not active
    assert z.tolist() == [3.0, 4.0]


@pytest.mark.parametrize("size", [1e-20, 1e-25, 1e-36, 1e25])
def test_projection_is_right_when_k_squared_leaves_the_range_of_floats(size):
    project = jax.jit(losses.trust_region_step)
    g, k = np.float32([1e-3, 4.0]), np.float32([size, 0])
    assert project(g, k, 0.0)[0].tolist() == pytest.approx([0, 4], abs=1e-9)
    assert not project(g, k, 1e30)[1]


def test_a_smoothed_label_covers_legal_actions_and_a_forbidden_one_teaches_nothing():
    log_pi = np.log([[1e-30, 0.25, 0.75]] * 2)
    found = jax.jit(lambda: OneAction(log_pi, LEGAL).imitation_loss(np.array([1, 0]), 0.2))()
    assert found.tolist() == pytest.approx([0.9 * np.log(4) + 0.1 * np.log(4 / 3), 0])


vectors = st.lists(st.integers(-500, 500), min_size=4, max_size=4).map(
    lambda v: np.float32(v) / 100
)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(g=vectors, k=vectors, bound=st.sampled_from([0.0, 0.01, 1.0]))
def test_projection_obeys_its_bound_and_changes_nothing_within_it(g, k, bound):
    z = np.asarray(jax.jit(losses.trust_region_step)(g, k, bound)[0])
    assert k @ z <= bound + 1e-4
    if k @ g < bound - 1e-4:
        assert (z == g).all()


@pytest.mark.parametrize("truncation", [0.5, 1.0, 100.0])
def test_bias_correction_makes_the_truncated_gradient_exact_when_the_critic_is(truncation):
    logits, q = np.array([1.0, 0.0, -1.0]), np.array([2.0, -1.0, 0.5])
    behaviour = np.array([0.05, 0.15, 0.8])

    def expected_objective(logits):
        per_action = losses.truncated_policy_objective(
            jnp.tile(jax.nn.log_softmax(logits), (3, 1)),
            q=q,
            behaviour=behaviour,
            action=jnp.arange(3),
            q_retrace=q,
            truncation=truncation,
        )
        return behaviour @ per_action

    pi = np.exp(logits) / np.exp(logits).sum()
    gradient = jax.jit(jax.grad(expected_objective))(logits)
    np.testing.assert_allclose(gradient, pi * (q - pi @ q), atol=1e-6)


def test_epsilon_is_shared_among_legal_actions_only():
    chances = jax.jit(epsilon_greedy)(np.array([9.0, 1.0, 2.0]), LEGAL, 0.3)
    assert chances.tolist() == pytest.approx([0, 0.15, 0.85])


def test_epsilon_falls_in_a_line_and_then_stays():
    values = annealed(0.3, 0.1, 100, np.array([0, 50, 100, 900]))
    assert values.tolist() == pytest.approx([0.3, 0.2, 0.1, 0.1])


def test_duelling_head_centres_the_advantages():
    assert duelling(np.array([10.0]), np.array([1.0, 2.0, 6.0])).tolist() == [8, 9, 13]
