"""Text from users and their files: comparing it, showing it safely, and reading it as YAML."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dialrl.errors import UserError

MOST_YAML_BYTES = 1_000_000
_MOST_YAML_DEPTH = 30
_LONGEST_YAML_VALUE = 20_000

_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff\ud800-\udfff]")
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_STEERING = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """The text with a question mark for each character that a terminal would obey or refuse."""
    return _STEERING.sub("?", text)


def tidy(text: str) -> str:
    """One line, singly spaced, with nothing in it that a terminal would obey."""
    if not text.isprintable():
        text = _CONTROLS.sub(" ", _INVISIBLE.sub("", _TERMINAL_CODES.sub("", text)))
    return unicodedata.normalize("NFC", " ".join(text.split()))


def fold(text: str) -> str:
    """Equal for spellings that differ only in case, in width or in a closing full stop."""
    folded = unicodedata.normalize("NFKC", text).upper().casefold().replace("i\u0307", "i")
    return folded.removesuffix(".") or folded


def words(text: str) -> list[str]:
    """Runs of letters and digits, in lower case. Unlike `\\w`, this keeps combining marks."""
    kept = (c if unicodedata.category(c)[0] in "LMN" else " " for c in text.lower())
    return "".join(kept).split()


def some(items: list[str], shown: int = 4) -> str:
    more = f" and {len(items) - shown:,} more" if len(items) > shown else ""
    return ", ".join(items[:shown]) + more


def suggestion(word: str, choices: Iterable[str]) -> str:
    """` Did you mean X?`, or nothing if no choice is close. A dotted key also goes by its end."""
    from rapidfuzz import fuzz

    choices = list(choices)
    spellings = {choice.rpartition(".")[2].casefold(): choice for choice in choices}
    spellings |= {choice.casefold(): choice for choice in choices}
    wanted = word[:200].casefold()
    section = wanted[: wanted.rfind(".") + 1]  # that both start with it says nothing

    def likeness(spelling: str) -> float:
        shared = len(section) if spelling.startswith(section) else 0
        return fuzz.ratio(wanted[shared:], spelling[shared:])

    closest = max(spellings, key=likeness, default="")
    return f" Did you mean {spellings[closest]}?" if closest and likeness(closest) >= 66 else ""


def read_yaml(path: Path, *, as_text: bool = False) -> Any:
    """`parse_yaml` of a file. A missing file raises FileNotFoundError."""
    if path.exists() and not path.is_file():  # reading a pipe or a device might never end
        raise UserError(f"{path} is not a plain file.")
    with path.open("rb") as file:
        return parse_yaml(file.read(MOST_YAML_BYTES + 1), path, as_text=as_text)


def parse_yaml(content: bytes | str, where: object, *, as_text: bool = False) -> Any:
    """Plain data from YAML that anyone may have written. `where` names it in messages.

    With `as_text` every scalar stays text, so that `no` and `007` keep their spelling.
    """
    import yaml

    if len(content) > MOST_YAML_BYTES:
        raise UserError(f"{where} is too large: settings may take {MOST_YAML_BYTES:,} bytes.")
    # Only the slower loaders read the escapes that stand for a path which is not UTF-8.
    is_odd = b"\\uDC" in content if isinstance(content, bytes) else "\\uDC" in content
    base: Any = yaml.BaseLoader if is_odd else yaml.CBaseLoader
    safe = yaml.SafeLoader if is_odd else yaml.CSafeLoader
    try:
        _check_yaml_events(yaml.parse(content, base))
        return yaml.load(content, base if as_text else safe)
    # PyYAML lets built-in errors through for a value that does not suit its tag.
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, TypeError) as error:
        reason = re.sub(r' in "<\w+ string>",', " at", tidy(str(error)))
        raise UserError(f"{where} is not valid YAML: {reason[:200]}.") from error


@dataclass
class _Collection:
    """A YAML list or mapping that has been opened and not yet closed."""

    anchor: str | None
    is_mapping: bool
    start: int  # the document's expanded size when it opened
    children: int = 0
    keys: set[str] = field(default_factory=set)


def _check_yaml_events(events: Iterable[Any]) -> None:
    """Measure the document with its aliases expanded, before anything is built from it."""
    import yaml

    size, sizes, opened = 0, dict[str | None, int](), [_Collection(None, False, 0)]
    for event in events:
        parent = opened[-1]
        if isinstance(event, yaml.CollectionEndEvent):
            sizes[opened.pop().anchor] = size - parent.start
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append(_Collection(event.anchor, type(event) is yaml.MappingStartEvent, size))
            size += 10
        elif isinstance(event, yaml.AliasEvent):
            if any(each.anchor == event.anchor for each in opened):
                raise ValueError(f"*{event.anchor} contains itself")
            size += sizes.get(event.anchor, 0)
        elif isinstance(event, yaml.ScalarEvent):
            if len(event.value) > _LONGEST_YAML_VALUE:
                raise ValueError(f"a value has over {_LONGEST_YAML_VALUE:,} characters")
            if parent.is_mapping and parent.children % 2 == 0:
                if event.value in parent.keys:
                    raise ValueError(f"it sets {event.value} twice")
                parent.keys.add(event.value)
            sizes[event.anchor] = len(event.value) + 10
            size += sizes[event.anchor]
        parent.children += isinstance(event, yaml.NodeEvent)
        if len(opened) > _MOST_YAML_DEPTH:
            raise ValueError(f"it is nested over {_MOST_YAML_DEPTH} levels deep")
        if size > MOST_YAML_BYTES:
            raise ValueError("it holds too many values, counting those that its aliases repeat")
