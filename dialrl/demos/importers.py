"""Other people's corpora as records: DSTC2's call logs, and ConvLab-3's unified format.

They are those of Henderson, Thomson and Williams (2014), and of Zhu et al. (2023).
"""

import json
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from dialrl.acts import SEVERAL, Act, Condition, Heard, Item, Record, Turn, n_best, reading, word
from dialrl.demos.archives import LARGEST_FILE, is_archive, members
from dialrl.demos.settings import DSTC2_DOMAIN
from dialrl.errors import UserError
from dialrl.files import read_regular
from dialrl.simulators.logs import RULES, SKIPPED, Tally
from dialrl.text import tidy

ItemsByKind = dict[str, tuple[Item, ...]]

_LEADING_USER_KINDS = ("bye", "reqalts", "request", "confirm", "deny", "affirm", "negate", "hello")
_LEADING_SYSTEM_KINDS = ("request", "confirm", "select", "inform", "bye", "reqmore")
_DSTC2_KINDS = {
    "expl-conf": "confirm",
    "welcomemsg": "hello",
    "offer": "inform",
    "canthelp": "nooffer",
}
# The unified format keeps each corpus's own intents. These are those of MultiWOZ and SGD.
_UNIFIED_KINDS = {
    **dict.fromkeys(("recommend", "offer", "inform_intent"), "inform"),
    **dict.fromkeys(("thank", "thank_you"), "thankyou"),
    **dict.fromkeys(("notify_failure", "nobook"), "nooffer"),
    "greet": "hello",
    "goodbye": "bye",
    "req_more": "reqmore",
    "request_alts": "reqalts",
    "affirm_intent": "affirm",
    "negate_intent": "negate",
}
_PARTS = {"test": "test", "val": "validation", "dev": "validation", "train": "training"}


def _one_user_act(found: ItemsByKind) -> Act:
    """Other corpora give an utterance several acts, where a record has one with several items."""
    act = _first_of((*_LEADING_USER_KINDS, "inform"), found)
    return act if act.kind == "inform" else Act(act.kind, act.slots + found.get("inform", ()))


def _one_system_act(found: ItemsByKind, excluded: tuple[str, ...] = ()) -> Act:
    """A no-match (`nooffer`) comes before an offer, and an offer before a question."""
    informed = found.get("inform", ())
    if "nooffer" in found:
        return Act("inform", (("name", "none"), *found["nooffer"]), excluded)
    if any(slot == "name" for slot, _ in informed):
        return Act("inform", informed)
    return _first_of(_LEADING_SYSTEM_KINDS, found)


def _first_of(preferred: tuple[str, ...], found: ItemsByKind) -> Act:
    kind = next((kind for kind in (*preferred, *found) if kind in found), "null")
    return Act(kind, found.get(kind, ()))


def read_dstc2(source: Path) -> list[Record]:
    """The calls of an archive or folder, in the order of their names however they are stored."""
    calls, labelled = {}, set()
    for path, content in members(source, ("log.json", "label.json")):
        if path.name.lower() == "label.json":  # it holds what the live system did not know
            labelled.add(path.parent)
            continue
        where = f"{source}, call {tidy(str(path.parent)):.200}"
        with reading(where):
            turns = _dstc2_turns(json.loads(content))
        calls[path.parent] = Record(turns, path.parent.name, DSTC2_DOMAIN, where=where)
    if unlogged := labelled - calls.keys():
        call = tidy(str(min(unlogged)))
        raise UserError(f"{source}, call {call:.200}: it has a label.json but no log.json.")
    if not calls:
        raise UserError(f"{source} holds no DSTC2 calls: no folder in it has a log.json.")
    return sorted(calls.values(), key=lambda call: (call.id, call.where))


def _dstc2_turns(log: dict[str, Any]) -> tuple[Turn, ...]:
    """In a DSTC2 turn the system speaks first, so each reply is taken from the turn after."""
    heard = [
        n_best([_heard(entry) for entry in turn["input"]["live"]["slu-hyps"]])
        for turn in log["turns"]
    ]
    replies = [_system_act(turn["output"]["dialog-acts"]) for turn in log["turns"][1:]]
    return tuple(map(Turn, heard, [*replies, None]))


def _dstc2_items(acts: list[dict[str, Any]]) -> ItemsByKind:
    found: ItemsByKind = {}
    for act in acts:
        items = tuple(_item(word(slot), word(value)) for slot, value in act["slots"])
        kind = _DSTC2_KINDS.get(word(act["act"]), word(act["act"]))
        found[kind] = found.get(kind, ()) + items
    return found


def _item(slot: str, value: str) -> Item:
    if slot == "slot":
        return value, None
    return (None if slot == "this" else slot), value


def _heard(entry: dict[str, Any]) -> Heard:
    return Heard(_one_user_act(_dstc2_items(entry["slu-hyp"])), float(entry["score"]))


def _system_act(acts: list[dict[str, Any]]) -> Act:
    found = _dstc2_items(acts)
    excluded = tuple(str(name) for _, name in found.get("canthelp.exception", ()) if name)
    return _one_system_act(found, excluded)


