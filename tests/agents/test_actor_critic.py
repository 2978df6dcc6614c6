"""The packed updates against the equations written out turn by turn."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import struct

from dialrl.agents.parts.networks import dense, features
from dialrl.backend.draws import fold, seed_key
from tests.agents.examples import dialogues, flat, make, whole

LENGTHS = [20, 1, 17, 19, 20, 3, 18, 20, 20, 9, 12]  # more than one chunk
SMALL = {"hidden": [5, 3], "head_scale": 1.0}

gradient_of = jax.jit(lambda agent, model, batch: agent.gradient(model, batch))


@pytest.fixture(scope="module")
def tracer():
    papers = {"ratio_min": 0.8, "ratio_max": 1.0, "gae_lambda": 0.0}
    return make("tracer", **SMALL, **papers, entropy_weight=0.1, critic_weight=0.25)


@pytest.fixture(scope="module")
def model(tracer):
    new = jax.jit(lambda key: tracer.init(key).model)
    return new(seed_key(0))._replace(average=new(seed_key(1)).weights)


@pytest.fixture(scope="module")
def written_out(tracer, model):
    """g, k and the gradient of the other losses, from each turn's own Jacobians."""
    store = dialogues(LENGTHS)

    def outputs(weights, belief, legal):
        logits = jnp.where(legal, tracer.logits(weights, {"belief": belief}), -1e9)
        value = dense(weights["critic"], features(weights, belief))
        both = jnp.append(jax.nn.log_softmax(logits), value)
        return both, both

    every_turn = jax.jit(jax.vmap(jax.jacrev(outputs, has_aux=True), (None, 0, 0)))
    observation = store.views["belief"][store.mask], store.legal[store.mask]
    jacobians, values = jax.device_get(every_turn(model.weights, *observation))
    average = np.exp(every_turn(model.average, *observation)[1][:, :-1])
    jacobians = np.concatenate(
        [leaf.reshape(*values.shape, -1) for leaf in jax.tree.leaves(jacobians)], -1
    ).astype(float)
    log_pi, value = values[:, :-1].astype(float), values[:, -1]
    pi, turns = np.exp(log_pi), np.arange(len(value))
    action, reward = store.action[store.mask], store.reward[store.mask] / 20
    rho = (pi / np.maximum(store.extras[store.mask], 1e-9))[turns, action]

    def clip(ratios):
        return np.clip(np.prod(ratios), tracer.ratio_min, tracer.ratio_max)

    g = k = rest = 0
    for end, length in zip(np.cumsum(LENGTHS), LENGTHS, strict=True):
        for t in range(end - length, end):
            psi, value_gradient = jacobians[t, :-1], jacobians[t, -1]
            delta = reward[t] + 0.99 * (value[t + 1] if t + 1 < end else 0) - value[t]
            off_policy_return = sum(
                0.99 ** (i - t) * clip(rho[t + 1 : i + 1]) * reward[i] for i in range(t, end)
            )
            g += clip(rho[t]) * delta * psi[action[t]]
            k -= average[t] @ psi
            prefix = clip(rho[end - length : t + 1])
            rest -= 0.25 * 2 * prefix * (off_policy_return - value[t]) * value_gradient
            rest += 0.1 * (pi[t] * (log_pi[t] + 1)) @ psi
    return g / len(LENGTHS), k / sum(LENGTHS), rest / len(LENGTHS)


@pytest.mark.parametrize("slack", [0.05, -0.05], ids=["within the bound", "beyond it"])
def test_tracer_follows_equations_3_to_6(tracer, model, written_out, slack):
    g, k, rest = written_out
    agent = tracer.replace(trust_bound=float(k @ g + slack))
    gradient, statistics = gradient_of(agent, model, whole(dialogues(LENGTHS)))

    z = g - max(0, -slack / (k @ k)) * k
    np.testing.assert_allclose(flat(gradient), rest - z, atol=2e-4)
    assert statistics["trust_region_active"] == (slack < 0)


