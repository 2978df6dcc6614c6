"""Writing files so that a crash or a full disk leaves the old content whole."""

import os
import uuid
from pathlib import Path

_PARTIAL = ".partial"


def write_atomically(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{uuid.uuid4().hex}{_PARTIAL}")
    try:
        with partial.open("wb") as file:
            file.write(content)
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
