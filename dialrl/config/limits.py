"""Checking a config's values against the `limits:` that stand beside its keys.

A limit reads `int [1, replay]`, `float (0, 1]`, `ints [1, 4096]`, `floats [0, 1]`, `bool`,
`one of a, b`, `text`, `texts` or `path`. It may end in `or range`, for a number or `[low, high]`,
and then in `or null`. A bound may name a sibling key.
Clauses may follow, each after a semicolon:

- `if clip is not none and double is true`: the key does nothing otherwise. `or` also joins tests.
- `when acting`: the key matters beyond training, or if a simulator's, beyond simulated users.
- `formerly 0`: what a stored config meant before this key existed.

Values and limits are given by dotted key, such as `algo.replay`.
"""

import json
import math
import os
import re
from functools import cache
from typing import Any, NamedTuple

from dialrl.config.hydra import parse_value
from dialrl.errors import UserError
from dialrl.runs.records import Config

_NUMBER = r"-?(?:inf|\d[\d.e+-]*)|[a-z_]\w*"
_RANGE = re.compile(rf"(int|float)(s?) ([\[(])({_NUMBER}), *({_NUMBER})([\])])")
_TEST = re.compile(r"([\w.]+) is( not)? (\S+)")
_LARGEST = {"int": 2**31 - 1, "float": 3e38}  # what the compiled programs' 32 bits hold
_LONGEST_LIST = 16


