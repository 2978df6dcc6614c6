"""Settings that cannot work, or that would do nothing, are refused by name."""

import re

import jax
import pytest

from dialrl.agents.parts import sizes
from dialrl.backend.draws import seed_key
from dialrl.config.compose import compose
from dialrl.core import Observation, View
from dialrl.errors import UserError
from tests.agents.examples import SPEC, defaults, dialogues, make, whole


def composed(words):
    return compose("train", dict(word.split("=") for word in words.split()))


@pytest.mark.parametrize(
    "words",
    [
        "algo=tracer algo.ridge=0.1",
        "algo=a2c algo.replay=100",
        "algo=a2c_er algo.trust_bound=0.1",
        "algo=gpsarsa algo.learning_rate=0.1",
        "algo=dqn algo.entropy_weight=0.1",
        "algo=tracer algo.minibatch=2000",
        "algo=tracer algo.ratio_min=1.5",
        "algo=acer algo.hidden=[]",
        "algo=ddqn algo.replay=10",
        "algo=enacer algo.minibatch=1",
        "algo=enacer algo.replay=5000 algo.minibatch=5000",
        "algo=gpsarsa algo.sigma=0",
    ],
)
def test_a_foreign_key_or_an_impossible_value_is_refused(dialrl, tmp_path, words):
    finished = dialrl("train", *words.split(), f"out={tmp_path / 'run'}")

    assert finished.status != 0
    assert words.split()[-1].partition("=")[0] in finished.err
    assert len(finished.err.splitlines()) <= 2
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("idle", "switch"),
    [
        ("algo=dqn algo.priority_exponent=0.5", "algo.prioritised=true"),
        ("algo=dqn algo.flush_success=0.5", "algo.flush=true"),
        ("algo=a2c algo.epsilon_dialogues=10", "algo.epsilon_start=0.1"),
        ("algo=tracer algo.rule_weight=1", "algo.rule_dialogues=10"),
        ("sim=tcbot demos=simulated algo.rule_weight=1", "demos.use=pretrain"),
        ("algo=tracer algo.clip=none algo.ratio_max=2", "algo.clip=step"),
        ("algo=acer algo.trust_region=false algo.trust_bound=2", "algo.trust_region=true"),
        ("algo=enacer algo.step_rule=adam algo.step_halving=5", "algo.step_rule=divergence"),
        ("algo=hybrid algo.count_scale=0.5", "sim=tcbot"),
        ("algo=drqn algo.stored_states=true", "algo.burn_in=2"),
    ],
)
def test_a_key_is_refused_until_the_others_let_it_act(idle, switch):
    with pytest.raises(UserError, match=idle.split()[-1].partition("=")[0]):
        composed(idle)
    composed(f"{idle} {switch}")


def test_enacer_is_refused_where_it_does_not_learn():
    with pytest.raises(UserError, match="algo=enacer cannot learn"):
        composed("algo=enacer sim=tcbot")


@pytest.mark.parametrize("sim", ["pydial", "env3"])
def test_ddqn_is_dqn_with_double_targets_on_pydial(sim):
    assert defaults("ddqn", sim) == defaults("dqn", sim) | {"name": "ddqn", "double": True}


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("tracer", "hidden", [4096] * 16),
        ("dqn", "hidden", [4096] * 16),
        ("acer", "replay", 100_000),
        ("dqn", "replay", 2_000_000),
        ("drqn", "replay", 2_000_000),
    ],
)
def test_the_key_that_would_fill_the_memory_is_named(monkeypatch, name, key, value):
    monkeypatch.setattr(sizes, "machine_memory", lambda: 8e9)
    wide = SPEC._replace(views=(View("belief", (2000,)), View("turn", (2000,))))
    make(name, wide)
    with pytest.raises(UserError, match=f"algo.{key} is too large: .* this machine has 8 GB"):
        make(name, wide, **{key: value})


@pytest.mark.parametrize(("name", "view"), [("enacer", "belief"), ("gpsarsa", "sorted_belief")])
def test_ill_conditioned_products_ask_a_gpu_for_full_precision(name, view):
    agent, fresh = make(name), whole(dialogues([3, 2], view=view)).store

    def learn_and_act(key):
        learner, _ = agent.learn(agent.init(key), fresh, 0, key)
        if name == "gpsarsa":
            seen = Observation({view: fresh.views[view][0, 0]}, fresh.legal[0, 0])
            agent.act(learner, None, seen, key)

    traced = str(jax.make_jaxpr(learn_and_act)(seed_key(0)))
    precisions = re.findall(r"dot_general\[(.*?)\] ", traced, re.DOTALL)
    assert precisions
    assert all("HIGHEST" in found for found in precisions)
