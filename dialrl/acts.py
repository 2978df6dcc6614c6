"""Dialogue acts in words, and their one notation: `inform(area=north, food="modern european")`."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple

from dialrl.errors import UserError
from dialrl.text import tidy

Item = tuple[str | None, str | None]  # a request has no value, and "I don't care" has no slot
ItemsByKind = dict[str, tuple[Item, ...]]

MOST_HYPOTHESES, MOST_ITEMS = 100, 32

_LEADING_USER_KINDS = ("bye", "reqalts", "request", "confirm", "deny", "affirm", "negate", "hello")
_LEADING_SYSTEM_KINDS = ("request", "confirm", "select", "inform", "bye", "reqmore")


class Act(NamedTuple):
    kind: str
    slots: tuple[Item, ...] = ()
    excluded: tuple[str, ...] = ()  # the names in "there is nothing other than ..."


class Heard(NamedTuple):
    """One entry of an n-best list."""

    act: Act
    p: float = 1.0


class Turn(NamedTuple):
    """The user speaks, then the system answers, unless the log ends first."""

    user: tuple[Heard, ...]
    system: Act | None
    action: str | None = None  # the summary action, where the log knows it


class Record(NamedTuple):
    turns: tuple[Turn, ...]
    id: str = ""
    domain: str | None = None
    success: bool | None = None
    where: str = ""  # the file and the line or call, for messages


def word(text: Any) -> str:
    """A slot, value or act as domains spell it. Logs may hold numbers for numeric values."""
    if not isinstance(text, str | int | float):
        raise ValueError(f"expected text but found {text!r:.40}")
    return _lowered(str(text))


@lru_cache(2**14)  # a corpus says the same few words again and again
def _lowered(text: str) -> str:
    return tidy(text).lower()


def one_user_act(found: ItemsByKind) -> Act:
    """Other corpora give an utterance several acts, where PyDial has one with several items."""
    act = _first_of((*_LEADING_USER_KINDS, "inform"), found)
    return act if act.kind == "inform" else Act(act.kind, act.slots + found.get("inform", ()))


def one_system_act(found: ItemsByKind, excluded: tuple[str, ...] = ()) -> Act:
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


def n_best(entries: list[Heard]) -> tuple[Heard, ...]:
    """The entries, if their confidences can be probabilities."""
    if len(entries) > MOST_HYPOTHESES or any(len(act.slots) > MOST_ITEMS for act, _ in entries):
        raise ValueError(f"a user turn may have {MOST_HYPOTHESES} acts of {MOST_ITEMS} slots each")
    if not all(0 <= entry.p <= 1.001 for entry in entries):
        raise ValueError("a confidence is not between 0 and 1")
    total = sum(entry.p for entry in entries)
    if total > 1.02:  # leaves room for confidences rounded to two places
        raise ValueError(f"the confidences of one user turn add up to {total:.3g}, more than 1")
    return tuple(entries)


@contextmanager
def reading(where: str) -> Iterator[None]:
    """Turns whatever is wrong with the JSON being picked apart into a message about `where`."""
    try:
        yield
    except KeyError as error:
        raise UserError(f"{where}: the field {error} is missing.") from None
    except (TypeError, AttributeError, IndexError, RecursionError) as error:
        raise UserError(f"{where}: a field has the wrong form ({error}).") from None
    except (ValueError, OverflowError) as error:
        raise UserError(f"{where}: {error}.") from None


_ACT = re.compile(r"\s*([A-Za-z]+)\((.*)\)\s*", re.DOTALL)
_ITEM = re.compile(
    r"""(?P<slot>[^=,]*)
        (?:=\s*(?:(?P<json>"(?:[^"\\]|\\.)*")\s*|'(?P<quoted>[^']*)'\s*|(?P<bare>[^,]*)))?
        (?:,|\Z)""",
    re.VERBOSE,
)


def looks_like_act(text: str) -> bool:
    return bool(_ACT.fullmatch(text))


def parse_act(text: str) -> Act:
    """`request(phone)` has an item without a value, and `inform(=dontcare)` one without a slot."""
    if not (found := _ACT.fullmatch(text)):
        raise UserError(f"Cannot read {text!r:.60} as a dialogue act, such as inform(area=north).")
    items: list[Item] = []
    for item in _ITEM.finditer(found[2]):
        value = item["quoted"] if item["quoted"] is not None else item["bare"]
        if item["json"]:
            value = re.sub(r"\\(.)", r"\1", item["json"][1:-1])
        if item["slot"].strip() or value is not None:
            items.append((item["slot"].strip() or None, value))
    return Act(found[1], tuple(items))


def format_act(act: Act) -> str:
    items = [
        (slot or "") + ("" if value is None else f"={_quoted(value)}") for slot, value in act.slots
    ]
    items += [f"name!={_quoted(name)}" for name in act.excluded]
    return f"{act.kind}({', '.join(items)})"


def _quoted(value: str) -> str:
    return json.dumps(value, ensure_ascii=False) if re.search("[,\"'()=]", value) else value
