"""Files inside a folder, a tar or a zip, read in place: no path that an archive names is opened."""

import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO

from dialrl.errors import UserError

LARGEST_MEMBER = 2**30  # bytes; a member is parsed whole

_ENDINGS = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.xz", ".txz", ".tar.bz2")
# zipfile raises RuntimeError for a password or a compression that it lacks.
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error, EOFError, RuntimeError)


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(_ENDINGS)


def files_under(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """In order of name, hidden ones aside. It follows links, but not round a loop."""
    if (real := folder.resolve()) not in above:
        for path in sorted(folder.iterdir()):
            if not path.name.startswith("."):
                yield from files_under(path, (*above, real)) if path.is_dir() else [path]


@contextmanager
def unpacking(source: Path) -> Iterator[None]:
    """Turns damage to a compressed file into a message."""
    try:
        yield
    except (*_DAMAGE, OSError) as error:
        if isinstance(error, OSError) and error.filename:
            raise  # the operating system's refusal, which names its own cause
        cause = str(error).partition("\n")[0].rstrip(":")
        raise UserError(
            f"{source} cannot be read to its end: it is cut off, damaged or not an archive"
            f" ({cause}). Copy or download it again."
        ) from None


def members(source: Path, names: tuple[str, ...]) -> Iterator[tuple[PurePosixPath, bytes]]:
    """The path within `source` and the content of each file that has one of these names."""
    with unpacking(source):
        for name, size, stream in _streams(source, names):
            if size > LARGEST_MEMBER:
                raise UserError(f"{source}: {name} is over the limit of 1 GB for one file.")
            yield PurePosixPath(name), stream.read()


def _streams(source: Path, names: tuple[str, ...]) -> Iterator[tuple[str, int, IO[bytes]]]:
    def wanted(name: str) -> bool:
        return PurePosixPath(name).name.lower() in names

    if source.is_dir():
        for path in files_under(source):
            if wanted(path.name):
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
                if wanted(member.name) and (member.islnk() or member.issym()):
                    raise UserError(
                        f"{source}: {member.name} is a link, not a file. Pack the archive again"
                        " with tar --dereference --hard-dereference."
                    )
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
