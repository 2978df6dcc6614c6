"""The `key=value` words of a command line.

Values follow Hydra's grammar. Paths and other texts are taken as typed, so that they need no inner
quotes.
"""

import itertools
import json
import math
import os
import re
from collections.abc import Container, Iterable, Mapping
from typing import Any

from dialrl.config.hydra import is_sweep, parse_value, sweep_values
from dialrl.errors import UserError

# Each key and its value as typed. A key keeps its + only where that can add it: in Hydra's own
# config, and to a user's class. A deletion is `~key`.
Overrides = dict[str, str]

MOST_JOBS = 10_000
_QUOTED = re.compile(r"""(['"])((?:(?!\1).)*)\1""")


def from_words(words: Iterable[str]) -> Overrides:
    overrides = {}
    for word in words:
        key, equals, value = word.partition("=")
        if not re.fullmatch(r"(~|\+*)[\w./@-]+", key) or not (equals or key.startswith("~")):
            raise UserError(
                f"Cannot read '{word}'. Write each setting as key=value, without spaces."
            )
        overrides[_key(key)] = value
    return overrides


def from_values(values: Mapping[str, Any]) -> Overrides:
    """Overrides from Python values. A string is read as it would be on the command line."""
    return {_key(key): _text(key, value) for key, value in values.items()}


def _key(typed: str) -> str:
    bare = typed.lstrip("+")
    return typed if is_hydra_key(bare) or bare.startswith(("algo.", "sim.")) else bare


def _text(key: str, value: Any) -> str:
    if isinstance(value, str | os.PathLike):
        return os.fsdecode(value)
    try:
        return json.dumps(value, default=lambda array: array.tolist(), ensure_ascii=False)
    except (AttributeError, TypeError, ValueError):
        raise UserError(f"{key} cannot be a {type(value).__name__}. Give a plain value.") from None


def is_hydra_key(key: str) -> bool:
    return key.lstrip("+~").startswith(("hydra/", "hydra."))


def text_of(text: str) -> str | None:
    """The value of a key that holds a path or another text."""
    quoted = _QUOTED.fullmatch(text)
    return quoted[2] if quoted else None if text == "null" else text


def value_of(key: str, text: str) -> Any:
    """The value of any other key."""
    if is_sweep(text):
        raise UserError(f"{key}={text} names several values. Add -m to run each of them.")
    return parse_value(text)


def choices(key: str, text: str, text_keys: Container[str] = ()) -> list[str]:
    """The values that a sweep gives this key."""
    if key.lstrip("+") in text_keys:
        return _split_paths(text)
    values = sweep_values(text, MOST_JOBS + 1) if is_sweep(text) else [text]
    if values is None:
        raise UserError(f"Cannot sweep {key}={text}. List the values, or use hydra/sweeper=optuna.")
    return values


def _split_paths(text: str) -> list[str]:
    """Split at commas, but for those within quotes or within the name of a file that exists."""
    pieces, paths = text.split(","), []
    while pieces:
        joined = (",".join(pieces[:count]) for count in range(min(len(pieces), 32), 1, -1))
        whole = (path for path in joined if os.path.exists(path) or _QUOTED.fullmatch(path))
        paths.append(next(whole, pieces[0]))
        pieces = pieces[paths[-1].count(",") + 1 :]
    return paths


def expand(overrides: Overrides, text_keys: Container[str] = ()) -> list[Overrides]:
    """Every combination of the swept values."""
    options = [choices(key, text, text_keys) for key, text in overrides.items()]
    refuse_too_many(math.prod(map(len, options)))
    return [dict(zip(overrides, values, strict=True)) for values in itertools.product(*options)]


def refuse_too_many(jobs: int) -> None:
    if jobs > MOST_JOBS:
        raise UserError(f"That sweep has over {MOST_JOBS} jobs, which is the most. Split it up.")
