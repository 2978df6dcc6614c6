"""ConvLab-3's unified format (Zhu et al., 2023) in PyDial's dialogue acts."""

import json
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from dialrl.acts import (
    Heard,
    ItemsByKind,
    Record,
    Turn,
    one_system_act,
    one_user_act,
    reading,
    word,
)
from dialrl.demos.archives import is_archive, members
from dialrl.demos.tally import RULES, SKIPPED, Tally
from dialrl.errors import UserError

_KINDS = {"thank": "thankyou", "greet": "hello", "goodbye": "bye", "recommend": "inform"}


def read(source: Path, entity: str, tally: Tally) -> Iterator[Record]:
    """Of a corpus on several domains, only the dialogues that keep to the domain `entity`."""
    with reading(str(source)):
        dialogues = json.loads(_content(source))
        if not isinstance(dialogues, list):
            raise ValueError("expected a list of dialogues (JSON Lines files end in .jsonl)")
    found = []
    for number, dialogue in enumerate(dialogues, start=1):
        name = dialogue.get("dialogue_id", number) if isinstance(dialogue, dict) else number
        where = f"{source}, dialogue {name!r:.80}"
        with reading(where):
            topics = set(map(word, dialogue.get("domains", ()))) - {"general"}
        found.append((where, topics, dialogue))
    several = len({topic for _, topics, _ in found for topic in topics}) > 1
    for where, topics, dialogue in found:
        if several and topics != {entity}:
            tally[SKIPPED][f"not about '{entity}' alone"] += 1
            continue
        with reading(where):
            yield Record(tuple(_turns(dialogue["turns"], tally)), where=where)


def _content(source: Path) -> bytes:
    if not (source.is_dir() or is_archive(source)):
        return source.read_bytes()
    found = [content for _, content in members(source, ("dialogues.json",))]
    if len(found) != 1:
        raise UserError(
            f"{source} holds {len(found)} files called dialogues.json, where ConvLab-3's unified"
            " format has one. Give a .jsonl file, or use demos=dstc2 for DSTC2's layout."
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
        yield Turn((Heard(one_user_act(user)),), one_system_act(reply[0]) if reply else None)
