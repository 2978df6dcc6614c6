"""DSTC2's call logs (Henderson, Thomson and Williams, 2014) in PyDial's dialogue acts."""

import json
from pathlib import Path
from typing import Any

from dialrl.acts import (
    Act,
    Heard,
    Item,
    ItemsByKind,
    Record,
    Turn,
    n_best,
    one_system_act,
    one_user_act,
    reading,
    word,
)
from dialrl.demos.archives import members
from dialrl.errors import UserError

_DOMAIN = "CamRestaurants"
_KINDS = {"expl-conf": "confirm", "welcomemsg": "hello", "offer": "inform", "canthelp": "nooffer"}


def read(source: Path) -> list[Record]:
    """The calls of an archive or folder, in the order of their names however they are stored."""
    calls, labelled = {}, set()
    for path, content in members(source, ("log.json", "label.json")):
        if path.name.lower() == "label.json":  # it holds what the live system did not know
            labelled.add(path.parent)
            continue
        where = f"{source}, call {path.parent}"
        with reading(where):
            turns = _turns(json.loads(content))
        calls[path.parent] = Record(turns, path.parent.name, _DOMAIN, where=where)
    if unlogged := labelled - calls.keys():
        raise UserError(f"{source}, call {min(unlogged)}: it has a label.json but no log.json.")
    if not calls:
        raise UserError(f"{source} holds no DSTC2 calls: no folder in it has a log.json.")
    return sorted(calls.values(), key=lambda call: (call.id, call.where))


def _turns(log: dict[str, Any]) -> tuple[Turn, ...]:
    """In a DSTC2 turn the system speaks first, so each reply is taken from the turn after."""
    heard = [
        n_best([_heard(entry) for entry in turn["input"]["live"]["slu-hyps"]])
        for turn in log["turns"]
    ]
    replies = [_system_act(turn["output"]["dialog-acts"]) for turn in log["turns"][1:]]
    return tuple(map(Turn, heard, [*replies, None]))


def _items_by_kind(acts: list[dict[str, Any]]) -> ItemsByKind:
    found: ItemsByKind = {}
    for act in acts:
        items = tuple(_item(word(slot), word(value)) for slot, value in act["slots"])
        kind = _KINDS.get(word(act["act"]), word(act["act"]))
        found[kind] = found.get(kind, ()) + items
    return found


def _item(slot: str, value: str) -> Item:
    if slot == "slot":
        return value, None
    return (None if slot == "this" else slot), value


def _heard(entry: dict[str, Any]) -> Heard:
    return Heard(one_user_act(_items_by_kind(entry["slu-hyp"])), float(entry["score"]))


def _system_act(acts: list[dict[str, Any]]) -> Act:
    found = _items_by_kind(acts)
    excluded = tuple(name for _, name in found.get("canthelp.exception", ()) if name)
    return one_system_act(found, excluded)
