"""What every registered agent must do. A new agent is tested here as soon as it is registered."""

import functools

import jax
import numpy as np
import pytest

from dialrl.agents.registry import AGENTS
from dialrl.backend.draws import seed_key
from dialrl.training import loop
from dialrl.training.policies import Exploring, Learned
from dialrl.training.rollout import play
from tests.agents import probes
from tests.agents.examples import defaults, flat, make

DIALOGUES = 2000

# Each agent takes those of these keys that it has, then its own row of SMALL.
SHARED = {
    "hidden": [16],
    "learning_rate": 0.01,
    "discount": 0.99,
    "replay": 200,
    "minibatch": 16,
    "warm_up": 32,
    "epsilon_start": 0.5,
    "epsilon_end": 0.1,
    "epsilon_dialogues": DIALOGUES,
}
SMALL = {
    "ddqn": {"duelling": True, "prioritised": True},
    "drqn": {"units": 16, "updates": 5, "rule_dialogues": 0},
    "hybrid": {"units": 16, "updates": 5, "rule_dialogues": 0},
}

# Acting at random throughout. Clipped ratios are biased by design, so their bounds are lifted.
OFF_POLICY = {"epsilon_start": 1.0, "epsilon_end": 1.0, "ratio_min": 0.0, "ratio_max": 1e6}

every_agent = pytest.mark.parametrize("name", AGENTS)


def small(name, **changes):
    known = {key: value for key, value in (SHARED | changes).items() if key in defaults(name)}
    own = {key: value for key, value in SMALL.get(name, {}).items() if key not in changes}
    return make(name, probes.SPEC, **known | own)


def train(agent, probe, seed=0, dialogues=DIALOGUES):
    progress, statistics = loop.advance(agent, probe, loop.start(agent, probe, seed), dialogues)
    assert np.isfinite(list(statistics.values())).all()
    return progress.learner


@functools.cache
def keys():
    return np.stack([seed_key(seed) for seed in range(50)])


def mean_reward(agent, learner, probe):
    _, outcome = play(probe, Learned(agent, agent.weights(learner)), keys())
    return np.mean(outcome.reward)


@every_agent
@pytest.mark.parametrize(
    ("probe", "best"),
    [(probes.bandit, 20), (probes.delayed_reward, 18), (probes.masked_best_action, 15)],
)
def test_it_finds_the_best_legal_policy(name, probe, best):
    agent = small(name)
    assert mean_reward(agent, train(agent, probe()), probe()) == pytest.approx(best, abs=0.5)


@pytest.mark.parametrize("name", [name for name in AGENTS if "replay" in defaults(name)])
def test_it_finds_the_best_policy_from_random_play(name):
    agent, probe = small(name, **OFF_POLICY), probes.off_policy()
    assert mean_reward(agent, train(agent, probe), probe) == 20


@every_agent
def test_it_explores_but_never_takes_a_masked_action(name):
    agent, probe = small(name, **OFF_POLICY), probes.masked_best_action()
    learner = loop.start(agent, probe, 0).learner
    dialogues = jax.device_get(play(probe, Exploring(agent, learner, np.int32(0)), keys())[0])
    assert set(dialogues.action[dialogues.mask]) == {1, 2}


@every_agent
def test_a_seed_fixes_what_it_learns(name):
    agent, probe = small(name), probes.delayed_reward()
    first, again, other = (
        flat(agent.weights(train(agent, probe, seed, 200))) for seed in (1, 1, 2)
    )
    assert (first == again).all()
    assert (first != other).any()


@every_agent
def test_its_weights_carry_its_policy_into_a_new_learner(name):
    agent, probe = small(name), probes.bandit()
    weights = agent.weights(train(agent, probe))
    learner = jax.jit(agent.with_weights)(loop.start(agent, probe, 1).learner, weights)
    assert mean_reward(agent, learner, probe) == pytest.approx(20, abs=0.5)
