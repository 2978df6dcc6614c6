"""What every registered agent must do. A new agent is tested here as soon as it is registered."""

import sys
from functools import partial

import jax
import optax
import pytest

from dialrl import registry, testing
from dialrl.agents.losses import chosen
from dialrl.agents.registry import AGENTS
from dialrl.agents.returns import discounted_sum
from dialrl.agents.softmax_agent import SoftmaxAgent
from dialrl.config.compose import compose
from dialrl.core import ActionSpace
from dialrl.errors import UserError
from dialrl.training.probes import END
from tests.agents.examples import defaults, make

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


def small(name, spec=testing.SPEC, **changes):
    known = {key: value for key, value in (SHARED | changes).items() if key in defaults(name)}
    own = {key: value for key, value in SMALL.get(name, {}).items() if key not in changes}
    return make(name, spec, **known | own)


@pytest.mark.parametrize("name", AGENTS)
def test_it_keeps_the_contract_and_finds_the_best_policies(name):
    testing.check_agent(partial(small, name), dialogues=DIALOGUES, action_space=ActionSpace.ONE)


@pytest.mark.parametrize(
    ("name", "share_weights"),
    [
        ("tracer", True),
        *(
            pytest.param(*case, marks=pytest.mark.slow)
            for case in (("ppo", True), ("enacer", True), ("a2c", False), ("a2c_er", False))
        ),
    ],
)
def test_it_keeps_the_contract_on_sets_of_actions(name, share_weights):
    # As in its preset, a2c takes no random actions, for which it has no correction.
    own = {"epsilon_start": 0.0, "epsilon_end": 0.0} if name == "a2c" else {}
    build = partial(small, name, share_weights=share_weights, act_cost=0.5, **own)
    testing.check_agent(build, dialogues=DIALOGUES, action_space=ActionSpace.SET)


@pytest.mark.parametrize("name", [name for name in AGENTS if "replay" in defaults(name)])
def test_it_finds_the_best_policy_from_random_play(name):
    """The best path pays 20, but under a random policy it is worth less than the safe 5."""
    moves = {(0, 0): (END, 5), (0, 2): (1, 0), (1, 0): (END, -5), (1, 1): (END, 20)}
    probe = testing.Probe.of(moves | {(1, 2): (END, -5)}, best=[2, 1, 0, 0])
    agent = small(name, **OFF_POLICY)
    assert testing.mean_reward(agent, testing.train(agent, probe, DIALOGUES), probe) == 20


def test_a_simulator_that_it_cannot_act_in_or_see_is_refused():
    for name in AGENTS.keys() - {"a2c", "a2c_er", "tracer", "enacer", "ppo"}:
        with pytest.raises(UserError, match="chooses one action, and the simulator needs a set"):
            small(name, testing.SPEC._replace(action_space=ActionSpace.SET))
    with pytest.raises(
        UserError, match="reads the view belief, and the simulator offers only turn"
    ):
        small("dqn", testing.SPEC.only(("turn",)))


class Reinforce(SoftmaxAgent, kw_only=True):
    """The example in the first release's manual."""

    baseline: float

    def heads(self):
        return {"policy": self.spec.actions}

    def gradient(self, model, batch):
        def loss(weights, turns):
            log_pi = self.log_policy(self.logits(weights, turns.views), turns.legal)
            returns = discounted_sum(self.scaled(turns.reward), turns.timeline, self.discount)
            return -turns.timeline.total((returns - self.baseline) * chosen(log_pi, turns.action))

        def add_chunk(total, turns):
            return optax.tree.add(total, jax.grad(loss)(model.weights, turns))

        return batch.fold(add_chunk, optax.tree.zeros_like(model.weights)), {}


def test_an_entry_in_agents_makes_an_agent_that_learns_and_takes_demonstrations(
    tmp_path, monkeypatch
):
    (tmp_path / "algo").mkdir()
    (tmp_path / "algo" / "reinforce.yaml").write_text(
        "defaults: [shared/neural@_here_, shared/softmax@_here_, _self_]\n"
        "name: reinforce\nepsilon_start: 0.0\nbaseline: 0.5\nlimits:\n  baseline: float [-1, 1]\n"
    )
    monkeypatch.setitem(sys.modules, "dialrl.agents.reinforce", sys.modules[__name__])
    monkeypatch.setitem(AGENTS, "reinforce", "reinforce:Reinforce")

    config = compose("train", {"algo": "reinforce", "demos": "simulated"}, str(tmp_path))
    agent, (probe, best) = (
        registry.build_agent(config["algo"], testing.SPEC),
        testing.probes()["bandit"],
    )

    assert config["demos"]["use"] == "both"
    assert testing.mean_reward(agent, testing.train(agent, probe, DIALOGUES), probe) == best


def test_an_agent_with_its_own_update_is_not_given_a_loss_that_it_might_ignore():
    class Own(Reinforce):
        def learn(self, learner, fresh, dialogues_seen, key):
            return learner, {}

    assert Own.demonstration_refusal("pretrain") is None
    assert "extra_loss" in Own.demonstration_refusal("replay")
