"""Results that can be computed again, kept on disk. A cache may cost time but never a result."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import platformdirs

from dialrl.files import write_atomically

_CHECKSUM = hashlib.sha256().digest_size


def cache_folder(name: str) -> Path:
    """It may not exist yet, and may be unwritable."""
    return Path(os.environ.get("DIALRL_CACHE") or platformdirs.user_cache_dir("dialrl")) / name


class Cache(NamedTuple):
    """A folder of checksummed entries, of which the least recently used make room for new ones.

    A key must cover all that went into its entry, code included: see `fingerprints.cache_key`.
    Under the key None, nothing is kept or found.
    """

    name: str
    megabytes: float

    def get(self, key: str | None) -> bytes | None:
        """A damaged entry counts as missing, so that the next `put` replaces it."""
        if key is None:
            return None
        path, whole = cache_folder(self.name) / key, b""
        with suppress(OSError):
            whole = path.read_bytes()
            os.utime(path)
        content = whole[_CHECKSUM:]
        return content if whole[:_CHECKSUM] == _checksum(key, content) else None

    def put(self, key: str | None, content: bytes) -> None:
        """A full or unwritable disk only loses the entry."""
        folder, room = cache_folder(self.name), self.megabytes * 2**20 - len(content)
        if key is None or room < 0:
            return
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            _shrink(folder, room)
            write_atomically(folder / key, _checksum(key, content) + content)


def _checksum(key: str, content: bytes) -> bytes:
    return hashlib.sha256(key.encode() + content).digest()


def _shrink(folder: Path, room: float) -> None:
    entries = []
    for entry in os.scandir(folder):
        with suppress(OSError):  # another process may have just removed it
            entries.append((entry.stat().st_mtime, max(entry.stat().st_size, 4096), entry.path))
    for _, size, path in sorted(entries, reverse=True):
        room -= size
        if room < 0:
            with suppress(OSError):
                os.unlink(path)
