"""Fetching the real data sets. Nothing else in dialrl uses the network."""

import hashlib
import io
import json
import lzma
import re
import shutil
import tarfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import requests

from dialrl.domains.datasets import DSTC2_CALLS, DataSet
from dialrl.errors import UserError
from dialrl.files import write_atomically

GITHUB = "https://github.com"
TIMEOUT = 30  # seconds of silence
LARGEST = 64 * 2**20  # bytes in one file

# The calls are fetched one by one from a copy of the corpus. The checksum is of their names and
# contents, since compressors differ between machines.
CORPUS = "Cici1217/DSTC2ChatBotByRasa/raw/dff1f799571ef2e03b193105a47580eb33b732d9/rasa/data/file"
CALLS_SHA256 = "7906c93254e331c42f7dc1557dd75f1c4ed81edcac37c3c405871bf159dcf90b"
CALLS_PER_CONDITION = 180

Progress = Callable[[int, int], None]  # told how many calls are here, and of how many


def fetch(data_set: DataSet, host: str, progress: Progress) -> Iterator[tuple[str, bool]]:
    """Each file's name once it is verified, and whether it had to be downloaded."""
    host, folder, any_new = host.rstrip("/"), data_set.folder, False
    for name, checksum in data_set.checksums.items():
        path, url = folder / name, f"{host}/{data_set.source}/{data_set.paths.get(name, name)}"
        stand_in = data_set.serving(name)
        if stand_in != path and _matches(stand_in.read_bytes(), data_set.stand_ins[name][1]):
            yield f"{stand_in.name} (a stand-in; remove it to fetch {name})", False
            continue
        new = not path.is_file() or not _matches(path.read_bytes(), checksum)
        if new:
            content = _download(url)
            try:
                content = data_set.extracts.get(name, bytes)(content)
            except (ValueError, TypeError, AttributeError, RecursionError):
                raise _wrong_checksum(url) from None
            if not _matches(content, checksum):
                raise _wrong_checksum(url)
            folder.mkdir(parents=True, exist_ok=True)
            write_atomically(path, content)
        any_new |= new
        yield name, new
    if DSTC2_CALLS in data_set.built:
        new = not _holds_the_calls(folder / DSTC2_CALLS)
        if new:
            _fetch_calls(f"{host}/{CORPUS}", folder / DSTC2_CALLS, progress)
        any_new |= new
        yield DSTC2_CALLS, new
    if any_new:
        notice = f"Source: {GITHUB}/{data_set.source}\nCredit: {data_set.credit}\n"
        (folder / "NOTICE.txt").write_text(f"{notice}Licence: {data_set.licence}\n", "utf-8")


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _matches(content: bytes, checksum: str) -> bool:
    as_blob = b"blob %d\0" % len(content) + content
    return checksum in (_sha256(content), hashlib.sha1(as_blob).hexdigest())


def _download(url: str) -> bytes:
    again, content = "Run the command again: it goes on where it stopped.", bytearray()
    try:
        with requests.get(url, timeout=TIMEOUT, stream=True) as response:
            if not response.ok:
                later = " Wait a while. " + again if response.status_code in (429, 503) else ""
                status = response.status_code
                raise UserError(f"Cannot download {url}: the server says {status}.{later}")
            for chunk in response.iter_content(2**16):
                content += chunk
                if len(content) > LARGEST:
                    raise _wrong_checksum(url)
    except requests.exceptions.ChunkedEncodingError as error:
        raise UserError(f"The download of {url} was cut off. {again}") from error
    except requests.RequestException as error:
        raise UserError(f"Cannot download {url}: no connection. {again}") from error
    return bytes(content)


def _wrong_checksum(url: str) -> UserError:
    return UserError(
        f"What came from {url} has the wrong checksum, so it was not kept. It is damaged or is "
        "another file. Run the command again, or try another --mirror."
    )


def _fetch_calls(url: str, path: Path, progress: Progress) -> None:
    """Each file waits in a folder beside `path` until all are here, so that a new try goes on."""
    waiting = path.with_name(".download")

    def get(name: str) -> bytes:
        if not (kept := waiting / _sha256(name.encode())).is_file():
            content = _download(f"{url}/{name}")
            waiting.mkdir(parents=True, exist_ok=True)
            write_atomically(kept, content)
        return kept.read_bytes()

    try:
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w:xz", preset=1) as tar:
            for call in _chosen_calls(get, progress):
                for name in (f"{call}/label.json", f"{call}/log.json"):
                    member = tarfile.TarInfo(f"data/{name}")
                    member.size = len(content := get(name))
                    tar.addfile(member, io.BytesIO(content))
        write_atomically(whole := waiting / path.name, packed.getvalue())
        is_right = _holds_the_calls(whole)
    except (LookupError, ValueError, TypeError, RecursionError):
        is_right = False
    if is_right:
        whole.replace(path)
    shutil.rmtree(waiting)
    if not is_right:
        raise _wrong_checksum(url)


def _chosen_calls(get: Callable[[str], bytes], progress: Progress) -> list[str]:
    """Of each condition's training calls, those whose paths have the lowest hashes.

    A call is passed over if the caller's comment may hold an e-mail address.
    """
    listed = re.findall(r"^[\w-]+/[\w-]+(?=\r?$)", get("dstc2_train.flist").decode(), re.MULTILINE)
    by_condition = defaultdict[str, list[str]](list)
    for call in sorted(listed, key=lambda call: _sha256(call.encode())):
        by_condition[call.split("/")[0]].append(call)
    chosen, pool = list[str](), ThreadPoolExecutor(6)
    try:
        for calls in by_condition.values():
            goal = len(chosen) + CALLS_PER_CONDITION
            while batch := calls[: goal - len(chosen)]:
                del calls[: len(batch)]
                for call in filter(None, pool.map(partial(_fetch_call, get), batch)):
                    chosen.append(call)
                    progress(len(chosen), CALLS_PER_CONDITION * len(by_condition))
    finally:
        pool.shutdown(cancel_futures=True)
    return sorted(chosen)


def _fetch_call(get: Callable[[str], bytes], call: str) -> str | None:
    feedback = json.loads(get(f"{call}/label.json"))["task-information"]["feedback"]
    if "@" in (feedback["comments"] or ""):
        return None
    get(f"{call}/log.json")
    return call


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
