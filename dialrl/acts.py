"""Dialogue acts in words, and their one notation: `inform(area=north, price<300, food!=thai)`."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import Any, NamedTuple

from dialrl.errors import UserError
from dialrl.text import tidy

Limit = float | date


class Bound(NamedTuple):
    limit: Limit
    strict: bool = False  # the limit itself is left out


@dataclass(frozen=True)
class Condition:
    """What a cell must be. It stands in an act where a value does, and every part must hold.

    A list cell such as `Drama, Romance` *has* each of its items, a cell of free text has its
    words, and any other cell has only itself. A missing cell meets no condition.
    """

    any_of: tuple[str, ...] = ()  # colour={red, blue}
    all_of: tuple[str, ...] = ()  # genre~drama, genre~romance
    none_of: tuple[str, ...] = ()  # colour!=red, or colour!={red, blue}
    low: Bound | None = None  # price>300 or price>=300, in the column's own unit
    high: Bound | None = None  # opened<2019-03-01

    @classmethod
    def of(cls, sign: str, *operands: Any) -> "Condition":
        """One comparison, such as `Condition.of("<", 300)` or `Condition.of("!=", "red")`."""
        if sign in ("<", "<=", ">", ">=") and len(operands) == 1:
            bound = Bound(_limit(operands[0]), strict="=" not in sign)
            return cls(high=bound) if "<" in sign else cls(low=bound)
        if sign not in _SETS or not operands:
            raise ValueError(f"{sign!r:.20} of {len(operands)} values is not a condition")
        return cls(**{_SETS[sign]: tuple(dict.fromkeys(map(_text, operands)))})  # type: ignore[arg-type]

    def __and__(self, other: "Condition") -> "Condition":
        """Both at once. Of two `any_of`, the later one stands, as the later of two values does."""
        lows, highs = filter(None, (self.low, other.low)), filter(None, (self.high, other.high))
        return Condition(
            other.any_of or self.any_of,
            tuple(dict.fromkeys(self.all_of + other.all_of)),
            tuple(dict.fromkeys(self.none_of + other.none_of)),
            max(lows, default=None),
            min(highs, key=lambda bound: (bound.limit, not bound.strict), default=None),
        )

    def to_plain(self) -> dict[str, Any]:
        """For JSON, such as `{">=": 100, "<": 300}` or `{"!=": ["red"]}`."""
        plain: dict[str, Any] = {sign: list(getattr(self, part)) for sign, part in _SETS.items()}
        plain = {sign: values for sign, values in plain.items() if values}
        for sign, bound in ((">", self.low), ("<", self.high)):
            if bound:
                limit = bound.limit
                written = (
                    str(limit) if isinstance(limit, date) else limit if limit % 1 else int(limit)
                )
                plain[sign + "=" * (not bound.strict)] = written
        return plain

    @classmethod
    def from_plain(cls, plain: Any) -> "Condition":
        """Raises `ValueError` for what `to_plain` cannot have written."""
        if not plain:
            raise ValueError("a condition is empty")
        whole = cls()
        for sign, given in plain.items():
            whole &= cls.of(sign, *(given if isinstance(given, list | tuple) else [given]))
        return whole


_SETS = {"=": "any_of", "~": "all_of", "!=": "none_of"}


def _text(value: Any) -> str:
    if not isinstance(value, str | int | float):
        raise ValueError(f"expected text but found {value!r:.40}")
    return str(value)


def _limit(given: Any) -> Limit:
    with suppress(ValueError, TypeError, OverflowError):
        if isinstance(given, date) or re.fullmatch(r"\d{4}-\d\d-\d\d", str(given)):
            return date.fromisoformat(str(given)[:10])
        if math.isfinite(float(given)):
            return float(given)
    raise ValueError(f"a bound is a plain number or a date such as 2019-03-01, not {given!r:.40}")


Value = str | Condition
Item = tuple[str | None, Value | None]  # a request has no value, and "I don't care" has no slot

MOST_HYPOTHESES, MOST_ITEMS = 100, 32
SEVERAL = "say"  # the kind of a turn whose items each name a domain, an intent and maybe a slot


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
    action: str | tuple[str, ...] | None = None  # the summary action or set, where the log knows it
    belief: dict[str, dict[str, str]] | None = None  # by domain, where a corpus has labelled it


class Record(NamedTuple):
    turns: tuple[Turn, ...]
    id: str = ""
    domain: str | None = None
    success: bool | None = None
    where: str = ""  # the file and the line or call, for messages
    part: str | None = None  # training, validation or test, where the corpus has its own split


def word(text: Any) -> str:
    """A slot, value or act as domains spell it. Logs may hold numbers for numeric values."""
    return _lowered(_text(text))


@lru_cache(2**14)  # a corpus says the same few words again and again
def _lowered(text: str) -> str:
    return tidy(text).lower()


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
        raise UserError(f"{where}: a field has the wrong form ({tidy(str(error)):.200}).") from None
    except (ValueError, OverflowError) as error:
        raise UserError(f"{where}: {tidy(str(error)):.300}.") from None


_ACT = re.compile(r"\s*([A-Za-z]+)\((.*)\)\s*", re.DOTALL)
_QUOTED = r""" "(?:[^"\\]|\\.)*" | '[^']*' """
_ITEM = re.compile(
    rf"""(?P<slot>(?:[^=,<>!~]|!(?!=))*)
         (?:(?P<sign>[<>!=]=|[=<>~])\s*
            (?:\{{(?P<set>(?:{_QUOTED}|[^{{}}"])*+)\}}\s*|(?P<one>(?:{_QUOTED})\s*|[^,]*)))?
         (?:,|\Z)""",
    re.VERBOSE,
)
_MEMBER = re.compile(rf"\s*((?:{_QUOTED})\s*|[^,]+)(?:,|\Z)", re.VERBOSE)


