"""Files inside a folder, a tar or a zip, read in place: no path that an archive names is opened."""

import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from dialrl.errors import UserError

LARGEST_MEMBER = 2**30  # bytes; a member is parsed whole

_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error, EOFError, OSError)


def members(source: Path, names: tuple[str, ...]) -> Iterator[tuple[PurePosixPath, bytes]]:
    """The path within `source` and the content of each file that has one of these names."""
    try:
        for name, size, stream in _streams(source, names):
            if size > LARGEST_MEMBER:
                raise UserError(f"{source}: {name} is over the limit of 1 GB for one file.")
            yield PurePosixPath(name), stream.read()
    except _DAMAGE as error:
        cause = str(error).splitlines()[0].rstrip(":")
        raise UserError(
            f"{source} cannot be read to its end: it is cut off, damaged or not an archive"
            f" ({cause}). Copy or download it again."
        ) from None


def _streams(source: Path, names: tuple[str, ...]) -> Iterator[tuple[str, int, IO[bytes]]]:
    def wanted(name: str) -> bool:
        return PurePosixPath(name).name.lower() in names

    if source.is_dir():
        for path in sorted(source.rglob("*")):
            if wanted(path.name) and path.is_file():
                with path.open("rb") as stream:
                    yield path.relative_to(source).as_posix(), path.stat().st_size, stream
    elif source.suffix.lower() == ".zip":
        with zipfile.ZipFile(source) as archive:
            for entry in archive.infolist():
                if wanted(entry.filename):
                    yield entry.filename, entry.file_size, archive.open(entry)
    else:
        with tarfile.open(source) as tar:
            for member in tar:
                if member.isfile() and wanted(member.name) and (file := tar.extractfile(member)):
                    yield member.name, member.size, file
            _check_end(tar)


def _check_end(tar: tarfile.TarFile) -> None:
    """tarfile stops quietly at a cut between members, and never reaches the closing checksum."""
    assert tar.fileobj is not None
    if not tar.fileobj.read(tarfile.BLOCKSIZE):
        raise EOFError("no end-of-archive marker")
    while tar.fileobj.read(2**20):
        pass
