"""Understanding, on what people said to a real restaurant system."""

import json
from collections import defaultdict
from datetime import date

import pytest

from dialrl.assistant.reading import Context
from dialrl.demos.archives import members
from tests.assistant.talking import assistant_on

_QUESTIONS = {"request": "request", "expl-conf": "confirm", "select": "select"}


def context_after(system_acts, has_offer, assistant):
    for act in system_acts:
        if kind := _QUESTIONS.get(act["act"]):
            slot, value = act["slots"][0]
            options = () if kind == "request" else tuple(assistant.hearing.wishes((slot, value)))
            return Context(kind, value if kind == "request" else slot, options, has_offer)
    return Context("inform" if has_offer else "hello", has_offer=has_offer)


@pytest.mark.slow
def test_slot_values_in_dstc2s_transcriptions_are_understood(real_data):
    """F1 over the area, food and price range that each turn informs, by the corpus's labels."""
    assistant, calls = assistant_on("CamRestaurants"), defaultdict(dict)
    archive = next((real_data / "dstc2").glob("*.tar.*"))
    for path, content in members(archive, ("log.json", "label.json")):
        calls[path.parent][path.stem] = json.loads(content)["turns"]

    slots, right, total = assistant.domain.search_slots, 0, 0
    for call in calls.values():
        has_offer = False
        for logged, labelled in zip(call["log"], call["label"], strict=True):
            system_acts = logged["output"]["dialog-acts"]
            has_offer |= any(act["act"] == "offer" for act in system_acts)
            context = context_after(system_acts, has_offer, assistant)
            informs = [act for act in labelled["semantics"]["json"] if act["act"] == "inform"]
            items = [item for act in informs for item in act["slots"]]
            truth = {(context.asked if slot == "this" else slot, value) for slot, value in items}
            reading = assistant.understanding.read(labelled["transcription"], context, date.today())
            acts = [act for act, _ in assistant.hearing.n_best_of(reading)[:1]]
            # The labels give a check or an exclusion another kind of act than inform.
            heard = {item for act in acts if act.kind != "confirm" for item in act.slots if item[1]}
            heard = {item for item in heard if not getattr(item[1], "none_of", ())}
            truth, heard = ({item for item in each if item[0] in slots} for each in (truth, heard))
            right, total = right + len(truth & heard), total + len(truth) + len(heard)

    print(f"F1 {2 * right / total:.3f} on {len(calls)} calls")
    assert 2 * right / total >= 0.97
