"""Policies that are plain Python functions."""

import random

import jax
import numpy as np
import pytest

from dialrl import api, registry
from dialrl.config.compose import compose
from dialrl.training.evaluate import evaluate, transcribe_tests
from dialrl.training.lanes import Lanes
from dialrl.training.outside import Observation, Snapshot, play_function
from dialrl.training.policies import Handcrafted, Random
from dialrl.training.streams import Stream, dialogue_keys


def build(**settings):
    config = compose("eval", {"algo": "random", "noise": 0.15, **settings})
    domain = registry.load_domain(config["sim"], config["domain"])
    return registry.build_simulator(config["sim"], domain, config["noise"])


@pytest.fixture(scope="module", params=["pydial", "tcbot"])
def simulator(request):
    return build(sim=request.param)


def by_turn(seen):
    return seen.legal[(seen.dialogue + 3 * seen.turn) % len(seen.legal)]


def test_a_random_function_scores_as_the_random_policy(simulator):
    choose, count = random.Random(0).choice, 3000
    policy = api.batched(lambda batch: [choose(seen.legal) for seen in batch])
    ours, replies, _ = play_function(simulator, policy, count, seed=0)
    theirs = evaluate(simulator, Random(), count, seed=0)
    for name in ("success", "reward", "turns"):
        one, other = (getattr(outcome, name).astype(float) for outcome in (ours, theirs))
        assert abs(one.mean() - other.mean()) <= 4 * np.sqrt((one.var() + other.var()) / count)
    assert replies["forbidden"] == replies["unreadable"] == 0


def test_a_batch_plays_what_one_at_a_time_plays_and_each_dialogue_has_its_memory(simulator):
    order = []

    def counting(seen):
        assert seen.memory.setdefault("turns", 0) == seen.turn
        seen.memory["turns"] += 1
        order.append(seen.dialogue)
        return by_turn(seen)

    alone, replies, _ = play_function(simulator, counting, 300, seed=1)
    assert order == sorted(order)
    assert replies["turns"] == len(order)
    batch = api.batched(lambda batch: list(map(counting, batch)))
    together, _, _ = play_function(simulator, batch, 300, seed=1)
    np.testing.assert_array_equal(alone[:4], together[:4])


def test_full_acts_in_words_replay_the_handcrafted_policy():
    simulator = build(**{"sim.masks": False})
    played = transcribe_tests(simulator, Handcrafted(), 20, seed=2)

    def replay(seen):
        act = jax.tree.map(lambda x: x[seen.dialogue, seen.turn], played.acts)
        return simulator.describe_act(act) if seen.turn % 2 else simulator.act_in_words(act)

    outcome, replies, kept = play_function(simulator, replay, 20, 2, keep=lambda n, _: n == 3)

    np.testing.assert_array_equal(outcome.reward, played.outcome.reward)
    assert replies["unreadable"] == 0
    steps = played.dialogues.mask[3].sum()
    np.testing.assert_array_equal(kept[3].acts.kind, played.acts.kind[3, :steps])


def test_dialogues_that_differ_only_in_what_is_hidden_look_the_same():
    simulator = build()
    lanes = Lanes(simulator, 1)

    def opened(number):
        lanes.open(dialogue_keys(np.ones(2, np.uint32), Stream.TESTS, np.array([number])))
        return lanes.layout.unpack(lanes.rows()[0])

    one, other = opened(0), opened(1)
    disguised = other._replace(
        state=other.state._replace(heard=one.state.heard, tracker=one.state.tracker)
    )

    def shown(lane):
        snapshot = Snapshot(lanes)
        snapshot.rows, snapshot.views = lanes.layout.pack(lane, np)[None], {}
        snapshot.legal = lanes.observe((), snapshot.rows).legal
        seen = Observation(snapshot, 0, 0, None)
        public = {name: getattr(seen, name) for name in dir(seen) if not name.startswith("_")}
        views = {name: view.tolist() for name, view in seen.views.items()}
        return public | {"views": views, "mask": seen.mask.tolist()}

    assert simulator.describe_goal(one.state) != simulator.describe_goal(disguised.state)
    assert simulator.describe_user(one.state)[0] != simulator.describe_user(disguised.state)[0]
    assert shown(one) == shown(disguised) != shown(other)


def test_the_history_holds_both_sides_and_the_text_every_allowed_action():
    kept = []
    play_function(build(), lambda seen: (kept.append(seen), "request_area")[1], 1, seed=0)
    seen = kept[1]
    assert [each.speaker for each in seen.history] == ["user", "system", "user"]
    assert seen.history[1].act == api.Act("request", (("area", None),))
    assert all(str(each) in seen.text for each in (*seen.history, *seen.legal))
    assert "\nbye" not in kept[0].text


def test_forbidden_and_unreadable_replies_are_counted_and_replaced():
    def erring(seen):
        return {0: "bye", 1: "Let me think."}.get(seen.turn, f" `{seen.legal[0].upper()}`.\n")

    simulator = build()
    outcome, replies, _ = play_function(simulator, erring, 5, seed=0)
    first_allowed, _, _ = play_function(simulator, lambda seen: seen.legal[0], 5, seed=0)
    assert (replies["forbidden"], replies["unreadable"]) == (5, 5)
    np.testing.assert_array_equal(outcome.turns, first_allowed.turns)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (lambda: 1 / 0, "raised an error(.|\n)*ZeroDivisionError"),
        (lambda: None, "gave None"),
        (lambda: 3, "gave 3"),
        (lambda: api.Act("inform", (5,)), "pairs of texts"),
    ],
)
def test_a_failing_policy_is_told_where_and_leaves_no_folder(tmp_path, wrong, message):
    def policy(seen):
        return wrong() if (seen.dialogue, seen.turn) == (2, 1) else seen.legal[0]

    with pytest.raises(api.UserError, match=f"dialogue 2, turn 1, .*{message}"):
        api.evaluate(policy=policy, dialogues=5, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("policy", [lambda _: "reqest_area", api.batched(lambda _: ["bye"])])
def test_a_policy_that_never_makes_sense_gets_no_score(policy):
    with pytest.raises(api.UserError, match="dialogue 0, turn 0"):
        api.evaluate(policy=policy, dialogues=3)
