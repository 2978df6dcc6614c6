"""Msgpack files that say what they are and carry a checksum."""

import zlib
from pathlib import Path
from typing import Any

import msgpack

from dialrl.errors import UserError
from dialrl.files import write_atomically

SUFFIX = ".msgpack"


def write(path: Path, kind: str, version: int, content: dict[str, Any]) -> None:
    body = msgpack.packb(content)
    sealed = {"format": f"dialrl {kind}", "version": version, "crc32": zlib.crc32(body)}
    write_atomically(path, msgpack.packb({**sealed, "content": body}))


def read(path: Path, kind: str, newest: int) -> dict[str, Any]:
    opening = msgpack.packb("format") + msgpack.packb(f"dialrl {kind}")
    with path.open("rb") as file:
        start = file.read(256)
        if opening not in start and not opening.startswith(start[1:]):
            raise UserError(f"{path} is not a dialrl {kind}.")
        packed = start + file.read()
    try:
        sealed = msgpack.unpackb(packed)
        if sealed["version"] > newest:
            raise UserError(f"{path} comes from a later release of dialrl. Upgrade to read it.")
        if zlib.crc32(sealed["content"]) != sealed["crc32"]:
            raise ValueError("wrong checksum")
        return {**msgpack.unpackb(sealed["content"])}
    except (ValueError, KeyError, TypeError, msgpack.UnpackException) as error:
        raise UserError(f"The {kind} {path} is cut short or damaged. Use another copy.") from error
