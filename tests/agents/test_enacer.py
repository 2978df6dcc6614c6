"""The dual solution against a dense least-squares solve on explicit gradients."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from dialrl.backend.draws import seed_key
from tests.agents.examples import dialogues, flat, make, whole

LENGTHS = [20, 1, 17, 19, 20, 3, 18, 20, 20, 9, 12, 20, 20, 20, 20, 20, 15]  # three chunks
STORE = dialogues(LENGTHS)
SETTINGS = {
    "hidden": [12, 8],
    "head_scale": 1.0,
    "ridge": 1e-4,
    "row_entropy": 0.0,
    "entropy_weight": 0.0,
    "importance_weights": False,
    "target": "return",
}

gradient_of = jax.jit(lambda agent, model, batch: agent.gradient(model, batch)[0])


@pytest.fixture(scope="module")
def agent():
    return make("enacer", **SETTINGS, step_rule="adam")


@pytest.fixture(scope="module")
def model(agent):
    return jax.jit(agent.init)(seed_key(0)).model


@pytest.fixture(scope="module")
def psi(agent, model):
    def log_pi(weights, belief, legal, action):
        logits = jnp.where(legal, agent.logits(weights, {"belief": belief}), -1e9)
        return jax.nn.log_softmax(logits)[action]

    turns = [part[STORE.mask] for part in (STORE.views["belief"], STORE.legal, STORE.action)]
    gradients = jax.jit(jax.vmap(jax.grad(log_pi), (None, 0, 0, 0)))(model.weights, *turns)
    leaves = [np.reshape(leaf, (sum(LENGTHS), -1)) for leaf in jax.tree.leaves(gradients)]
    return np.concatenate(leaves, 1, dtype=float)


@pytest.fixture(scope="module")
def dense_solution(psi):
    """Ridge regression as plain least squares, with a free constant in the last column."""
    rows = np.add.reduceat(psi, np.cumsum([0, *LENGTHS[:-1]]))
    returns = STORE.reward / 20 @ 0.99 ** np.arange(20)
    unknowns = rows.shape[1]
    penalty = np.sqrt(1e-4 * (rows**2).sum(1).mean()) * np.eye(unknowns, unknowns + 1)
    system = np.vstack([np.column_stack([rows, np.ones(len(rows))]), penalty])
    return np.linalg.lstsq(system, np.append(returns, np.zeros(unknowns)))[0][:-1]


def test_dual_solution_equals_dense_least_squares(agent, model, dense_solution):
    found = -flat(gradient_of(agent, model, whole(dialogues(LENGTHS, padding=np.nan))))
    np.testing.assert_allclose(found, dense_solution, atol=1e-3 * abs(dense_solution).max())


def test_a_batch_of_one_dialogue_repeated_asks_for_no_step(agent, model):
    batch = whole(STORE)
    found = flat(gradient_of(agent, model, batch._replace(picks=0 * batch.picks)))
    assert abs(found).max() < 1e-6


def test_steps_halve_in_length_after_so_many_updates(agent, model):
    agent = agent.replace(step_rule="divergence", step_halving=2.0)
    step, model = jax.jit(agent.step), agent.new_model(model.weights)
    ones, lengths = jax.tree.map(np.ones_like, model.weights), []
    for _ in range(3):
        before, model = model, step(model, ones)
        lengths.append((flat(before.weights) - flat(model.weights)).mean())
    assert lengths == pytest.approx([1, 2 / 3, 1 / 2])


def test_fixed_size_step_has_that_divergence_to_second_order(agent, model, psi, dense_solution):
    agent = agent.replace(step_rule="divergence", learning_rate=0.003)
    step = -flat(gradient_of(agent, model, whole(STORE)))

    assert 0.5 * np.mean((psi @ step) ** 2) == pytest.approx(0.003, rel=1e-3)
    assert np.corrcoef(step, dense_solution)[0, 1] > 0.9999
