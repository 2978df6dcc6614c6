"""DRQN and the hybrid model."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from dialrl import testing
from dialrl.agents.parts.replay import Span, TurnReplay, draw_spans, read_windows
from dialrl.backend.draws import seed_key
from dialrl.core import Block, Dialogues, Observation, Spec, View
from dialrl.training import loop
from dialrl.training.evaluate import evaluate
from dialrl.training.policies import Learned
from dialrl.training.probes import ProbeSystem
from tests.agents.examples import flat, make

FEATURES, ACTIONS, STEPS, WINDOW = 8, 3, 7, 3
BLOCKS = (
    Block("user_act", 0, 2),
    Block("user_informs", 2, 4),
    Block("user_requests", 4, 6),
    Block("matches", 6, 8),
)
SPEC = Spec(
    action_names=("a", "b", "c"),
    views=(View("turn", (FEATURES,), BLOCKS, counts=("matches",)), View("current_slots", (2,))),
    max_steps=STEPS,
    success_reward=10.0,
)
SMALL = {"units": 5, "window": WINDOW, "minibatch": 4, "updates": 2, "replay": 20}

LENGTHS = [6, 2, 7]  # in the replay, rows 0 to 5, 6 and 7, and 8 to 14
# The end of the first dialogue, all of the second, and the middle of the third.
SPAN = Span(start=np.int32([3, 6, 10]), length=np.int32([3, 2, 3]), earlier=np.int32([3, 0, 2]))


def dialogues(agent, lengths=LENGTHS):
    random, shape = np.random.default_rng(0), (len(lengths), STEPS)
    played = np.arange(STEPS) < np.array(lengths)[:, None]
    views = {view.name: random.random((*shape, *view.shape), np.float32) for view in SPEC.views}
    return Dialogues(
        views={name: views[name] for name in agent.views},
        legal=np.ones((*shape, ACTIONS), bool),
        action=random.integers(ACTIONS, size=shape, dtype=np.int32),
        reward=10 * random.random(shape, np.float32) * played,
        mask=played,
    )


@jax.jit
def filled_learner(agent, fresh):
    return agent.warm_start(agent.init(np.uint32([1, 2])), fresh, None)


@functools.cache
def prepared(**changes):
    agent = make("hybrid", SPEC, "tcbot", **SMALL | changes)
    return agent, jax.device_get(filled_learner(agent, dialogues(agent)))


def with_turns(learner, **fields):
    turns = learner.replay.turns._replace(**fields)
    return learner._replace(replay=learner.replay.replace(turns=turns))


@jax.jit
def losses(agent, learner):
    """Each loss on SPAN, with its gradient for the weights and for the replay's views."""

    def loss(objective, weights, views):
        own = with_turns(learner, views=views)
        batch = read_windows(own.replay, SPAN, WINDOW)
        next_q = agent.next_q_target(learner.target, own, SPAN, batch)
        return objective.loss(weights, agent.memory_at(weights, own, SPAN), batch, next_q)

    return {
        name: jax.value_and_grad(loss, (1, 2))(each, learner.weights, learner.replay.turns.views)
        for name, each in agent.objectives.items()
    }


@jax.jit
def in_training(agent, learner):
    """The hidden state at the first turn of each window of SPAN."""
    memory = agent.memory_at(learner.weights, learner, SPAN)
    return agent.hidden_states(learner.weights, memory, read_windows(learner.replay, SPAN, 1))[0]


@jax.jit
def take_turn(agent, weights, memory, views):
    return agent.act(weights, memory, Observation(views, jnp.ones(ACTIONS, bool)), None)[1]


def in_play(agent, learner, rows):
    """The hidden state after acting on these rows of the replay."""
    memory = agent.blank_memory()
    for row in rows:
        views = {name: view[row] for name, view in learner.replay.turns.views.items()}
        memory = take_turn(agent, learner.weights, memory, views)
    return memory["hidden"]


def test_burn_in_shapes_both_losses_but_passes_no_gradient():
    agent, learner = prepared()
    burnt_in, trained = [0, 1, 2, 8, 9], [3, 4, 6, 10, 11, 12]
    turns = learner.replay.turns.views["turn"].copy()
    turns[burnt_in] += 1
    after = losses(agent, with_turns(learner, views={"turn": turns}))
    for name, (loss, (_, by_views)) in jax.device_get(losses(agent, learner)).items():
        assert not by_views["turn"][burnt_in].any()
        assert by_views["turn"][trained].any(1).all()
        assert after[name][0] != loss


def test_the_memory_after_burn_in_has_no_gradient_for_the_weights():
    agent, learner = prepared()

    def total(weights):
        return agent.memory_at(weights, learner, SPAN)["hidden"].sum()

    value, gradient = jax.jit(jax.value_and_grad(total))(learner.weights)
    assert value != 0
    assert not flat(gradient).any()