def read_unified(source: Path, entity: str | None, tally: Tally) -> Iterator[Record]:
    """Of a corpus on several domains, only the dialogues that keep to the domain `entity`.

    Without an `entity`, every dialogue with every act, and its labelled beliefs.
    """
    with reading(str(source)):
        dialogues = json.loads(_content(source))
        if not isinstance(dialogues, list):
            raise ValueError("expected a list of dialogues (JSON Lines files end in .jsonl)")
    found = []
    for number, dialogue in enumerate(dialogues, start=1):
        name = dialogue.get("dialogue_id", number) if isinstance(dialogue, dict) else number
        where = f"{source}, dialogue {name!r:.80}"
        with reading(where):
            topics = set(map(_topic, dialogue.get("domains", ()))) - {"general"}
        found.append((where, topics, dialogue))
    several = len({topic for _, topics, _ in found for topic in topics}) > 1
    for where, topics, dialogue in found:
        if entity and several and topics != {_topic(entity)}:
            tally[SKIPPED][f"not about '{entity}' alone"] += 1
            continue
        with reading(where):
            spoken = dialogue["turns"]
            turns = tuple(_unified_turns(spoken, tally) if entity else _whole_turns(spoken))
            yield Record(turns, where=where, part=_part(dialogue.get("data_split")))


def _topic(name: str) -> str:
    """SGD calls the domain `restaurant` Restaurants_1 and Restaurants_2."""
    return re.sub(r"s?(_\d+)?$", "", word(name), count=1)


def _part(split: Any) -> str | None:
    if not split:
        return None
    found = (part for sign, part in _PARTS.items() if sign in word(split))
    if (part := next(found, None)) is None:
        raise ValueError(f"data_split is {split!r:.40}, and not train, validation or test")
    return part


def _content(source: Path) -> bytes:
    if not (source.is_dir() or is_archive(source)):
        return read_regular(source, LARGEST_FILE)
    found = [content for _, content in members(source, ("dialogues.json",))]
    if len(found) != 1:
        raise UserError(
            f"{source} holds {len(found)} files called dialogues.json, where ConvLab-3's unified"
            " format has one. Give a .jsonl file, or use demos=dstc2 for DSTC2's layout."
        )
    return found[0]


def _acts_in(turns: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    return (act for turn in turns for acts in turn["dialogue_acts"].values() for act in acts)


def _unified_items(speaker: str, turns: list[dict[str, Any]]) -> ItemsByKind:
    found: ItemsByKind = {}
    for act in _acts_in(turns):
        intent, slot = word(act["intent"]), word(act.get("slot") or "")
        kind = _UNIFIED_KINDS.get(intent, intent)
        if (speaker, kind) == ("user", "select"):  # in SGD the user takes up an offer
            kind = "inform" if slot else "ack"
        if slot in ("place_name", f"{_topic(act.get('domain') or '')}_name"):
            slot = "name"
        written = word("" if act.get("value") is None else act["value"])
        values = tuple(filter(None, map(str.strip, written.split("|"))))
        items: tuple[Item, ...] = tuple((slot, value) for value in values) or ((slot, None),)
        if speaker == "user" and len(values) > 1:
            items = ((slot, Condition(any_of=values)),)
        is_about_a_slot = bool(slot) and not intent.endswith(("_intent", "_count"))
        found[kind] = found.get(kind, ()) + items * is_about_a_slot
    return found


def _sides(turns: list[dict[str, Any]]) -> list[tuple[str, list[dict[str, Any]]]]:
    """What each speaker says before the other does, from the user's first words on."""
    by_speaker = groupby(turns, lambda turn: word(turn["speaker"]))
    sides = [(speaker, list(spoken)) for speaker, spoken in by_speaker]
    if strangers := {speaker for speaker, _ in sides} - {"user", "system"}:
        raise ValueError(f"the speaker '{min(strangers):.40}' is neither user nor system")
    if sides and sides[0][0] == "system":
        del sides[0]  # the opening is not a decision
    return sides


def _whole_turns(turns: list[dict[str, Any]]) -> Iterator[Turn]:
    def item(act: dict[str, Any]) -> Item:
        name = "-".join(word(act.get(part) or "") for part in ("domain", "intent", "slot"))
        return name.rstrip("-"), word(act.get("value") or "") or None

    sides = [spoken for _, spoken in _sides(turns)]
    for at in range(0, len(sides), 2):
        user, *reply = (Act(SEVERAL, tuple(map(item, _acts_in(s)))) for s in sides[at : at + 2])
        yield Turn((Heard(user),), reply[0] if reply else None, belief=sides[at][-1].get("state"))


def _unified_turns(turns: list[dict[str, Any]], tally: Tally) -> Iterator[Turn]:
    sides = _sides(turns)
    for at in range(0, len(sides), 2):
        user, *reply = (_unified_items(*side) for side in sides[at : at + 2])
        if at + 2 >= len(sides) and not user and not any(reply):
            tally[RULES]["a last exchange without acts is taken as goodbyes"] += 1
            user, reply = {"bye": ()}, [{"bye": ()}]
        yield Turn(
            n_best([Heard(_one_user_act(user))]), _one_system_act(reply[0]) if reply else None
        )
