"""Files inside a folder, a tar or a zip, read in place: no path that an archive names is opened."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

from dialrl.errors import UserError
from dialrl.files import read_regular
from dialrl.text import tidy

LARGEST_FILE = 2**30  # bytes, unpacked; a file is parsed whole
_MOST_FILES = 200_000  # in a folder
# Real corpora unpack to about 30 times their size. An archive bomb unpacks to a thousand or more.
_MOST_GROWTH, _ALWAYS_ALLOWED = 200, 2**26

_OPENERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ": lzma.open, b"BZh": bz2.open}
_ENDINGS = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.xz", ".txz", ".tar.bz2")
# zipfile raises RuntimeError for a password or a compression that it lacks.
_DAMAGE = (
    tarfile.TarError,
    zipfile.BadZipFile,
    lzma.LZMAError,
    zlib.error,
    EOFError,
    RuntimeError,
    ValueError,
)


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(_ENDINGS)


def files_under(folder: Path) -> list[Path]:
    """In order of name, hidden ones aside. It follows links, but enters each folder only once."""
    files, seen, pending = list[Path](), set[Path](), [folder]
    while pending:
        if not (path := pending.pop()).is_dir():
            files.append(path)
        elif (real := path.resolve()) not in seen:
            seen.add(real)
            pending += sorted(path.glob("[!.]*"), reverse=True)
        if len(files) + len(seen) > _MOST_FILES:
            raise UserError(
                f"{folder} holds over {_MOST_FILES:,} files. Name the corpus's own folder."
            )
    return files


class _Allowance:
    """How many more bytes may be unpacked from a file."""

    def __init__(self, source: Path, most: float = float("inf")) -> None:
        self._source = source
        self._left = self._most = min(
            max(_ALWAYS_ALLOWED, _MOST_GROWTH * source.stat().st_size), most
        )

    def spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise UserError(
                f"{self._source} unpacks to over {self._most / 2**20:,.0f} MB, the limit for a file"
                " of its size. If it is a real corpus, unpack it, or split it."
            )


class _Unpacked(io.RawIOBase):
    """A file's content, decompressed if need be, for as long as its allowance lasts."""

    def __init__(self, source: Path, allowance: _Allowance) -> None:
        with source.open("rb") as file:
            start = file.read(8)
        opener = next((each for sign, each in _OPENERS.items() if start.startswith(sign)), open)
        self._stream, self._allowance = opener(source, "rb"), allowance

    def readinto(self, buffer: Any) -> int:
        self._allowance.spend(size := self._stream.readinto(buffer))
        return size

    def close(self) -> None:
        self._stream.close()


def unpacked(source: Path) -> bytes:
    """A plain or compressed file's content."""
    with _unpacking(source), _Unpacked(source, _Allowance(source, LARGEST_FILE)) as stream:
        return stream.readall()


@contextmanager
def _unpacking(source: Path) -> Iterator[None]:
    """Turns damage to a compressed file into a message."""
    try:
        yield
    except (*_DAMAGE, OSError) as error:
        if isinstance(error, OSError) and error.filename:
            raise  # the operating system's refusal, which names its own cause
        cause = str(error).partition("\n")[0].rstrip(":")[:100]
        raise UserError(
            f"{source} cannot be read to its end: it is cut off, damaged or not an archive"
            f" ({tidy(cause)}). Copy or download it again."
        ) from None


def members(source: Path, names: tuple[str, ...]) -> Iterator[tuple[PurePosixPath, bytes]]:
    """The path within `source` and the content of each file that has one of these names."""
    allowance = _Allowance(source)

    def wanted(name: str, size: int = 0) -> bool:
        if PurePosixPath(name).name.lower() not in names:
            return False
        if size > LARGEST_FILE:
            raise UserError(f"{source}: {name!r:.80} is over the limit of 1 GB for one file.")
        allowance.spend(size)
        return True

    with _unpacking(source):
        if source.is_dir():
            for path in (path for path in files_under(source) if wanted(path.name)):
                yield PurePosixPath(path.relative_to(source)), read_regular(path, LARGEST_FILE)
        elif source.suffix.lower() == ".zip":
            with zipfile.ZipFile(source) as archive:
                for entry in archive.infolist():
                    if wanted(entry.filename, entry.file_size):
                        with archive.open(entry) as file:
                            yield PurePosixPath(entry.filename), file.read(entry.file_size + 1)
        else:
            stream = _Unpacked(source, _Allowance(source))
            with stream, tarfile.open(fileobj=stream, mode="r|") as tar:
                for member in (member for member in tar if wanted(member.name, member.size)):
                    if member.islnk() or member.issym():
                        raise UserError(
                            f"{source}: {tidy(member.name):.80} is a link, not a file. Pack the"
                            " archive again with tar --dereference --hard-dereference."
                        )
                    if content := tar.extractfile(member):
                        yield PurePosixPath(member.name), content.read()
                _check_end(tar)


def _check_end(tar: tarfile.TarFile) -> None:
    """tarfile stops quietly at a cut between members, and never reaches the closing checksum."""
    assert tar.fileobj is not None
    if not tar.fileobj.read(tarfile.BLOCKSIZE):
        raise EOFError("no end-of-archive marker")
    while tar.fileobj.read(2**20):
        pass
