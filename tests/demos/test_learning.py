import json

import jax
import numpy as np
import pytest

from dialrl.agents.parts import imitation
from dialrl.backend.draws import fold, seed_key
from dialrl.config.compose import compose
from dialrl.core import Dialogues, Spec, View
from dialrl.demos import settings
from dialrl.demos.corpus import Corpus
from dialrl.demos.demonstrations import Demonstrations
from dialrl.demos.examples import Examples, split
from dialrl.errors import UserError
from dialrl.registry import build_agent
from dialrl.simulators.logs import DROPPED
from tests.demos.corpora import line, load, loaded

SPEC = Spec(("a", "b", "c"), (View("belief", (4,)),), max_steps=5, success_reward=20.0)


def made_up(dialogues=60):
    """The teacher takes the larger of two features. One dialogue is far past the turn limit."""
    rng = np.random.default_rng(0)
    dialogue = np.repeat(np.arange(dialogues), [300, *rng.integers(1, 9, dialogues - 1)])
    belief = rng.normal(size=(len(dialogue), 4)).astype(np.float32)
    legal = np.tile([True, True, False], (len(dialogue), 1))
    return Examples({"belief": belief}, legal, belief[:, :2].argmax(1).astype(np.int32), dialogue)


def taught_by(examples, **demos):
    chosen = {f"demos.{key}": value for key, value in demos.items()}
    config = compose("train", {"demos": "simulated", "algo.hidden": "[16]", **chosen})
    found = settings.check(config["demos"], config["algo"], config["sim"])
    taught = Demonstrations(found, build_agent(config["algo"], SPEC), Corpus(examples, 0, {}))
    return taught, first_weights(taught.plain_agent)


@jax.jit
def first_weights(agent):
    return agent.weights(agent.init(seed_key(0)))


def rows_of(pool):
    spans = zip(np.asarray(pool.starts), np.asarray(pool.lengths), strict=True)
    return np.concatenate([np.arange(start, start + length) for start, length in spans])


def test_the_split_is_four_to_one_to_one_by_dialogue():
    examples = made_up()
    parts = split(examples, seed=0)
    dialogues = [set(examples.dialogue[rows_of(pool)]) for pool in parts]

    assert list(map(len, dialogues)) == [int(pool.size) for pool in parts] == [40, 10, 10]
    assert sorted(np.concatenate(list(map(rows_of, parts)))) == list(range(len(examples.action)))
    assert set(examples.dialogue[rows_of(split(examples, seed=1).test)]) != dialogues[2]


def test_each_seed_draws_its_own_part_of_a_corpus():
    examples = made_up()
    drawn = [split(examples, seed, most=12) for seed in range(2)]
    assert [int(pool.size) for pool in drawn[0]] == [8, 2, 2]
    first, second = ({*np.concatenate(list(map(rows_of, parts)))} for parts in drawn)
    assert first != second


def test_a_corpus_keeps_its_own_split_whatever_the_seed():
    examples = made_up()

    def dialogues(given, seed=0):
        return [set(examples.dialogue[rows_of(pool)]) for pool in split(examples, seed, given)]

    whole = ["test"] * 3 + ["validation"] * 7 + ["training"] * 50
    assert dialogues(whole) == dialogues(whole, 1) == [{*range(10, 60)}, {*range(3, 10)}, {0, 1, 2}]
    training, validation, test = dialogues(["test"] * 12 + ["training"] * 48)
    assert (len(training), len(validation), test) == (40, 8, {*range(12)})
    assert training | validation == {*range(12, 60)}


def test_the_supervised_gradient_is_that_of_equation_8():
    examples = made_up()
    taught, weights = taught_by(examples, weight=10.0, l2_weight=0.25)
    agent, key = taught.agent(seed=0), seed_key(1)
    rows = rows_of(agent.extra_loss.pool.draw(key, agent.extra_loss.minibatch))

    def equation_8(weights):
        logits = agent.logits(weights, {"belief": examples.views["belief"][rows]})[:, :2]
        entropy = -jax.nn.log_softmax(logits)[np.arange(len(rows)), examples.action[rows]].mean()
        policy = jax.tree.leaves([weights["hidden0"], weights["policy"]])
        return 10 * entropy + 0.25 * sum((leaf**2).sum() for leaf in policy)

    found, _ = jax.jit(agent.extra_loss.gradient)(agent, weights, key)

    assert set(rows) <= set(rows_of(split(examples, seed=0).training))
    expected = jax.jit(jax.grad(equation_8))(weights)
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-4), found, expected)


