import json
import shlex

import jax
import numpy as np
import pytest

from dialrl.acts import Record, Turn
from dialrl.config.compose import compose
from dialrl.demos import jsonl, playing
from dialrl.demos.examples import Examples
from dialrl.errors import UserError
from dialrl.simulators.logs import DROPPED, Tally
from dialrl.simulators.pydial import acts
from dialrl.simulators.pydial.simulator import State
from dialrl.training.rollout import transcribe
from tests.demos.corpora import assert_same, load, loaded


def assert_round_trip(dialrl, path, **setting):
    """The file that collect writes, against the arrays that the policy saw as it played."""
    words = (f"{key}={value}" for key, value in setting.items())
    finished = dialrl("collect", *words, "dialogues=250", f"out={path}")
    assert finished.status == 0, finished.err
    player = loaded(**setting)
    blocks = [
        transcribe(player.simulator, player.policy, keys, views=("belief",)).dialogues
        for _, keys in playing.key_blocks(250, seed=0)
    ]
    whole = jax.tree.map(lambda *parts: np.concatenate(parts)[:250], *blocks)
    turns = np.nonzero(whole.mask)
    played = Examples(
        {"belief": whole.views["belief"][turns]}, whole.legal[turns], whole.action[turns], turns[0]
    )
    allowed = played.legal[np.arange(len(played.action)), played.action]

    corpus = load(path, simulator=player.simulator)

    assert_same(corpus.examples, played.where(allowed))
    assert corpus.tally.keys() <= {DROPPED}
    assert sum(corpus.tally.get(DROPPED, {}).values()) == (~allowed).sum()
    assert f"250 dialogues with {len(allowed)} turns" in finished.out


@pytest.mark.parametrize("noise", [0.0, 0.3])
@pytest.mark.parametrize(("sim", "algo"), [("pydial", "handcrafted"), ("tcbot", "random")])
def test_collected_dialogues_read_back_exactly(dialrl, tmp_path, sim, algo, noise):
    assert_round_trip(dialrl, tmp_path / "new" / "mine.jsonl", sim=sim, algo=algo, noise=noise)


@pytest.mark.slow
def test_real_movies_whose_names_differ_by_a_space_read_back_exactly(dialrl, tmp_path, real_data):
    setting = {"sim": "tcbot", "algo": "handcrafted", "noise": 0.3, "domain": "TCBotMovies"}
    assert_round_trip(dialrl, tmp_path / "mine.jsonl.gz", **setting)


def test_a_slot_called_type_is_not_taken_for_the_naming_of_the_entity():
    simulator = loaded().simulator
    plain = json.loads(json.dumps(simulator.domain.to_plain()).replace('"pricerange"', '"type"'))
    simulator = simulator.replace(domain=simulator.domain.from_plain(plain | {"entity": "cheap"}))
    heard = simulator.codec.nbest([("inform", [("type", "cheap")] * 2, 1.0)])
    heard.acts.items[0, 0] = acts.item(acts.TYPE, acts.GIVEN)
    state = State(*[None] * len(State._fields))._replace(heard=heard)

    record = Record((Turn(simulator.heard_in_words(state), None),))
    (coded,) = simulator.log_codec([record], Tally()).encode(record)

    np.testing.assert_array_equal(coded.turn.heard.acts.items, heard.acts.items)


def test_a_run_shares_the_dialogues_among_its_seeds(dialrl, tmp_path, small_run):
    out = tmp_path / "my dialogues.jsonl"
    finished = dialrl("collect", f"checkpoint={small_run}", "dialogues=3", f"out={out}")

    assert [record.id for record in jsonl.read(out)] == ["seed0-0", "seed0-1", "seed1-0"]
    suggested = shlex.split(finished.out.partition("dialrl train")[2])
    config = compose("train", dict(word.split("=") for word in suggested))
    assert (config["sim"]["name"], config["demos"]["path"]) == ("tcbot", str(out))


def test_collect_never_overwrites(dialrl, tmp_path):
    (tmp_path / "mine.jsonl").write_text("precious")
    finished = dialrl("collect", "algo=random", f"out={tmp_path / 'mine.jsonl'}")

    assert finished.status == 1
    assert "exists already" in finished.err
    assert (tmp_path / "mine.jsonl").read_text() == "precious"


def test_dialogues_of_the_other_simulator_are_refused(dialrl, tmp_path):
    dialrl("collect", "sim=tcbot", "algo=random", "dialogues=9", f"out={tmp_path / 'a.jsonl'}")

    with pytest.raises(
        UserError, match=r"a\.jsonl, line 1: .* another domain \(it is about movies\)"
    ):
        load(tmp_path / "a.jsonl")