def test_padding_changes_no_loss_and_no_gradient():
    agent, learner = prepared()
    batch = jax.device_get(jax.jit(read_windows, static_argnums=2)(learner.replay, SPAN, WINDOW))
    memory, next_q = agent.layer.blank(3), np.ones((WINDOW, 3, ACTIONS), np.float32)
    assert batch.mask.sum(0).tolist() == [3, 2, 3]

    @jax.jit
    def both(batch):
        return [
            jax.value_and_grad(objective.loss)(learner.weights, memory, batch, next_q)
            for objective in agent.objectives.values()
        ]

    other = jax.tree.map(np.copy, batch)
    other.views["turn"][2:, 1] = other.views["turn"][3, 0] = 99  # whatever follows a last turn
    other.reward[2, 1], other.action[2, 1], other.last[2, 1] = 99, (batch.action[2, 1] + 1) % 3, 1
    np.testing.assert_array_equal(flat(both(other)), flat(both(batch)))
    other.reward[1, 1] = 99
    assert (flat(both(other)) != flat(both(batch))).any()


@pytest.mark.parametrize(
    ("changes", "first_rows"),
    [
        ({}, [0, 6, 8]),
        ({"tracker": "gru"}, [0, 6, 8]),
        ({"burn_in": 1}, [2, 6, 9]),
        ({"burn_in": 0}, [3, 6, 10]),
        ({"burn_in": 1, "stored_states": True}, [0, 6, 8]),
    ],
)
def test_a_window_starts_as_play_would_from_a_blank_memory_in_its_own_dialogue(changes, first_rows):
    agent, learner = prepared(**changes)
    expected = [
        in_play(agent, learner, range(first, start + 1))
        for first, start in zip(first_rows, SPAN.start, strict=True)
    ]
    np.testing.assert_allclose(in_training(agent, learner), expected, atol=1e-6)


def test_long_and_short_burn_ins_in_one_batch_each_read_their_own_turns():
    agent, learner = prepared()
    earlier = np.int32([1, 4, 0, 2, 1, 3, 0, 1])
    span = Span(8 + earlier, None, earlier)
    memory = jax.jit(type(agent).memory_at)(agent, learner.weights, learner, span)
    expected = [in_play(agent, learner, range(8, start)) for start in span.start]
    np.testing.assert_allclose(memory["hidden"], expected, atol=1e-6)


@pytest.mark.parametrize("rounds", [1, 2, 3])
def test_windows_cover_every_whole_dialogue_of_the_ring_and_never_join_two(rounds):
    fresh, replay = dialogues(prepared()[0]), TurnReplay.empty(SPEC, ("turn",), capacity=20)
    for _ in range(rounds):
        replay = jax.jit(TurnReplay.add)(replay, fresh)
    lengths = LENGTHS * rounds
    possible = {
        (opening + earlier, min(length, WINDOW), earlier)
        for opening, length in zip(np.cumsum(lengths) - lengths, lengths, strict=True)
        for earlier in range(max(length - WINDOW, 0) + 1)
        if opening >= sum(lengths) - 20
    }
    draw = jax.jit(draw_spans, static_argnums=(2, 3, 4))
    drawn = jax.device_get(draw(replay, seed_key(0), 500, WINDOW, STEPS, 2.0))
    assert set(zip(*drawn, strict=True)) == possible


@pytest.mark.parametrize(
    ("rates", "heads"),
    [
        ({"learning_rate": 0.0}, {"user_act", "user_informs", "user_requests"}),
        ({"supervised_rate": 0.0, "head_rate": 0.0}, {"q", "value"}),
    ],
)
def test_each_loss_trains_the_lstm_and_its_own_heads(rates, heads):
    agent, learner = prepared()
    learn = jax.jit(type(agent).learn)
    after, _ = learn(agent.replace(**rates), learner, dialogues(agent), 3, seed_key(0))
    moved = {
        name
        for name, layer in learner.weights.items()
        if any(flat(layer) != flat(after.weights[name]))
    }
    assert moved == {"input", "recurrent", *heads}


def constant_heads(learner, **biases):
    weights = dict(learner.weights)
    for name, bias in biases.items():
        weights[name] = {"kernel": 0 * weights[name]["kernel"], "bias": np.float32(bias)}
    return weights


