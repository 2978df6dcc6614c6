"""Checking a config against the `limits:` block that stands beside its keys.

A limit reads `int [1, replay]`, `float (0, 1]`, `ints [1, 4096]`, `floats [0, 1]`, `bool`,
`one of a, b`, `text` or `path`, and may end in `or null`. A bound may name a sibling key.
"""

import difflib
import json
import math
import os
import re
from collections.abc import Iterable
from typing import Any

from dialrl.errors import UserError
from dialrl.runs.records import Config

_RANGE = re.compile(r"(int|float)(s?) ([\[(])(\S+), *(\S+)([\])])")
_LARGEST = {"int": 2**31 - 1, "float": 3e38}  # what the compiled programs' 32 bits hold


class BadKey(UserError):
    """A mistake that lies in one key."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


def checked(section: Config, prefix: str = "") -> Config:
    """The section without its limits, with each value in the type that its limit names."""
    values = {key: value for key, value in section.items() if key != "limits"}
    limits = section.get("limits", {})
    if missing := limits.keys() - values.keys():
        raise UserError(f"{prefix}{min(missing)} is missing from the config. Give it a value.")
    return {key: _checked(key, values, limits, prefix) for key in values}


def known_keys(section: Config, prefix: str = "") -> list[str]:
    """Every key that has a limit, which is every key that something reads."""
    keys = [prefix + key for key in section.get("limits", ())]
    for key, value in section.items():
        if isinstance(value, dict) and key != "limits":
            keys += known_keys(value, f"{prefix}{key}.")
    return keys


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the closest choice, or nothing if none is close."""
    spellings = {choice.rpartition(".")[2].lower(): choice for choice in choices}
    spellings |= {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(word.lower(), spellings, n=1, cutoff=0.7)
    return f" Did you mean {spellings[close[0]]}?" if close else ""


def anchored(path: str) -> str:
    """A path that exists is made absolute, so that a run can be resumed from anywhere."""
    path = os.path.expanduser(path)
    return os.path.abspath(path) if os.path.exists(path) else path


def _checked(key: str, values: Config, limits: Config, prefix: str) -> Any:
    value = values[key]
    if key not in limits:
        if key == "name" and prefix:
            return value
        if isinstance(value, dict) and ("limits" in value or "name" in value):
            return checked(value, f"{prefix}{key}.")
        hint = suggestion(prefix + key, [prefix + known for known in limits])
        raise UserError(f"Nothing reads the key {prefix}{key}.{hint} Remove it from the config.")

    limit = limits[key].removesuffix(" or null")
    if value is None and limit != limits[key]:
        return None

    def bound(word: str) -> float | None:
        return _checked(word, values, limits, prefix) if word in values else float(word)

    if match := _RANGE.fullmatch(limit):
        kind, many, opening, low, high, closing = match.groups()
        lowest, highest = bound(low), bound(high)
        items = value if many and isinstance(value, list) else [value]
        if bool(many) == isinstance(value, list) and all(
            _is_number(item, kind)
            and (lowest is None or (item >= lowest if opening == "[" else item > lowest))
            and (highest is None or (item <= highest if closing == "]" else item < highest))
            for item in items
        ):
            numbers = [int(item) if kind == "int" else float(item) for item in items]
            return numbers if many else numbers[0]
        named = [f"{prefix}{end} ({values[end]})" if end in values else end for end in (low, high)]
        wanted = _range_in_words(kind, bool(many), opening, named[0], named[1], closing)
    elif limit.startswith("one of "):
        if (value if isinstance(value, str) else json.dumps(value)) in limit[7:].split(", "):
            return value
        wanted = limit
    elif limit == "bool":
        if isinstance(value, bool):
            return value
        wanted = "true or false"
    elif limit == "texts":
        if isinstance(value, list) and all(isinstance(item, str) for item in value):
            return value
        wanted = "a list of texts"
    elif limit in ("text", "path"):
        if isinstance(value, str) and value:
            return anchored(value) if limit == "path" else value
        wanted = "a path" if limit == "path" else "some text"
    else:
        raise UserError(f"The limit of {prefix}{key} cannot be read: {limits[key]}")
    shown = value if isinstance(value, str | float) else json.dumps(value, separators=(",", ":"))
    raise BadKey(prefix + key, f"{prefix}{key}={shown} will not do: it must be {wanted}.")


def _is_number(value: Any, kind: str) -> bool:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return False
    return abs(value) <= _LARGEST[kind] and (kind == "float" or value == math.floor(value))


def _range_in_words(kind: str, many: bool, opening: str, low: str, high: str, closing: str) -> str:
    noun = "whole number" if kind == "int" else "number"
    if high == "inf" and kind == "int":
        high, closing = str(_LARGEST[kind]), "]"
    ends = [] if low == "-inf" else [f"{'at least' if opening == '[' else 'above'} {low}"]
    ends += [] if high == "inf" else [f"{'at most' if closing == ']' else 'below'} {high}"]
    what = f"a list of {noun}s in square brackets, each" if many else f"a {noun},"
    return f"{what} {' and '.join(ends) or 'finite'}"
