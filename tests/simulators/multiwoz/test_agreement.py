"""Against what the original did."""

import copy
import json

import pytest

from dialrl.demos import corpus
from dialrl.simulators.multiwoz.simulator import MultiWOZ
from dialrl.simulators.multiwoz.source import DATA_SET, DOMAINS
from scripts.agreement_multiwoz import compare_goals, compare_policies
from scripts.agreement_tcbot import TOLERANCE
from scripts.replay_multiwoz import Replayer
from scripts.replay_tcbot import read_traces

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def real(real_data):
    return MultiWOZ.build(DOMAINS.load("MultiWOZ"), noise=0.0)


@pytest.fixture(scope="module")
def replayer(real):
    return Replayer(real)


@pytest.fixture(scope="module")
def traces(reference):
    return read_traces(reference / "multiwoz_traces.jsonl.gz")


def test_every_recorded_dialogue_replays(replayer, traces):
    assert len(traces) == 200
    assert replayer.disagreements(traces) == []


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda trace: trace["steps"][0]["obs"].pop(), "step 1: obs is"),
        (lambda trace: trace["first"]["user_state"]["agenda"].reverse(), "step 0: agenda is"),
        (lambda trace: trace["first"]["draws"].update(initiative=5), "5 is not among"),
        (lambda trace: trace["steps"][0]["draws"].update(select=[9] * 3), "select draw"),
        (lambda trace: trace["steps"][0]["draws"].pop("initiative"), "not recorded"),
        (lambda trace: trace["steps"].pop(), "not over"),
        (lambda trace: trace["result"].update(fp=7), "fp is 7"),
    ],
)
def test_the_replay_notices_a_recording_that_was_changed(replayer, traces, change, complaint):
    change(trace := copy.deepcopy(traces[0]))
    (found,) = replayer.disagreements([trace])
    assert complaint in found


def test_goals_and_fixed_policies_score_as_they_do_in_the_original(reference, real):
    recorded = json.loads((reference / "multiwoz.json").read_text())
    rows = [
        *compare_goals(recorded["goals"], real, goals=20_000),
        *compare_policies(recorded["results"], real, dialogues=2000),
    ]
    assert len(rows) == 9 + 7 * 5 + 7 * 9
    assert [row for row in rows if row.distance > TOLERANCE] == []


def test_nearly_all_of_the_human_turns_are_kept(real):
    read = corpus.read("multiwoz", DATA_SET.corpus_path(), real, ("belief",))
    assert len(read.examples.action) > 0.95 * read.turns
    assert read.examples.action.sum(axis=1).mean() == pytest.approx(2.6, abs=0.1)
