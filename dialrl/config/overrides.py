"""The `key=value` words of a command line.

Values follow Hydra's grammar, but for paths, which are taken as typed so that they need no inner
quotes.
"""

import itertools
import json
import math
import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException

from dialrl.errors import UserError

# Each key and its value as typed. Only Hydra's own keys keep a + prefix; a deletion is `~key`.
Overrides = dict[str, str]

_NEVER_SWEPT = {"out", "resume", "save"}
_PATHS = {*_NEVER_SWEPT, "init", "checkpoint", "domain", "demos.path", "sim.kb", "sim.goals"}
_MOST_JOBS = 10_000
_QUOTED = re.compile(r"""(['"])((?:(?!\1).)*)\1""")


def from_words(words: Iterable[str]) -> Overrides:
    overrides = {}
    for word in words:
        key, equals, value = word.lstrip("+").partition("=")
        if not re.fullmatch(r"~?[\w./@-]+", key) or not (equals or key.startswith("~")):
            raise UserError(
                f"Cannot read '{word}'. Write each setting as key=value, without spaces."
            )
        overrides[word.partition("=")[0] if is_hydra_key(key) else key] = value
    return overrides


def is_hydra_key(key: str) -> bool:
    return key.lstrip("+~").startswith(("hydra/", "hydra."))


def from_values(values: Mapping[str, Any]) -> Overrides:
    """Overrides from Python values. A string is read as it would be on the command line."""
    return {
        key.lstrip("+"): (
            os.fspath(value)
            if isinstance(value, str | os.PathLike)
            else json.dumps(value, default=lambda array: array.tolist())
        )
        for key, value in values.items()
    }


def _parsed(key: str, text: str) -> Override | None:
    if key in _PATHS:
        return None
    try:
        return OverridesParser.create().parse_override(f"key={text}")
    except HydraException:
        return None


def is_literal(key: str, text: str) -> bool:
    """Whether the value is text to take as it stands, which Hydra must not see."""
    return _parsed(key, text) is None


def is_swept(key: str, text: str) -> bool:
    parsed = _parsed(key, text)
    return parsed is not None and parsed.is_sweep_override()


def value_of(key: str, text: str) -> Any:
    if (parsed := _parsed(key, text)) is None:
        quoted = _QUOTED.fullmatch(text)
        return quoted[2] if quoted else None if text == "null" else text
    if parsed.is_sweep_override():
        raise UserError(f"{key}={text} names several values. Add -m to run each of them.")
    value = parsed.value()
    return getattr(value, "text", value)


def choices(key: str, text: str) -> list[str]:
    """The values that a sweep gives this key."""
    if key in _PATHS:
        return [text] if key in _NEVER_SWEPT else _split_paths(text)
    parsed = _parsed(key, text)
    if parsed is None or not parsed.is_sweep_override():
        return [text]
    if not parsed.is_discrete_sweep() or text.startswith("glob("):
        raise UserError(f"Cannot sweep {key}={text}. List the values, or use hydra/sweeper=optuna.")
    try:
        return list(itertools.islice(parsed.sweep_string_iterator(), _MOST_JOBS + 1))
    except (ValueError, HydraException) as error:
        raise UserError(f"Cannot sweep {key}={text}: its step must not be 0.") from error


def _split_paths(text: str) -> list[str]:
    """Split at commas, but for those within quotes or within the name of a file that exists."""
    pieces, paths = text.split(","), []
    while pieces:
        joined = (",".join(pieces[:count]) for count in range(len(pieces), 1, -1))
        whole = (path for path in joined if os.path.exists(path) or _QUOTED.fullmatch(path))
        paths.append(next(whole, pieces[0]))
        pieces = pieces[paths[-1].count(",") + 1 :]
    return paths


def expand(overrides: Overrides) -> list[Overrides]:
    """Every combination of the swept values."""
    options = [choices(key, text) for key, text in overrides.items()]
    if math.prod(map(len, options)) > _MOST_JOBS:
        raise UserError(f"That sweep has over {_MOST_JOBS} jobs, which is the most. Split it up.")
    return [dict(zip(overrides, values, strict=True)) for values in itertools.product(*options)]


def without_interpolation(text: str) -> str:
    """`text`, escaped so that OmegaConf reads any `${` in it as those two characters."""
    return re.sub(r"(\\*)\$\{", lambda found: found[1] * 2 + r"\${", text)
