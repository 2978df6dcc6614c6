import csv
import shutil

import numpy as np
import pytest
from matplotlib.image import imread

from dialrl.analysis import probes
from dialrl.config.compose import compose
from dialrl.core import Block, Dialogues, View
from dialrl.runs.train import train
from dialrl.training.rollout import Transcripts


def table(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def two_dialogues():
    """Of two turns and one, padded to three."""
    played = np.array([[True, True, False], [True, False, False]])
    slots = np.float32([[[0, 1], [1, 1], [0, 0]], [[0, 0], [1, 1], [1, 1]]])
    actions = np.array([[1, 2, 0], [2, 0, 0]])
    dialogues = Dialogues({"slots": slots}, np.ones((2, 3, 4), bool), actions, None, played)
    return Transcripts(None, None, {"hidden": np.arange(6).reshape(2, 3, 1)}, dialogues, None, None)


def test_action_shares_count_played_turns_only():
    assert probes.action_shares(two_dialogues().dialogues).tolist() == [0, 1 / 3, 2 / 3, 0]


def test_each_hidden_state_is_labelled_with_its_dialogue_turn_ending_and_slots():
    view = View("slots", (2,), (Block("city", 0, 1), Block("date", 1, 2)))
    states = probes.hidden_states(two_dialogues(), view)
    assert [field.tolist() for field in states] == [
        [[0], [1], [3]],
        [0, 0, 1],
        [1, 2, 1],
        [False, True, True],
        [[False, True], [True, True], [False, False]],
    ]


def test_a_forest_finds_the_unit_that_holds_a_slot_and_gains_nothing_by_knowing_dialogues():
    random, dialogue = np.random.default_rng(0), np.repeat(np.arange(200), 4)
    hidden = random.normal(size=(200, 6))[dialogue]  # a dialogue's turns are alike
    chance = random.random(200)[dialogue] < 0.5
    filled = np.stack([hidden[:, 4] > 0, chance, dialogue >= 0], 1)
    states = probes.HiddenStates(hidden, dialogue, None, None, filled)

    held, unrelated = probes.probe_slots(states, ["held", "unrelated", "always"], seed=0)

    assert (held.slot, held.importances.argmax()) == ("held", 4)
    assert held.accuracy > 0.95 > 0.7 > held.majority
    assert unrelated.accuracy < 0.7  # it would be 1 if turns, not dialogues, were held out


@pytest.fixture(scope="module")
def recurrent_run(tmp_path_factory):
    settings = {
        **{"algo": "hybrid", "algo.units": 6, "algo.updates": 1, "algo.rule_dialogues": 0},
        **{"train.dialogues": 20, "train.test_every": 10, "train.test_dialogues": 10},
        **{"sim": "tcbot", "sim.max_turns": 10, "out": tmp_path_factory.mktemp("hybrid") / "run"},
    }
    return train(compose("train", settings)).folder


def test_a_recurrent_run_gets_all_three_figures_and_their_numbers(dialrl, recurrent_run):
    status, out, _ = dialrl("inspect", f"checkpoint={recurrent_run}", "dialogues=20")

    folder = recurrent_run / "inspect"
    assert status == 0
    for name in ("actions", "tsne", "importances"):
        assert imread(folder / f"{name}.png").std() > 0.05
        assert (folder / f"{name}.pdf").read_bytes().startswith(b"%PDF")
    actions = table(folder / "actions.csv")
    assert [row.pop("dialogues") for row in actions] == ["0", "10", "20"]
    assert [sum(map(float, row.values())) for row in actions] == pytest.approx([1] * 3, abs=1e-3)
    slots = table(folder / "importances.csv")
    assert list(slots[0]) == ["slot", "accuracy", "majority", *(f"unit{n}" for n in range(6))]
    assert all(f"{row['slot']} " in out for row in slots)
    assert "held-out accuracy" in out
    header, _, goals, *_ = (folder / "dialogues.md").read_text().splitlines()
    assert header == "| 0 | 10 | 20 |"
    first, *later = goals.strip("| ").split(" | ")
    assert first.startswith("goal: ")
    assert later == [first] * 2


def test_an_earlier_checkpoint_is_shown_with_what_came_before_it(dialrl, small_run, tmp_path):
    file = small_run / "checkpoints" / "seed1-at100.msgpack"
    assert dialrl("inspect", f"checkpoint={file}", "dialogues=20", f"out={tmp_path}").status == 0
    assert [row["dialogues"] for row in table(tmp_path / "actions.csv")] == ["0", "100"]


def test_an_agent_without_hidden_states_says_so_and_gets_its_actions(dialrl, small_run, tmp_path):
    file = shutil.copy(small_run / "checkpoints" / "seed1-last.msgpack", tmp_path)
    folder = tmp_path / "inspect" / "seed1-last"

    status, out, _ = dialrl("inspect", f"checkpoint={file}", "dialogues=20")

    assert status == 0
    assert "algo=a2c_er has no hidden state" in out
    assert {path.stem for path in folder.iterdir()} == {"actions", "dialogues"}
    assert [row["dialogues"] for row in table(folder / "actions.csv")] == ["200"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["algo=handcrafted"], "inspect needs checkpoint=RUN"),
        (["checkpoint=RUN", "sim=pydial", "domain=restaurants"], "trained on sim=tcbot"),
        (["checkpoint=RUN", "sim.max_turns=12"], "wrong shape"),
        (["checkpoint=RUN", "dialogues=3"], "dialogues=3"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(dialrl, small_run, tmp_path, words, message):
    words = [word.replace("RUN", str(small_run)) for word in words]
    status, _, err = dialrl("inspect", *words, f"out={tmp_path / 'out'}")
    assert status != 0
    assert message in err
    assert not (tmp_path / "out").exists()
