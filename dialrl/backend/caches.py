"""Where results that can be computed again are kept."""

import hashlib
import os
from pathlib import Path

import platformdirs

_STARTED_WITH = "_DIALRL_SOURCES"  # in the environment, so that worker processes have it too


def cache_folder(name: str) -> Path:
    """It may not exist yet, and may be unwritable."""
    return Path(os.environ.get("DIALRL_CACHE") or platformdirs.user_cache_dir("dialrl")) / name


def note_sources() -> None:
    """Vouch that this process runs the package as it is on disk. A notebook may have patched it."""
    os.environ[_STARTED_WITH] = _digest_of_sources()


def running_sources() -> str | None:
    """The digest of the code that is running, or None if the files may no longer show that code."""
    noted = os.environ.get(_STARTED_WITH)
    return noted if noted and noted == _digest_of_sources() else None


def _digest_of_sources() -> str:
    files = sorted(Path(__file__).parent.rglob("[!.]*.py"))
    return hashlib.sha256(b"\0".join(map(Path.read_bytes, files))).hexdigest()
