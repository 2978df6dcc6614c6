"""What no built-in simulator shows on a CPU: sets of actions, mistakes, and a GPU's code path."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from dialrl import registry
from dialrl.backend import native
from dialrl.backend.draws import Draws
from dialrl.backend.runtime import configure_jax
from dialrl.config.compose import compose
from dialrl.core import (
    ActionSpace,
    Agent,
    NoDomain,
    Observation,
    Outcome,
    Simulator,
    Spec,
    System,
    TimeStep,
    View,
)
from dialrl.errors import UserError
from dialrl.training import loop
from dialrl.training.evaluate import evaluate, transcribe_tests
from dialrl.training.outside import play_function
from dialrl.training.policies import Handcrafted, Learned, Random
from tests.runs import small

SPEC = Spec(("a", "b", "c"), (View("belief", (3,)),), 1, 1.0, action_space=ActionSpace.SET)


class Said(NamedTuple):
    action: jax.Array


class State(NamedTuple):
    tracker: jax.Array  # the things that were asked for
    met: jax.Array
    done: jax.Array


class Counter(System):
    def observe(self, tracker, views):
        legal = jnp.array([True, True, False])
        return Observation(dict.fromkeys(views, tracker.astype(jnp.float32)), legal)

    def resolve(self, tracker, action, key):
        return Said(action)


class Shop(Simulator):
    """The user asks for some of a and b, and must be handed just those."""

    ends: bool = True

    def reset(self, key):
        return State(Draws(key).chance(np.array([0.5, 0.5, 0])), jnp.bool(False), jnp.bool(False))

    def play(self, state, act, key):
        met = jnp.where(state.done, state.met, (act.action == state.tracker).all())
        done = jnp.asarray(self.ends)
        return State(state.tracker, met, done), TimeStep(1.0 * (met & ~state.done), done)

    def outcome(self, state):
        return Outcome(state.met, 1.0 * state.met, jnp.int32(1), jnp.where(state.met, -1, 0))


class Copier(Agent):
    """Counts how often a success came with each action agreeing with the belief."""

    def init(self, key):
        return {"votes": jnp.zeros(3)}

    def weights(self, learner):
        return learner

    def act(self, weights, memory, observation, key):
        return (observation.views["belief"] > 0) & (weights["votes"] > 0), None

    def explore(self, learner, memory, observation, dialogues_seen, key):
        return Draws(key).chance(0.5 * observation.legal), None, None

    def learn(self, learner, fresh, dialogues_seen, key):
        agreement = jnp.where(fresh.action == (fresh.views["belief"] > 0), 1, -1)
        return {"votes": learner["votes"] + (agreement * fresh.reward[..., None]).sum((0, 1))}, {}


SHOP, COPIER = Shop(NoDomain(), Counter(SPEC)), Copier(SPEC, update_every=10)


def test_an_agent_learns_sets_of_actions():
    state, statistics = loop.advance(COPIER, SHOP, loop.start(COPIER, SHOP, 0), 400)
    assert statistics["train_success"] == pytest.approx(0.25, abs=0.08)
    assert evaluate(SHOP, Learned(COPIER, state.learner), 1100, seed=0).success.all()


def test_random_sets_are_allowed_and_functions_can_give_sets():
    played = transcribe_tests(SHOP, Random(), 400, seed=0)
    assert played.dialogues.action.mean((0, 1)) == pytest.approx([0.5, 0.5, 0], abs=0.1)
    assert (played.dialogues.action.sum(-1) == 1).all()
    np.testing.assert_array_equal(played.outcome.success, evaluate(SHOP, Random(), 400, 0).success)

    def eager(seen):
        return [*np.compress(seen.views["belief"], seen.actions), "c"]

    outcome, replies, _ = play_function(SHOP, eager, 30, seed=0)
    assert outcome.success.all()
    assert replies == {"forbidden": 30, "unreadable": 0, "turns": 30}


@pytest.mark.parametrize("policy", [Random(), Learned(COPIER, {"votes": np.ones(3, np.float32)})])
def test_a_dialogue_that_never_ends_is_refused(policy):
    with pytest.raises(UserError, match=r"Shop was not done after spec\.max_steps=1"):
        evaluate(SHOP.replace(ends=False), policy, 5, seed=0)


def test_a_learner_that_changes_its_type_is_refused():
    class Forgetful(Copier):
        def learn(self, learner, fresh, dialogues_seen, key):
            return {"votes": jnp.zeros(2)}, {}

    with pytest.raises(UserError, match=r"votes.*float32\[3\].*float32\[2\]"):
        loop.start(Forgetful(SPEC, update_every=10), SHOP, 0)


def test_an_agent_that_ignores_the_mask_is_refused():
    class Greedy(Copier):
        def act(self, weights, memory, observation, key):
            return jnp.ones(3, bool), None

    agent = Greedy(SPEC, update_every=10)
    state, _ = loop.advance(agent, SHOP, loop.start(agent, SHOP, 0), 10)
    with pytest.raises(UserError, match=r"Greedy\.act chose an action"):
        evaluate(SHOP, Learned(agent, agent.weights(state.learner)), 5, seed=0)

    class Reckless(Copier):
        def explore(self, learner, memory, observation, dialogues_seen, key):
            return jnp.ones(3, bool), None, None

    agent = Reckless(SPEC, update_every=10)
    with pytest.raises(UserError, match=r"Reckless\.explore chose an action"):
        loop.advance(agent, SHOP, loop.start(agent, SHOP, 0), 10)


def parts(config):
    domain = registry.load_domain(config["sim"], config["domain"])
    simulator = registry.build_simulator(config["sim"], domain, 0.15)
    return registry.build_agent(config["algo"], simulator.spec), simulator


def scores(agent, simulator):
    state, statistics = loop.advance(
        agent, simulator, loop.start(agent, simulator, 0), 2 * agent.update_every
    )
    outcome = evaluate(simulator, Learned(agent, agent.weights(state.learner)), 40, seed=0)
    return statistics["train_reward"], outcome.reward.tolist()


def test_64_bit_jax_trains_the_same_policy():
    usual = scores(*parts(small.config("unused")))
    with jax.enable_x64(True):
        assert scores(*parts(small.config("unused"))) == usual


@pytest.fixture
def as_on_a_gpu(monkeypatch):
    def switch():
        monkeypatch.setattr(native, "is_cpu", lambda: False)
        quickest = native.compiler_options(0)
        monkeypatch.setattr(native, "compiler_options", lambda effort: quickest)
        configure_jax()

    yield switch
    monkeypatch.undo()
    configure_jax()


@pytest.mark.slow
def test_a_gpus_code_path_plays_the_same_pydial_dialogues(as_on_a_gpu):
    _, simulator = parts(compose("train", {}))
    usual = evaluate(simulator, Handcrafted(), 200, seed=0)
    as_on_a_gpu()
    np.testing.assert_array_equal(evaluate(simulator, Handcrafted(), 200, seed=0)[:4], usual[:4])


@pytest.mark.slow
def test_a_gpus_code_path_trains_on_the_same_tcbot_dialogues(as_on_a_gpu):
    agent, simulator = parts(small.config("unused"))
    usual = scores(agent, simulator)
    as_on_a_gpu()
    assert scores(agent, simulator) == usual