class BadKey(UserError):
    """A mistake that lies in one key."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


class Limit(NamedTuple):
    """What one key may hold, and when it matters."""

    kind: str  # such as `int [1, 9]` or `path`
    or_range: bool
    nullable: bool
    condition: str | None
    when_acting: bool
    formerly: str | None


Limits = dict[str, Limit]


@cache
def parse_limit(key: str, text: str) -> Limit:
    first, *rest = (part.strip() for part in text.split(";"))
    kind = first.removesuffix(" or null").removesuffix(" or range")
    clauses = dict(clause.partition(" ")[::2] for clause in rest)
    tests = re.split(" and | or ", clauses["if"]) if "if" in clauses else []
    is_kind = _RANGE.fullmatch(kind) or re.fullmatch("bool|texts?|path|one of .+", kind)
    if (
        not (is_kind and all(map(_TEST.fullmatch, tests)))
        or clauses.keys() - {"if", "when", "formerly"}
        or clauses.get("when", "acting") != "acting"
    ):
        raise UserError(
            f"The limit of {key} cannot be read: {text}\n"
            "Write one such as `float [0, 1]`, `int [1, inf)`, `bool`, `one of a, b` or `path`."
        )
    endings = " or range" in first, first.endswith(" or null")
    return Limit(kind, *endings, clauses.get("if"), "when" in clauses, clauses.get("formerly"))


def anchored(path: str) -> str:
    """A path that exists is made absolute, so that a run can be resumed from anywhere."""
    path = os.path.expanduser(path)
    return os.path.abspath(path) if os.path.exists(path) else path


def shown(value: Any) -> str:
    """A value as it would be typed."""
    if isinstance(value, str | float):
        return str(value)[:200]
    return json.dumps(value, separators=(",", ":"), default=str)[:200]


def checked(values: Config, limits: Limits) -> Config:
    """The values, each in the type that its limit names. One without a limit stays as it is."""
    for key in limits:
        if values.get(key, "???") == "???":
            raise UserError(f"{key} is missing from the config. Give it a value.")
    # A key that bounds another is checked first, so that a mistake in it is blamed on it.
    bounded = [key for key in limits if _named_bounds(limits[key].kind)]
    values = dict(values)
    for key in (*(key for key in limits if key not in bounded), *bounded):
        values[key] = _checked(key, values, limits[key])
    return values


@cache
def _named_bounds(kind: str) -> bool:
    match = _RANGE.fullmatch(kind)
    return bool(match and any(re.match("(?!inf$)[a-z_]", end) for end in match.group(4, 5)))


def _sibling(key: str, name: str) -> str:
    return key[: key.rfind(".") + 1] + name


def _checked(key: str, values: Config, limit: Limit) -> Any:
    value, kind = values[key], limit.kind
    if value is None and limit.nullable:
        return None
    if match := _RANGE.fullmatch(kind):
        number, many, *bounds = match.groups()
        is_range = limit.or_range and isinstance(value, list)
        value = _checked_numbers(key, values, number, many or "s" * is_range, *bounds)
        if is_range and (len(value) != 2 or value[0] > value[1]):
            raise BadKey(key, f"{key}={shown(value)} will not do: give one number or [low,high].")
        return value
    if kind.startswith("one of "):
        fits, wanted = shown(value) in kind.removeprefix("one of ").split(", "), kind
    elif kind == "bool":
        fits, wanted = isinstance(value, bool), "true or false"
    elif kind == "texts":
        fits = isinstance(value, list) and all(isinstance(item, str) for item in value)
        wanted = "a list of texts"
    else:
        fits = isinstance(value, str) and value != "" and "\0" not in value
        wanted = "a path" if kind == "path" else "some text"
    if not fits:
        raise BadKey(key, f"{key}={shown(value)} will not do: it must be {wanted}.")
    return value


def _checked_numbers(
    key: str, values: Config, kind: str, many: str, opening: str, low: str, high: str, closing: str
) -> Any:
    value = values[key]
    try:
        ends = [values.get(_sibling(key, end), end) for end in (low, high)]
        lowest = -math.inf if ends[0] is None else float(ends[0])
        highest = math.inf if ends[1] is None else float(ends[1])
    except (ValueError, TypeError, OverflowError):
        raise UserError(f"The limit of {key} has a bound that is not a number.") from None
    items = value if many and isinstance(value, list) else [value]
    if len(items) > _LONGEST_LIST:
        raise BadKey(key, f"{key} will not do: it has {len(items)} items. Give at most 16.")
    if bool(many) == isinstance(value, list) and all(
        _is_number(item, kind)
        and (item >= lowest if opening == "[" else item > lowest)
        and (item <= highest if closing == "]" else item < highest)
        for item in items
    ):
        numbers = [int(item) if kind == "int" else float(item) for item in items]
        return numbers if many else numbers[0]

    low, high = (
        f"{name} ({values[name]})" if (name := _sibling(key, end)) in values else end
        for end in (low, high)
    )
    if high == "inf" and kind == "int":
        high, closing = str(_LARGEST[kind]), "]"
    bounds = [] if low == "-inf" else [f"{'at least' if opening == '[' else 'above'} {low}"]
    bounds += [] if high == "inf" else [f"{'at most' if closing == ']' else 'below'} {high}"]
    noun = "whole number" if kind == "int" else "number"
    what = f"a list of {noun}s in square brackets, each" if many else f"a {noun},"
    wanted = f"{what} {' and '.join(bounds) or 'finite'}"
    raise BadKey(key, f"{key}={shown(value)} will not do: it must be {wanted}.")


def _is_number(value: Any, kind: str) -> bool:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return False
    return abs(value) <= _LARGEST[kind] and (kind == "float" or value == math.floor(value))


def unmet_condition(key: str, values: Config, limit: Limit) -> str | None:
    """The key's condition with whole names in it, if that is false. An absent key is null."""

    def whole(name: str) -> str:
        return _sibling(key, name) if _sibling(key, name) in values else name

    def holds(test: str) -> bool:
        name, *negated, other = test.replace(" is ", " ").split()
        wanted = values[whole(other)] if whole(other) != other else parse_value(other)
        return (values.get(whole(name)) == wanted) != bool(negated)

    if limit.condition is None:
        return None
    if any(all(map(holds, clause.split(" and "))) for clause in limit.condition.split(" or ")):
        return None
    return _TEST.sub(lambda t: f"{whole(t[1])} is{t[2] or ''} {whole(t[3])}", limit.condition)