def test_padding_and_the_order_of_dialogues_change_nothing(tracer, model):
    plain = gradient_of(tracer, model, whole(dialogues(LENGTHS)))
    poisoned = whole(dialogues(LENGTHS, padding=np.nan))
    reversed_ = poisoned._replace(picks=poisoned.picks[::-1])

    assert (flat(gradient_of(tracer, model, poisoned)) == flat(plain)).all()
    np.testing.assert_allclose(flat(gradient_of(tracer, model, reversed_)), flat(plain), atol=1e-5)


def test_the_average_policy_takes_a_small_share_of_the_new_weights(tracer, model):
    stepped = jax.jit(tracer.step)(model, model.weights)
    expected = 0.98 * flat(model.average) + 0.02 * flat(stepped.weights)
    np.testing.assert_allclose(flat(stepped.average), expected, atol=1e-6)


@pytest.mark.parametrize(("floor", "pushes"), [(0.8, True), (0.0, False)])
def test_only_a_floor_on_the_ratio_keeps_lowering_an_action_already_given_up(
    tracer, model, floor, pushes
):
    store = dialogues(LENGTHS)
    store = store._replace(
        action=0 * store.action,
        legal=np.ones_like(store.legal),
        extras=np.full_like(store.extras, 0.25),
        reward=-20.0 * store.mask,
    )
    policy = model.weights["policy"] | {"bias": jnp.array([-30.0, 0, 0, 0])}
    model = model._replace(weights=model.weights | {"policy": policy})
    gradient, _ = gradient_of(tracer.replace(ratio_min=floor, trust_bound=1e9), model, whole(store))
    push = gradient["policy"]["bias"][0]
    assert push > 1 if pushes else abs(push) < 1e-6


class Push(struct.PyTreeNode):
    def gradient(self, agent, weights, key):
        return jax.tree.map(lambda leaf: jnp.full_like(leaf, 1e6), weights), {"push": jnp.ones(())}


def test_updates_wait_for_the_warm_up_and_then_take_in_an_extra_loss():
    agent = make("a2c_er", **SMALL, replay=4, minibatch=2, warm_up=4, extra_loss=Push())
    learn = jax.jit(lambda learner: agent.learn(learner, dialogues([2, 3]), 0, seed_key(1)))
    new = jax.jit(agent.init)(seed_key(0))
    waiting, idle = learn(new)
    updated, busy = learn(waiting)

    assert (flat(waiting.model) == flat(new.model)).all()
    assert (idle["push"], busy["push"]) == (0, 1)
    moved = flat(agent.weights(updated)) - flat(agent.weights(new))
    np.testing.assert_allclose(moved, -agent.learning_rate, rtol=1e-3)


def test_a_rule_start_imitates_softly_and_every_update_holds_the_policy_to_it():
    agent = make("a2c", sim="tcbot", hidden=[16], rule_smoothing=0.2, learning_rate=0.01)
    shown = whole(dialogues(LENGTHS)).store._replace(extras=None)
    shown = shown._replace(action=0 * shown.action, legal=np.ones_like(shown.legal))
    paid_for_another = shown._replace(action=shown.action + 1, reward=1.0 * shown.mask)

    @jax.jit
    def chances(agent):
        def update(learner, number):
            logits = agent.logits(agent.weights(learner), shown.views)[0]
            chance = jax.nn.softmax(logits)[:, 0].mean()
            return agent.learn(learner, paid_for_another, number, fold(key, number))[0], chance

        key = seed_key(0)
        return jax.lax.scan(update, agent.warm_start(agent.init(key), shown, key), np.arange(50))[1]

    held, free = (chances(agent.replace(rule_weight=w, critic_weight=0.0)) for w in (500.0, 0.0))
    assert held[0] == pytest.approx(0.8 + 0.2 / 4, abs=0.05)
    assert free[-1] < 0.1 < 0.7 < held[-1]
