"""Against what the original did."""

import copy
import json

import pytest

from dialrl.simulators.pydial.ontology import Room
from dialrl.simulators.pydial.system.beliefs import tie_ranks
from scripts.agreement import MOST_GAP, compare, recorded_domain, widest_gap
from scripts.replay_pydial import read_traces, replay


@pytest.fixture(scope="module")
def traces(reference, real_data):
    return read_traces(reference / "pydial_traces.jsonl.gz")


@pytest.mark.slow
def test_every_recorded_dialogue_replays(traces):
    assert len(traces) == 210
    assert [difference for difference in replay(traces) if difference] == []


@pytest.mark.slow
def test_the_replay_notices_a_recording_that_was_changed(traces):
    changed = [copy.deepcopy(traces[0]) for _ in range(5)]
    changed[0]["turns"][1]["belief"][0][1] -= 0.001
    changed[1]["turns"][1]["mask"][0] ^= 1
    changed[2]["turns"][0]["hdc_act"] = {"act": "bye", "items": []}
    changed[3]["turns"][0]["user_act"] = {"act": "thankyou", "items": []}
    changed[4]["success"] ^= True
    causes = ["2: belief", "2: mask", "1: action", "1: our user never says", "outcome"]
    for cause, difference in zip(causes, replay(changed), strict=True):
        assert cause in difference


@pytest.mark.slow
def test_fixed_policies_score_as_they_do_in_the_original(reference, real_data):
    rows = compare(reference / "pydial_env.json")
    assert len({row.task for row in rows}) == 32
    assert widest_gap(rows) <= MOST_GAP


def test_ties_in_an_empty_slot_fall_as_they_do_in_the_original(reference, real_data):
    domains = json.loads((reference / "pydial_env.json").read_text())["domains"]
    for name, recorded in domains.items():
        domain = recorded_domain(name, None)
        ranks = tie_ranks(domain, domain.search_slots, Room.of(domain).first_spare)
        ours = {
            slot: [domain.informable[slot][value - 1] for value in row.argsort()[:2]]
            for slot, row in zip(domain.search_slots, ranks, strict=True)
        }
        assert ours == recorded["empty_slot_top2"]
