"""Fetching the real data sets. Nothing else in dialrl uses the network."""

import hashlib
import io
import json
import lzma
import tarfile
import tempfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import pooch
import requests

from dialrl.domains.datasets import DSTC2_CALLS, DataSet
from dialrl.errors import UserError

GITHUB = "https://github.com"
TIMEOUT = 30  # seconds of silence

# The calls are taken from a copy of the whole corpus. GitHub may compress it differently from one
# day to the next, so the checksum is of the names and contents of the files that are kept.
CORPUS = "Cici1217/DSTC2ChatBotByRasa/archive/dff1f799571ef2e03b193105a47580eb33b732d9.zip"
CALLS_SHA256 = "7906c93254e331c42f7dc1557dd75f1c4ed81edcac37c3c405871bf159dcf90b"
CALLS_PER_CONDITION = 180


def fetch(data_set: DataSet, host: str) -> Iterator[tuple[str, bool]]:
    """Each file's name once it is verified, and whether it had to be downloaded."""
    pooch.get_logger().setLevel("WARNING")
    host, folder, any_new = host.rstrip("/"), data_set.folder, False
    folder.mkdir(parents=True, exist_ok=True)
    for name, checksum in data_set.checksums.items():
        path = folder / name
        new = not path.is_file() or pooch.file_hash(str(path)) != checksum
        if new:
            _download(f"{host}/{data_set.source}/{name}", path, checksum)
        any_new |= new
        yield name, new
    if DSTC2_CALLS in data_set.built:
        new = not _holds_the_calls(folder / DSTC2_CALLS)
        if new:
            _fetch_calls(f"{host}/{CORPUS}", folder / DSTC2_CALLS)
        any_new |= new
        yield DSTC2_CALLS, new
    if any_new:
        notice = f"Source: {GITHUB}/{data_set.source}\nCredit: {data_set.credit}\n"
        (folder / "NOTICE.txt").write_text(f"{notice}Licence: {data_set.licence}\n", "utf-8")


def _download(url: str, path: Path, checksum: str | None) -> None:
    """Pooch moves a file into place only once it is whole and its checksum is right."""
    downloader = pooch.HTTPDownloader(timeout=TIMEOUT, chunk_size=2**16)
    try:
        pooch.retrieve(url, checksum, path.name, path.parent, downloader=downloader)
    except requests.HTTPError as error:
        status = str(error).partition(" for url")[0]
        raise UserError(f"Cannot download {url}: the server says {status}.") from error
    except requests.exceptions.ChunkedEncodingError as error:
        raise UserError(f"The download of {url} was cut off. Run the command again.") from error
    except requests.RequestException as error:
        raise UserError(
            f"Cannot download {url}: no connection. Check the network, and run the command again."
        ) from error
    except ValueError as error:
        raise _wrong_checksum(url) from error
    path.chmod(path.parent.stat().st_mode & 0o666)  # it began as a private temporary file


def _wrong_checksum(url: str) -> UserError:
    return UserError(
        f"What came from {url} has the wrong checksum, so it was not kept. It is damaged or is "
        "another file. Run the command again, or try another --mirror."
    )


def _fetch_calls(url: str, path: Path) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".download") as scratch:
        corpus, packed = Path(scratch, "corpus.zip"), Path(scratch, path.name)
        _download(url, corpus, None)
        try:
            with zipfile.ZipFile(corpus) as archive:
                _pack(_chosen_files(archive), packed)
        except (zipfile.BadZipFile, zlib.error, LookupError, ValueError, TypeError) as error:
            raise _wrong_checksum(url) from error
        if not _holds_the_calls(packed):
            raise _wrong_checksum(url)
        packed.replace(path)


def _chosen_files(archive: zipfile.ZipFile) -> Iterator[tuple[str, bytes]]:
    """Of each condition's training calls, those whose paths have the lowest hashes.

    A call is passed over if the caller's comment may hold an e-mail address.
    """
    root = archive.namelist()[0].split("/")[0] + "/rasa/data/file"
    training = archive.read(f"{root}/dstc2_train.flist").decode().split()
    by_condition = defaultdict[str, list[str]](list)
    for call in sorted(training, key=lambda call: hashlib.sha256(call.encode()).digest()):
        chosen = by_condition[call.split("/")[0]]
        if len(chosen) < CALLS_PER_CONDITION:
            task = json.loads(archive.read(f"{root}/{call}/label.json"))["task-information"]
            if "@" not in (task["feedback"]["comments"] or ""):
                chosen.append(call)
    for call in sorted(call for calls in by_condition.values() for call in calls):
        for name in ("label.json", "log.json"):
            yield f"data/{call}/{name}", archive.read(f"{root}/{call}/{name}")


def _pack(files: Iterable[tuple[str, bytes]], path: Path) -> None:
    with tarfile.open(path, "w:xz", preset=1) as tar:
        for name, content in files:
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))


def _holds_the_calls(path: Path) -> bool:
    digest = hashlib.sha256()
    try:
        with tarfile.open(path) as tar:
            for member in tar:
                if file := tar.extractfile(member):
                    digest.update(member.name.encode() + file.read())
    except (FileNotFoundError, tarfile.TarError, lzma.LZMAError, EOFError):
        return False
    return digest.hexdigest() == CALLS_SHA256
