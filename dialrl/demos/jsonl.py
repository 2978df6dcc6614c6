"""dialrl's own format for demonstrations: one dialogue on each line. See docs/demonstrations.md."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dialrl.demos.records import Act, Heard, Item, Record, Turn, n_best, reading, word

VERSION = 1


def to_line(record: Record) -> str:
    """The record as JSON, with its line end."""
    turns = [
        _present(
            user=[{**_plain(heard.act), "p": heard.p} for heard in turn.user],
            system=turn.system and _plain(turn.system),
            action=turn.action,
        )
        for turn in record.turns
    ]
    about = _present(domain=record.domain, id=record.id or None, success=record.success)
    return json.dumps({"version": VERSION, **about, "turns": turns}, ensure_ascii=False) + "\n"


def read(path: Path) -> Iterator[Record]:
    with path.open("rb") as lines:
        for number, line in enumerate(lines, start=1):
            where = f"{path}, line {number}"
            with reading(where):
                text = line.decode("utf-8-sig").strip()
                if text:
                    yield _record(_parse(text), where)


def _present(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _plain(act: Act) -> dict[str, Any]:
    return _present(act=act.kind, slots=act.slots or None, **{"except": act.excluded or None})


def _parse(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        raise ValueError(f"this is not one whole dialogue in JSON ({cause})") from None


def _fields(plain: Any, what: str, known: tuple[str, ...] | None = None) -> dict[str, Any]:
    """A JSON object with its keys in lower case. A misspelt key would lose data silently."""
    if not isinstance(plain, dict):
        raise ValueError(f"{what} must be a JSON object, not {json.dumps(plain):.40}")
    fields = {key.lower(): value for key, value in plain.items() if value is not None}
    if known and (strays := sorted(fields.keys() - {*known, "meta"})):
        raise ValueError(f"{what} has no field '{strays[0]}'; its fields are {', '.join(known)}")
    return fields


def _list(plain: Any, what: str) -> list[Any]:
    if not isinstance(plain, list):
        raise ValueError(f"{what} must be a list, not {json.dumps(plain):.40}")
    return plain


def _record(plain: Any, where: str) -> Record:
    fields = _fields(plain, "a dialogue")
    if fields["version"] != VERSION:
        raise ValueError(f"this dialrl reads format version {VERSION}, not {fields['version']!r}")
    turns = tuple(map(_turn, _list(fields["turns"], "'turns'")))
    if any(turn.system is None for turn in turns[:-1]):
        raise ValueError("only the last turn may lack 'system'")
    domain = str(fields["domain"]) if "domain" in fields else None
    return Record(turns, str(fields.get("id", "")), domain, fields.get("success"), where)


def _turn(plain: Any) -> Turn:
    fields = _fields(plain, "a turn", ("user", "system", "action"))
    user = fields["user"] if isinstance(fields["user"], list) else [fields["user"]]
    entries = [_fields(entry, "a user act", ("act", "slots", "p")) for entry in user]
    system = None
    if "system" in fields:
        system = _act(_fields(fields["system"], "a system act", ("act", "slots", "except")))
    return Turn(
        n_best([Heard(_act(entry), float(entry.get("p", 1.0))) for entry in entries]),
        system,
        word(fields["action"]) if "action" in fields else None,
    )


def _act(fields: dict[str, Any]) -> Act:
    slots = fields.get("slots", [])
    pairs = map(list, slots.items()) if isinstance(slots, dict) else _list(slots, "'slots'")
    excluded = _list(fields.get("except", []), "'except'")
    return Act(word(fields["act"]), tuple(map(_item, pairs)), tuple(map(word, excluded)))


def _item(pair: Any) -> Item:
    if not isinstance(pair, list) or len(pair) != 2:
        raise ValueError(f"each of 'slots' must be [slot, value], not {json.dumps(pair):.40}")
    slot, value = (None if part is None else word(part) for part in pair)
    return slot, value
