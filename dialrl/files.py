"""Writing files so that a crash leaves them whole, and reading those that anyone may have made."""

import json
import math
import os
import re
import reprlib
import uuid
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from dialrl.errors import UserError

_PARTIAL = ".partial"
_MOST_JSON_BYTES = 100_000_000
_MOST_DEPTH = 30
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def write_atomically(path: Path, content: bytes | Iterable[bytes]) -> None:
    partial = path.with_name(f".{uuid.uuid4().hex}{_PARTIAL}")
    try:
        with partial.open("wb") as file:
            file.writelines([content] if isinstance(content, bytes | bytearray) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


def remove_partial_files(folder: Path) -> None:
    """Clear away what a killed writer left. Nothing may be writing there now."""
    for partial in folder.rglob(f".*{_PARTIAL}"):
        partial.unlink()


def read_regular(path: Path, limit: int) -> bytes:
    """At most `limit` bytes. Pipes and devices are refused, since reading one might never end."""
    if path.stat().st_size > limit:
        raise UserError(f"{path} is too large: such a file may take {limit:,} bytes.")
    if not path.is_file():
        raise UserError(f"{path} is not a plain file.")
    with path.open("rb") as file:
        return file.read(path.stat().st_size)


def read_json(path: Path, *, printable: bool = False) -> Any:
    """A JSON file as `plain` data. A missing file raises FileNotFoundError."""
    try:
        return plain(json.loads(read_regular(path, _MOST_JSON_BYTES)), printable=printable)
    except RecursionError:
        raise UserError(f"{path} is damaged: it is nested too deeply.") from None
    except ValueError as error:
        raise UserError(f"{path} is damaged: {error}.") from error


def plain(value: Any, *, printable: bool = False, depth: int = 0) -> Any:
    """A copy that holds only what JSON can, with finite numbers. Anything else is a ValueError.

    With `printable`, each character that a terminal would obey becomes a question mark.
    """
    if depth > _MOST_DEPTH:
        raise ValueError("it is nested too deeply")
    if isinstance(value, str):
        return _UNPRINTABLE.sub("?", value) if printable else value
    if isinstance(value, list | tuple):
        return [plain(item, printable=printable, depth=depth + 1) for item in value]
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        keys = plain(list(value), printable=printable)
        items = plain(list(value.values()), printable=printable, depth=depth)
        return dict(zip(keys, items, strict=True))
    if isinstance(value, int) and abs(value) >= 2**63:
        raise ValueError("it holds a number that is too large")
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError("it holds a number that is not finite")
    if value is None or isinstance(value, int | float):
        return value
    raise ValueError("it holds something other than numbers, texts, lists and named keys")


def require(value: Any, shape: Any, name: str = "content") -> None:
    """Raise a ValueError that names the first part of `value` that lacks this shape.

    A shape is a type, a constant, `[shape]` for a list, a dict of the keys that must be present,
    `{str: shape}` for any keys, or a tuple of alternatives. An `int` is a count, and a `float` is
    any number that 32 bits hold.
    """
    if isinstance(shape, tuple):
        for alternative in shape[:-1]:
            with suppress(ValueError):
                return require(value, alternative, name)
        return require(value, shape[-1], name)
    if isinstance(shape, list) and isinstance(value, list):
        for item in value:
            require(item, shape[0], name)
    elif isinstance(shape, dict) and isinstance(value, dict):
        for key, inner in (dict.fromkeys(value, shape[str]) if str in shape else shape).items():
            if key not in value:
                raise ValueError(f"it has no {key}")
            require(value[key], inner, key)
    elif not _is_a(value, shape):
        raise ValueError(f"{name} cannot be {reprlib.repr(value)}")


def _is_a(value: Any, shape: Any) -> bool:
    if shape is int:
        return type(value) is int and value >= 0
    if shape is float:
        return type(value) in (int, float) and abs(value) < 4e38
    return isinstance(value, shape) if isinstance(shape, type) else value == shape


def spreadsheet_safe(text: str) -> str:
    """An apostrophe keeps a spreadsheet from taking a cell for a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