def test_replay_alone_teaches_through_the_updates_of_rl():
    taught, _ = taught_by(made_up(), use="replay")
    agent = taught.agent(seed=0).replace(warm_up=0, learning_rate=0.01)
    shape = agent.update_every, SPEC.max_steps
    unpaid = Dialogues(
        views={"belief": np.zeros((*shape, 4), np.float32)},
        legal=np.ones((*shape, 3), bool),
        action=np.zeros(shape, np.int32),
        reward=np.zeros(shape, np.float32),
        mask=np.ones(shape, bool),
        extras=np.full((*shape, 3), 1 / 3, np.float32),
    )

    @jax.jit
    def accuracies(agent, pool):
        def update(learner, number):
            accuracy = imitation.score(agent, agent.weights(learner), pool)["accuracy"]
            return agent.learn(learner, unpaid, number, fold(seed_key(0), number))[0], accuracy

        return jax.lax.scan(update, agent.init(seed_key(0)), np.arange(60))[1]

    curve = accuracies(agent, split(taught.corpus.examples, seed=0).test)

    assert curve[0] < 0.8 < 0.9 < curve[-1]


def test_pretraining_imitates_and_is_scored_on_the_test_part_alone():
    examples = made_up()
    rows = rows_of(split(examples, seed=0).test)
    examples.action[rows] = 1 - examples.action[rows]
    taught, weights = taught_by(examples, pretrain_learning_rate=0.01)

    _, scores = taught.pretrain(0, weights)

    assert scores["validation_accuracy"] > 0.9
    assert scores["test_accuracy"] < 0.1


def test_the_validation_part_chooses_the_epoch():
    examples = made_up()
    rows = rows_of(split(examples, seed=0).validation)
    examples.action[rows] = 1 - examples.action[rows]
    taught, weights = taught_by(examples, pretrain_learning_rate=0.01)
    once, _ = taught_by(examples, pretrain_learning_rate=0.01, pretrain_epochs=1)

    chosen, scores = taught.pretrain(0, weights)

    assert scores["epoch"] == 1
    jax.tree.map(np.testing.assert_array_equal, chosen, once.pretrain(0, weights)[0])


@pytest.mark.parametrize(
    ("use", "pretrains", "replays"),
    [("pretrain", True, False), ("replay", False, True), ("both", True, True)],
)
def test_each_use_does_its_own_part(use, pretrains, replays):
    taught, weights = taught_by(made_up(), use=use)

    assert (taught.pretrain(0, weights)[0] is not weights) == pretrains
    assert isinstance(taught.agent(0).extra_loss, imitation.SupervisedLoss) == replays


def test_the_default_use_suits_the_algorithm():
    def use(algo):
        return compose("train", {"algo": algo, "demos": "simulated"})["demos"]["use"]

    assert list(map(use, ("a2c", "a2c_er", "tracer", "acer"))) == ["both"] * 4
    assert use("enacer") == "pretrain"


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("algo=enacer demos=simulated demos.use=replay", "least-squares fit"),
        ("algo=enacer demos=simulated demos.use=both", "least-squares fit"),
        ("algo=dqn demos=simulated", "no softmax policy"),
        ("algo=random demos=simulated", "learns nothing"),
        ("sim=tcbot demos=dstc2", "calls about restaurants"),
        ("demos=file", "needs demos.path"),
        ("demos=file demos.path=nowhere.jsonl", "no file or folder .*nowhere.jsonl"),
    ],
)
def test_a_pair_that_cannot_work_is_refused_with_the_reason(words, reason):
    with pytest.raises(UserError, match=reason):
        compose("train", dict(word.split("=") for word in words.split()))


def test_a_bad_corpus_leaves_no_run_folder(dialrl, tmp_path):
    (tmp_path / "few.jsonl").write_text(line({"food": "chinese"}))
    out = tmp_path / "run"
    finished = dialrl("train", "demos=file", f"demos.path={tmp_path / 'few.jsonl'}", f"out={out}")

    assert finished.status == 1
    assert "few.jsonl has too few dialogues" in finished.err
    assert not out.exists()


@pytest.mark.slow
@pytest.mark.parametrize(("demos", "floor"), [("simulated", 0.9), ("dstc2", 0.75)])
def test_the_pretrained_policy_starts_well(dialrl, tmp_path, real_data, demos, floor):
    words = "domain=CamRestaurants", "train.dialogues=0", f"out={tmp_path / 'run'}"
    finished = dialrl("train", f"demos={demos}", *words)
    summary = json.loads((tmp_path / "run" / "summary.json").read_text())
    counts = summary["demos"]

    assert summary["success"] >= floor
    assert counts["dialogues"] == 720
    assert counts["turns"] - counts["turns_kept"] == sum(counts["tally"].get(DROPPED, {}).values())
    assert f"kept {counts['turns_kept']} of {counts['turns']} turns" in finished.out
    assert f"accuracy {counts['test_accuracy']:.3f}" in finished.out


def test_camrest676_is_read_with_every_turn_accounted_for(real_data):
    simulator = loaded(domain="CamRestaurants").simulator
    corpus = load(real_data / "camrest676", simulator=simulator)

    assert corpus.turns == 2744  # as its source counts them
    assert len(corpus.examples.action) == 2744 - sum(corpus.tally[DROPPED].values()) > 1500
