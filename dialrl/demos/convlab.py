"""ConvLab-3's unified format (Zhu et al., 2023) in PyDial's dialogue acts."""

import json
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from dialrl.demos.archives import members
from dialrl.demos.records import (
    RULES,
    SKIPPED,
    Act,
    Heard,
    ItemsByKind,
    Record,
    Tally,
    Turn,
    one_user_act,
    reading,
    word,
)
from dialrl.errors import UserError

_KINDS = {"thank": "thankyou", "greet": "hello", "goodbye": "bye", "recommend": "inform"}


def read(source: Path, entity: str, tally: Tally) -> Iterator[Record]:
    """Of a corpus on several domains, only the dialogues that keep to the domain `entity`."""
    with reading(str(source)):
        dialogues = json.loads(_content(source))
        if not isinstance(dialogues, list):
            raise ValueError("expected a list of dialogues (JSON Lines files end in .jsonl)")
        topics = [set(map(word, each.get("domains", ()))) - {"general"} for each in dialogues]
    several = len(set().union(*topics)) > 1
    for number, (dialogue, topic) in enumerate(zip(dialogues, topics, strict=True), start=1):
        name = str(dialogue.get("dialogue_id", number))
        where = f"{source}, dialogue {name}"
        if several and topic != {entity}:
            tally[SKIPPED][f"not about '{entity}' alone"] += 1
            continue
        with reading(where):
            yield Record(tuple(_turns(dialogue["turns"], tally)), name, where=where)


def _content(source: Path) -> bytes:
    if source.suffix.lower() == ".json":
        return source.read_bytes()
    found = [content for _, content in members(source, ("dialogues.json",))]
    if len(found) != 1:
        raise UserError(
            f"{source} holds {len(found)} files called dialogues.json, and a corpus in ConvLab-3's"
            " unified format has one. For DSTC2's layout, use demos=dstc2."
        )
    return found[0]


def _items_by_kind(turns: Iterator[dict[str, Any]]) -> ItemsByKind:
    found: ItemsByKind = {}
    for act in (act for turn in turns for acts in turn["dialogue_acts"].values() for act in acts):
        kind = _KINDS.get(word(act["intent"]), word(act["intent"]))
        slot, value = word(act.get("slot", "")), word(act.get("value", ""))
        found[kind] = found.get(kind, ()) + (((slot, value or None),) if slot else ())
    return found


def _turns(turns: list[dict[str, Any]], tally: Tally) -> Iterator[Turn]:
    sides = [
        (speaker, _items_by_kind(spoken))
        for speaker, spoken in groupby(turns, lambda turn: word(turn["speaker"]))
    ]
    if strangers := {speaker for speaker, _ in sides} - {"user", "system"}:
        raise ValueError(f"the speaker '{min(strangers)}' is neither user nor system")
    if sides and sides[0][0] == "system":
        del sides[0]  # the opening is not a decision
    for at in range(0, len(sides), 2):
        user, *reply = (acts for _, acts in sides[at : at + 2])
        if at + 2 >= len(sides) and not user and not any(reply):
            tally[RULES]["a last exchange without acts is taken as goodbyes"] += 1
            user, reply = {"bye": ()}, [{"bye": ()}]
        yield Turn((Heard(one_user_act(user)),), _system_act(reply[0]) if reply else None)


def _system_act(found: ItemsByKind) -> Act:
    informed = found.get("inform", ())
    if "nooffer" in found:
        return Act("inform", (("name", "none"), *found["nooffer"]))
    if any(slot == "name" for slot, _ in informed):
        return Act("inform", informed)
    preferred = ("request", "confirm", "select", "inform", "bye", "reqmore", *found)
    kind = next((kind for kind in preferred if kind in found), "null")
    return Act(kind, found.get(kind, ()))
