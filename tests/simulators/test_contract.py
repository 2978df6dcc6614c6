"""What the training loop and every agent rely on, in every built-in simulator."""

import jax
import numpy as np
import pytest

from dialrl import registry, testing
from dialrl.config.compose import compose
from dialrl.errors import UserError
from dialrl.training.evaluate import evaluate
from dialrl.training.policies import Random

# MultiWOZ comes with no domain, so it has these tests in its own folder.
every_simulator = pytest.mark.parametrize("name", sorted(set(registry.SIMULATORS) - {"multiwoz"}))


def built(name):
    config = compose("train", {"sim": name})
    domain = registry.load_domain(config["sim"], config["domain"])
    return registry.build_simulator(config["sim"], domain, noise=0.2)


@every_simulator
def test_it_keeps_the_contract(name):
    testing.check_simulator(name, noise=0.2)


@every_simulator
def test_the_evaluator_scores_the_same_dialogues_however_many_it_plays(name):
    few, many = (evaluate(built(name), Random(), count, seed=0) for count in (300, 5000))
    jax.tree.map(lambda a, b: np.testing.assert_array_equal(a, b[:300]), few, many)
    assert len(many.reward) == 5000
    assert many.turns.min() > 0


def test_a_domain_of_another_simulator_is_refused_with_its_name():
    with pytest.raises(UserError, match=r"movies is a domain of another simulator\. Use sim=tcbot"):
        registry.load_domain(compose("train", {})["sim"], "movies")
