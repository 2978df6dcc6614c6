"""The network that all domains share, against the same sums written out label by label."""

from types import SimpleNamespace

import jax
import numpy as np
import pytest

from dialrl import registry
from dialrl.agents.parts import shared_network
from dialrl.backend.draws import seed_key
from dialrl.core import Label, View
from dialrl.errors import UserError
from tests.agents.examples import SPEC, dialogues, flat, make, whole

ENTRIES = (
    Label("inn", "asked", "phone"),
    Label("cafe", "asked", "phone"),
    Label("inn", "filled", "phone"),
    Label("", "over"),
    Label("inn", "asked", "stars"),
    Label("cafe", "booked"),
)
ACTIONS = (
    Label("inn", "inform", "phone"),
    Label("cafe", "book"),
    Label("inn", "inform", "stars"),
    Label("cafe", "inform", "phone"),
)
LABELLED = SPEC._replace(views=(View("belief", (6,), labels=ENTRIES),), action_labels=ACTIONS)


def random_weights(agent):
    random = np.random.default_rng(0)
    shapes = jax.eval_shape(lambda: agent.weights(agent.init(seed_key(0))))
    return jax.tree.map(lambda x: np.float32(0.5 * random.normal(size=x.shape)), shapes)


def number(labels, label, fields):
    """Kinds, and kinds with slots, are numbered as they first appear."""
    return list(dict.fromkeys(each[fields] for each in labels)).index(label[fields])


def row(layer, labels, label):
    own = layer["kind_and_slot"][number(labels, label, slice(1, 3))]
    return layer["kind"][number(labels, label, 1)] + own


def test_each_domain_is_read_by_the_same_weights():
    agent = make("a2c", LABELLED, share_weights=True, hidden=[5, 3])
    weights, view = random_weights(agent), np.float32([1, 0.5, -1, 2, 1, 3])
    first, second, policy = (weights[name] for name in ("hidden0", "hidden1", "policy"))

    hidden = first["domain"].copy()
    for entry, value in zip(ENTRIES, view, strict=True):
        sees = np.array([[entry.domain in (domain, "")] for domain in ("inn", "cafe")])
        hidden += sees * value * row(first, ENTRIES, entry)
    hidden = hidden.clip(0)
    hidden = (hidden @ second["kernel"] + hidden.mean(0) @ second["context"] + second["bias"]).clip(
        0
    )
    logits = policy["bias"].copy()
    for n, action in enumerate(ACTIONS):
        logits[n] += hidden[int(action.domain == "cafe")] @ row(policy, ACTIONS, action)
        for entry, value in zip(ENTRIES, view, strict=True):
            if (entry.domain, entry.slot) == (action.domain, action.slot):
                link = policy["link"][number(ACTIONS, action, 1), number(ENTRIES, entry, 1)]
                logits[n] += value * 16 * link
    value = hidden.sum(0) @ weights["critic"]["kernel"] + weights["critic"]["bias"]

    found = jax.jit(agent.outputs)(weights, {"belief": view})
    np.testing.assert_allclose(found["policy"], logits, atol=1e-5)
    np.testing.assert_allclose(found["critic"], value, atol=1e-5)


def test_no_action_is_favoured_at_the_start():
    agent = make("a2c", LABELLED, share_weights=True, hidden=[5], head_scale=0.0)
    logits = jax.jit(lambda view: agent.logits(agent.weights(agent.init(seed_key(0))), view))
    assert not logits({"belief": np.eye(6, dtype=np.float32)}).any()


@pytest.mark.slow
def test_enacers_step_solves_the_least_squares_with_shared_weights_too():
    plain = {"importance_weights": False, "entropy_weight": 0.0, "learning_rate": 0.003}
    agent = make("enacer", LABELLED, share_weights=True, hidden=[5], ridge=0.01, **plain)
    weights, store = random_weights(agent), dialogues([20, 1, 17, 3, 9])

    def log_pi(weights, belief, legal, action):
        return agent.log_policy(agent.logits(weights, {"belief": belief}), legal)[action]

    turns = [part[store.mask] for part in (store.views["belief"], store.legal, store.action)]
    psi = jax.jit(jax.vmap(jax.grad(log_pi), (None, 0, 0, 0)))(weights, *turns)
    psi = np.hstack([np.reshape(leaf, (50, -1)) for leaf in jax.tree.leaves(psi)], dtype=float)
    rows, returns = np.add.reduceat(psi, [0, 20, 21, 38, 41]), store.reward @ 0.99 ** np.arange(20)
    ridge, rows = 0.01 * (rows**2).sum(1).mean(), rows - rows.mean(0)
    x = np.linalg.solve(rows.T @ rows + ridge * np.eye(rows.shape[1]), rows.T @ returns)
    x *= np.sqrt(2 * 0.003 / np.mean((psi @ x) ** 2))

    step = jax.jit(lambda batch: agent.gradient(agent.new_model(weights), batch)[0])(whole(store))
    np.testing.assert_allclose(-flat(step), x, atol=1e-3 * abs(x).max())


def test_a_simulator_without_labels_is_refused():
    with pytest.raises(UserError, match="does not label each action"):
        make("tracer", share_weights=True)
    with pytest.raises(UserError, match="does not label each action"):
        shared_network.check(LABELLED._replace(action_labels=ACTIONS[1:]), (5,))


@pytest.mark.parametrize("shares", [True, False])
def test_only_shared_weights_stop_fitting_when_the_labels_change(shares):
    agent = make("a2c", LABELLED, share_weights=shares)
    before, after = (
        registry.signature(agent, SimpleNamespace(spec=spec, meaning=lambda view: None))
        for spec in (LABELLED, LABELLED._replace(action_labels=ACTIONS[::-1]))
    )
    assert (before != after) == shares
