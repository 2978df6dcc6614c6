"""Against what the original did."""

import copy
import json

import pytest

from dialrl.simulators.tcbot.domain import load_movies
from scripts.agreement_tcbot import TOLERANCE, compare
from scripts.replay_tcbot import disagreements, read_traces


@pytest.fixture(scope="module")
def domain(real_data):
    return load_movies("TCBotMovies")


@pytest.fixture(scope="module")
def traces(reference):
    return read_traces(reference / "tcbot_traces.jsonl.gz")


def test_every_recorded_dialogue_replays(traces, domain):
    assert len(traces) == 200
    assert disagreements(traces, domain) == []


def test_the_replay_notices_a_recording_that_was_changed(traces, domain):
    changed = copy.deepcopy(traces)
    changed[0]["steps"][1]["obs"][-1][1] += 0.01
    changed[1]["steps"][0]["pick"] = "actress"
    changed[2]["success"] ^= True
    first, second, third = disagreements(changed, domain)
    assert "step 2: observation" in first
    assert "cannot give 'actress'" in second
    assert "success" in third


def test_fixed_agents_score_as_they_do_in_the_original_under_every_noise(reference, domain):
    rows = compare(json.loads((reference / "tcbot.json").read_text()), domain, dialogues=4000)
    assert len(rows) == 4 * 6 * 3
    assert [row for row in rows if row.distance > TOLERANCE] == []
