"""The training loop, on TC-Bot's simulator because it compiles soonest."""

import jax
import numpy as np
import pytest

from dialrl.registry import build_agent, build_simulator, load_domain
from dialrl.training import loop
from dialrl.training.evaluate import evaluate
from dialrl.training.policies import Learned
from tests.runs import small


def trained(pauses=(40,), seed=0, **changes):
    """The weights and scores after training, with a test at each pause."""
    config = small.config("unused", changes)
    domain = load_domain(config["sim"], config["domain"])
    simulator = build_simulator(config["sim"], domain, config["noise"])
    agent = build_agent(config["algo"], simulator.spec)
    state = loop.start(agent, simulator, seed)
    for dialogues in pauses:
        state, _ = loop.advance(agent, simulator, state, dialogues)
        weights = jax.device_get(agent.weights(state.learner))
        outcome = evaluate(simulator, Learned(agent, weights), 20, seed)
    return np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves((weights, outcome))])


def test_a_seed_decides_what_is_learned():
    np.testing.assert_array_equal(trained(), trained())
    assert not np.array_equal(trained(), trained(seed=1))


def test_how_often_one_tests_does_not_change_what_is_learned():
    np.testing.assert_array_equal(trained(pauses=(3, 10, 11, 25, 40)), trained())


@pytest.mark.parametrize("change", [{"noise": 0.3}, {"seed": 7}, {"algo.learning_rate": 0.02}])
def test_a_new_rate_or_seed_compiles_nothing(change, compilations):
    before = trained()
    compilations.clear()
    assert not np.array_equal(trained(**change), before)
    assert compilations == []


def test_a_new_shape_is_seen_to_compile(compilations):
    jax.jit(lambda x: x + 1)(np.zeros(3))
    assert len(compilations) == 1
