"""PPO's targets and loss against the equations written out turn by turn."""

from types import SimpleNamespace

import jax
import numpy as np
import pytest

from dialrl.agents import losses
from dialrl.agents.ppo import Targets
from dialrl.backend.draws import seed_key
from dialrl.config.compose import compose
from dialrl.core import ActionSpace, Observation
from dialrl.errors import UserError
from dialrl.runs import policies
from dialrl.runs.checkpoints import Checkpoint
from tests.agents.examples import SPEC, STEPS, dialogues, flat, make, whole

LENGTHS = [20, 1, 17, 19, 20, 3, 18, 20, 20, 9, 12]  # more than one chunk
SMALL = {"hidden": [5], "head_scale": 1.0}


def test_nothing_is_gained_beyond_the_clip_but_all_can_be_lost():
    ratio, advantage = np.array([1.5, 1.5, 0.5, 0.5]), np.array([2.0, -2.0, 2.0, -2.0])
    gain = jax.jit(losses.clipped_objective)(ratio, advantage, 0.2)
    assert gain.tolist() == pytest.approx([2.4, -3.0, 1.0, -1.6])


def test_targets_are_generalised_advantages_and_with_lambda_1_plain_returns():
    agent = make("ppo", **SMALL, gae_lambda=0.7, critic_lambda=1.0, discount=0.9)
    fresh = dialogues(LENGTHS)

    @jax.jit
    def compute(store):
        weights = agent.weights(agent.init(seed_key(0)))
        return agent.targets(weights, store), agent.outputs(weights, fresh.views)["critic"][..., 0]

    targets, values = jax.device_get(compute(whole(dialogues(LENGTHS, padding=np.nan)).store))
    for number, length in enumerate(LENGTHS):
        advantage = total = following = 0
        for step in reversed(range(length)):
            reward, value = fresh.reward[number, step] / 20, values[number, step]
            advantage = reward + 0.9 * following - value + 0.9 * 0.7 * advantage
            total, following = reward + 0.9 * total, value
            log_mu = np.log(fresh.extras[number, step, fresh.action[number, step]])
            found = [each[number * STEPS + step] for each in targets]
            assert found == pytest.approx([log_mu, advantage, total], abs=1e-4)


def test_an_actions_cost_lowers_each_legal_logit_by_the_slope_of_its_chance():
    spec = SPEC._replace(action_space=ActionSpace.SET)
    agent = make("ppo", spec, hidden=[5], head_scale=0.0, act_cost=5.0, entropy_weight=0.0)
    seen = Observation({"belief": np.ones((1, 6))}, np.array([[True, True, False, True]]))

    @jax.jit
    def slopes():
        weights, nothing = agent.weights(agent.init(seed_key(0))), Targets(*np.zeros((3, 1)))
        return jax.grad(agent.loss, has_aux=True)(weights, seen, ~seen.legal, nothing)[0]

    # Each of four actions starts with a chance of 1 / (1 + sqrt(4)), and a success pays 20.
    expected = 5 / 20 * (1 / 3) * (2 / 3) * seen.legal[0]
    np.testing.assert_allclose(slopes()["policy"]["bias"], expected, rtol=1e-5)


def test_an_update_reads_no_padding_and_a_separate_critic_has_its_own_rate():
    own = {"critic_hidden": [4], "optimiser": "rmsprop", "normalise_advantages": True}
    agent = make("ppo", **SMALL, **own, minibatch_turns=32, epochs=2)

    @jax.jit
    def change(agent, fresh):
        before = agent.init(seed_key(0))
        after = agent.learn(before, fresh, len(LENGTHS), seed_key(1))[0]
        return jax.tree.map(lambda new, old: new - old, agent.weights(after), agent.weights(before))

    plain, poisoned = (whole(dialogues(LENGTHS, padding=x)).store for x in (0.0, np.nan))
    usual, frozen = change(agent, plain), change(agent.replace(critic_learning_rate=0.0), plain)

    assert (flat(change(agent, poisoned)) == flat(usual)).all()
    assert abs(flat(frozen["critic"])).max() < 1e-6 < 1e-3 < abs(flat(usual["critic"])).max()
    assert (flat(frozen["policy"]) == flat(usual["policy"])).all()


def test_the_rate_falls_and_the_cost_rises_with_the_dialogues_seen():
    rates = {"learning_rate": 0.3, "rate_halving": 50.0, "act_cost": 2.0, "act_cost_dialogues": 400}
    agent = make("ppo", SPEC._replace(action_space=ActionSpace.SET), **rates)
    now = jax.jit(agent.scheduled)(np.array([0, 100, 950]))
    assert now.learning_rate.tolist() == pytest.approx([0.3, 0.1, 0.015])
    assert now.act_cost.tolist() == pytest.approx([0, 0.5, 2])


def test_a_cost_for_actions_is_refused_where_every_turn_takes_one():
    with pytest.raises(UserError, match=r"act_cost=0\.5 would do nothing"):
        make("ppo", act_cost=0.5)


def test_convlabs_settings_replace_the_tuned_ones():
    config = compose("train", {"sim": "multiwoz", "algo": "ppo", "setting": "published"})
    algo = [config["algo"][key] for key in ("share_weights", "minibatch_turns", "act_cost")]
    assert (algo, config["train"]["dialogues"]) == ([False, 32, 0], 10000)


def test_a_checkpoints_own_keys_are_not_blamed_on_another_simulator():
    trained = compose("train", {"sim": "multiwoz", "algo": "ppo"})
    moved = trained | {"sim": compose("train", {})["sim"]}
    with pytest.raises(UserError, match="trained on sim=multiwoz, whose observations and actions"):
        policies.agent_for(Checkpoint(trained, {}, 0, 0, b""), moved, SimpleNamespace(spec=SPEC))
