"""Claiming a folder, so that a run never overwrites another or shares one."""

import itertools
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from dialrl.errors import UserError
from dialrl.runs.records import CONFIG, DIALOGUES, METRICS, SUMMARY

CHECKPOINTS, RESUME, TENSORBOARD = "checkpoints", "resume", "tensorboard"
SETUP = f"{RESUME}/setup.msgpack"
SWEEP = "sweep.json"
_LOCK = ".lock"
_SIGNS_OF_A_RUN = (SETUP, SWEEP, CONFIG, METRICS, SUMMARY, DIALOGUES, CHECKPOINTS)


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


def refuse_links(folder: Path, *names: str) -> None:
    """Writing through a link would leave the folder, and opening a pipe might never end."""
    for top in (folder / name for name in names or (*_SIGNS_OF_A_RUN, RESUME, TENSORBOARD)):
        for path in itertools.chain([top], top.rglob("*")):
            if path.is_symlink() or (path.exists() and not (path.is_file() or path.is_dir())):
                raise UserError(f"{path} is a link or a special file. Put a plain copy there.")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The operating system holds the lock, so a killed process leaves none behind."""
    from filelock import FileLock, Timeout

    refuse_links(folder, _LOCK)
    try:
        held = FileLock(folder / _LOCK, timeout=0).acquire()
    except Timeout:
        raise UserError(f"Another process is writing {folder}. Wait for it, or stop it.") from None
    with held:
        yield


@contextmanager
def claimed(out: str | None, label: str) -> Iterator[Path]:
    """A locked folder that held no run. If nothing usable gets into it, it is left as it was."""
    folder = Path(out).absolute() if out else Path.cwd() / "outputs"
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    if not out:
        made.insert(0, folder := _new_folder(folder, label))
    ours = [folder / name for name in (*_SIGNS_OF_A_RUN, RESUME, TENSORBOARD, _LOCK)]
    ours = made[:1] or [path for path in ours if not os.path.lexists(path)]
    with locked(folder):
        refuse_taken(str(folder))
        try:
            refuse_links(folder)
            yield folder
        except BaseException:
            if not any((folder / name).exists() for name in (SETUP, SWEEP, SUMMARY)):
                for path in ours:
                    shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
                for parent in made[1:]:
                    with suppress(OSError):
                        parent.rmdir()
            raise


def _new_folder(parent: Path, label: str) -> Path:
    name = re.sub(r"[^\w.-]", "_", label)[:60]  # it may come from another person's checkpoint
    stem = f"{datetime.now():%Y%m%d-%H%M%S}-{name}"
    for attempt in itertools.count(1):
        folder = parent / (stem if attempt == 1 else f"{stem}-{attempt}")
        with suppress(FileExistsError):
            folder.mkdir()
            break
    return folder