def test_the_td_loss_is_duelling_double_q_with_an_l1_penalty():
    agent, learner = prepared()
    agent = agent.replace(discount=0.5)
    learner = learner._replace(
        weights=constant_heads(learner, q=[0, 3, 0], value=[2]),  # Q is 1, 4, 1
        target=constant_heads(learner, q=[9, 0, 0], value=[5]),  # Q is 11, 2, 2
    )
    turns, rows = learner.replay.turns, [3, 4, 5, 6, 7, 10, 11, 12]
    wanted = turns.reward[rows] / 10 + np.where(np.isin(rows, [5, 7]), 0, 0.5 * 2)
    plain = np.mean(0.5 * (wanted - np.array([1, 4, 1])[turns.action[rows]]) ** 2)
    assert losses(agent, learner)["td_loss"][0] == pytest.approx(plain, rel=1e-5)

    openings = [0, 0, 0, 6, 6, 8, 8, 8]
    hidden = [in_play(agent, learner, range(a, b + 1)) for a, b in zip(openings, rows, strict=True)]
    penalised = losses(agent.replace(hidden_l1=2.0), learner)["td_loss"][0]
    assert penalised == pytest.approx(plain + 2 * np.abs(hidden).sum(1).mean(), rel=1e-5)


def cross_entropy(probability, truth):
    return -(truth * np.log(probability) + (1 - truth) * np.log(1 - probability)).sum(1)


def test_the_heads_are_scored_on_the_next_turn_of_the_same_dialogue():
    agent, learner = prepared()
    odds = np.log([3, 1])  # a softmax of 3/4 and 1/4; sigmoids of 3/4 and 1/2
    weights = constant_heads(learner, user_act=odds, user_informs=odds, user_requests=-odds)
    following = learner.replay.turns.views["turn"][[4, 5, 7, 11, 12, 13]]
    expected = -following[:, :2] @ np.log([0.75, 0.25])
    expected += cross_entropy(np.array([0.75, 0.5, 0.25, 0.5]), following[:, 2:6])
    loss, _ = losses(agent, learner._replace(weights=weights))["supervised_loss"]
    assert loss == pytest.approx(expected.mean(), rel=1e-5)


def test_current_slots_as_the_target_are_those_of_the_same_turn():
    agent, learner = prepared(predict="current_slots", predict_from_action=True)
    weights = constant_heads(learner, current_slots=np.log([3, 1]))
    now = learner.replay.turns.views["current_slots"][[3, 4, 5, 6, 7, 10, 11, 12]]
    loss, (gradient, _) = losses(agent, learner._replace(weights=weights))["supervised_loss"]
    assert loss == pytest.approx(cross_entropy(np.array([0.75, 0.5]), now).mean(), rel=1e-5)
    assert gradient["current_slots"]["kernel"][-ACTIONS:].all()


def test_only_the_knowledge_bases_counts_are_scaled():
    agent = prepared()[0].replace(count_scale=0.5)
    assert agent.layer.turn_scale.tolist() == [1] * 6 + [0.5] * 2


class Forgetful(ProbeSystem):
    """Shows nothing of places 2 and 3."""

    def observe(self, tracker, views):
        shown, legal = super().observe(tracker, views)
        return Observation(jax.tree.map(lambda view: view * (tracker < 2), shown), legal)


@functools.cache
def trained_on_recall(tracker):
    """One of two cues, then a blank turn on which the action must name the cue."""
    bandit = testing.probes()["bandit"][0]
    task = bandit.replace(
        system=Forgetful(**vars(bandit.system)),
        following=bandit.following.at[:2].set(np.int32([[2], [3]])),
        rewards=jnp.roll(bandit.rewards, 2, 0),
    )
    sizes = {"units": 8, "minibatch": 8, "updates": 5, "replay": 600, "rule_dialogues": 0}
    agent = make("hybrid", task.spec, "tcbot", tracker=tracker, learning_rate=0.01, **sizes)
    state, _ = loop.advance(agent, task, loop.start(agent, task, 0), 2000)
    return task, Learned(agent, agent.weights(state.learner))


@pytest.mark.slow
def test_hybrid_recalls_a_cue_and_a_network_without_memory_can_only_guess():
    assert evaluate(*trained_on_recall("lstm"), 400, seed=0).success.all()
    assert evaluate(*trained_on_recall("current_slots"), 400, seed=0).success.mean() < 0.6


@pytest.mark.slow
def test_a_place_in_the_batch_that_takes_a_new_test_dialogue_forgets_the_last():
    task, policy = trained_on_recall("lstm")

    class Tainted(Learned):
        """Plays an action that never pays once its memory has outlived a dialogue."""

        def blank_memory(self):
            return super().blank_memory(), jnp.int32(0)

        def choose(self, memory, observation, key):
            action, inner, extras = super().choose(memory[0], observation, key)
            return jnp.where(memory[1] < 2, action, 0), (inner, memory[1] + 1), extras

    assert evaluate(
        task, Tainted(policy.agent, policy.weights), 3 * task.test_batch, 0
    ).success.all()
