"""Claiming a folder, so that a run never overwrites another or shares one."""

import itertools
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from dialrl.errors import UserError
from dialrl.runs import checkpoints
from dialrl.runs.records import CONFIG, METRICS, SUMMARY

RESUME = "resume"
SETUP = f"{RESUME}/setup.msgpack"
SWEEP = "sweep.json"
_LOCK = ".lock"
_SIGNS_OF_A_RUN = (SETUP, SWEEP, CONFIG, METRICS, SUMMARY, checkpoints.FOLDER)


def refuse_taken(out: str | None) -> None:
    if out is None:
        return
    folder = Path(out)
    if folder.exists() and not folder.is_dir():
        raise UserError(f"out={out} is a file. Name a folder.")
    if any((folder / name).exists() for name in _SIGNS_OF_A_RUN):
        resumable = (folder / SETUP).exists() or (folder / SWEEP).exists()
        mend = ", or go on with it by resume=" if resumable else ""
        raise UserError(f"{out} already holds a run. Choose another out={mend}.")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The operating system holds the lock, so a killed process leaves none behind."""
    from filelock import FileLock, Timeout

    try:
        held = FileLock(folder / _LOCK, timeout=0).acquire()
    except Timeout:
        raise UserError(f"Another process is writing {folder}. Wait for it, or stop it.") from None
    with held:
        yield


@contextmanager
def claimed(out: str | None, label: str) -> Iterator[Path]:
    """A locked folder that held no run. It is removed again if nothing usable gets into it."""
    folder = Path(out).absolute() if out else _new_folder(label)
    made = [path for path in (folder, *folder.parents) if not path.exists()] if out else [folder]
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        refuse_taken(str(folder))
        try:
            yield folder
        except BaseException:
            if made and not any((folder / name).exists() for name in (SETUP, SWEEP, SUMMARY)):
                shutil.rmtree(folder, ignore_errors=True)
                for parent in made[1:]:
                    with suppress(OSError):
                        parent.rmdir()
            raise


def _new_folder(label: str) -> Path:
    stem = f"{datetime.now():%Y%m%d-%H%M%S}-{label}"
    for attempt in itertools.count(1):
        folder = Path.cwd() / "outputs" / (stem if attempt == 1 else f"{stem}-{attempt}")
        folder.parent.mkdir(exist_ok=True)
        with suppress(FileExistsError):
            folder.mkdir()
            break
    return folder