def looks_like_act(text: str) -> bool:
    return bool(_ACT.fullmatch(text))


def parse_act(text: str) -> Act:
    """`request(phone)` has an item without a value, and `inform(=dontcare)` one without a slot.

    The comparisons of one slot become one `Condition`.
    """
    if not (found := _ACT.fullmatch(text)):
        raise UserError(f"Cannot read {text!r:.60} as a dialogue act, such as inform(area=north).")
    items: list[Item] = []
    excluded: list[str] = []
    with reading(f"In {tidy(text):.60}"):
        for slot, value in filter(any, map(_item, _ITEM.finditer(found[2]))):
            held = [at for at, (s, v) in enumerate(items) if s == slot and isinstance(v, Condition)]
            if isinstance(value, Condition) and slot == "name" and items[:1] == [("name", "none")]:
                excluded += value.none_of
            elif isinstance(value, Condition) and held:
                items[held[0]] = slot, items[held[0]][1] & value  # type: ignore[operator]
            else:
                items.append((slot, value))
    return Act(found[1], tuple(items), tuple(excluded))


def _item(found: re.Match[str]) -> Item:
    slot, sign = found["slot"].strip() or None, found["sign"]
    if sign is None or (sign == "=" and found["set"] is None):
        return slot, found["one"] and _unquoted(found["one"])
    members = [found["one"]] if found["set"] is None else _MEMBER.findall(found["set"])
    return slot, Condition.of(sign.replace("==", "="), *map(_unquoted, filter(str.strip, members)))


def _unquoted(text: str) -> str:
    text = text.strip()
    if not re.fullmatch(_QUOTED, text, re.VERBOSE):
        return text
    return re.sub(r"\\(.)", r"\1", text[1:-1]) if text[0] == '"' else text[1:-1]


def format_act(act: Act) -> str:
    items = [format_item(*item) for item in act.slots]
    items += [f"name!={_quoted(name)}" for name in act.excluded]
    return f"{act.kind}({', '.join(items)})"


def format_item(slot: str | None, value: Value | None) -> str:
    if not isinstance(value, Condition):
        return (slot or "") + ("" if value is None else f"={_quoted(value)}")
    parts = []
    for sign, given in value.to_plain().items():
        if sign not in _SETS:
            parts.append(f"{sign}{given}")
        elif sign == "~" or (sign == "!=" and len(given) == 1):
            parts += [sign + _quoted(member) for member in given]
        else:
            parts.append(f"{sign}{{{', '.join(map(_quoted, given))}}}")
    return ", ".join((slot or "") + part for part in parts)


def _quoted(value: str) -> str:
    return json.dumps(value, ensure_ascii=False) if re.search("[,\"'()={}]", value) else value
