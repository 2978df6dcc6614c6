"""dialrl's own format for demonstrations: one dialogue on each line."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dialrl.acts import Act, Condition, Heard, Item, Record, Turn, n_best, reading, word
from dialrl.demos.archives import unpacked
from dialrl.errors import UserError
from dialrl.text import tidy

VERSION = 1  # a later dialrl must go on reading every earlier version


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
    text, number, start = _text(path).replace("\r\n", "\n").replace("\r", "\n"), 1, 0
    # Files joined end to end keep their byte-order marks.
    for line in re.finditer(r"[^\s\ufeff][^\n]*", text):
        number, start = number + text.count("\n", start, line.start()), line.start()
        with reading(where := f"{path}, line {number}"):
            yield _record(_parse(line[0].rstrip("\ufeff \t")), where)


def _text(path: Path) -> str:
    content = unpacked(path)
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UserError(f"{path}, line {line}: this is not text in UTF-8. Save it so.") from None


def _present(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _plain(act: Act) -> dict[str, Any]:
    slots = [(s, v.to_plain() if isinstance(v, Condition) else v) for s, v in act.slots]
    return _present(act=act.kind, slots=slots or None, **{"except": act.excluded or None})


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
        raise ValueError(f"{what} has no field {strays[0]!r:.40}, only {', '.join(known)}")
    return fields


def _list(plain: Any, what: str) -> list[Any]:
    if not isinstance(plain, list):
        raise ValueError(f"{what} must be a list, not {json.dumps(plain):.40}")
    return plain


def _record(plain: Any, where: str) -> Record:
    fields = _fields(plain, "a dialogue")
    if (version := fields["version"]) != VERSION:
        is_newer = isinstance(version, int) and version > VERSION
        mend = "Upgrade dialrl" if is_newer else f'Write "version": {VERSION}'
        raise ValueError(f"this dialrl does not read format version {version!r:.20}. {mend}")
    turns = tuple(map(_turn, _list(fields["turns"], "'turns'")))
    if any(turn.system is None for turn in turns[:-1]):
        raise ValueError("only the last turn may lack 'system'")
    domain = tidy(str(fields["domain"])) if "domain" in fields else None
    success = fields["success"] if isinstance(fields.get("success"), bool) else None
    return Record(turns, str(fields.get("id", "")), domain, success, where)


def _turn(plain: Any) -> Turn:
    fields = _fields(plain, "a turn", ("user", "system", "action"))
    user = fields["user"] if isinstance(fields["user"], list) else [fields["user"]]
    entries = [_fields(entry, "a user act", ("act", "slots", "p")) for entry in user]
    system = None
    if "system" in fields:
        system = _act(_fields(fields["system"], "a system act", ("act", "slots", "except")))
    return Turn(
        n_best([Heard(_act(entry), _confidence(entry.get("p", 1.0))) for entry in entries]),
        system,
        _action(fields["action"]) if "action" in fields else None,
    )


def _action(plain: Any) -> str | tuple[str, ...]:
    return tuple(map(word, plain)) if isinstance(plain, list) else word(plain)


def _confidence(plain: Any) -> float:
    if isinstance(plain, bool) or not isinstance(plain, int | float):
        raise ValueError(f"'p' must be a number, not {json.dumps(plain):.40}")
    return float(plain)


def _act(fields: dict[str, Any]) -> Act:
    slots = fields.get("slots", [])
    pairs = map(list, slots.items()) if isinstance(slots, dict) else _list(slots, "'slots'")
    excluded = _list(fields.get("except", []), "'except'")
    return Act(word(fields["act"]), tuple(map(_item, pairs)), tuple(map(word, excluded)))


def _item(pair: Any) -> Item:
    if not isinstance(pair, list) or len(pair) != 2:
        raise ValueError(f"each of 'slots' must be [slot, value], not {json.dumps(pair):.40}")
    slot, value = pair
    if isinstance(value, dict):
        value = Condition.from_plain(value)
    elif value is not None and not isinstance(value, str):  # text stays as it was written
        value = word(value)
    return None if slot is None else word(slot) or None, value
