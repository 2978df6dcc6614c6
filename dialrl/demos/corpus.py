"""From `demos=` to examples: read, rebuild, keep the usable turns, and account for the rest."""

import contextlib
import hashlib
import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dialrl import __version__
from dialrl.acts import Record
from dialrl.backend.caches import cache_folder
from dialrl.core import Simulator
from dialrl.demos import convlab, dstc2, jsonl
from dialrl.demos.archives import files_under, is_archive
from dialrl.demos.dialects import dialect_of
from dialrl.demos.examples import FEWEST_DIALOGUES, Examples
from dialrl.demos.playing import demonstrate
from dialrl.demos.rebuild import NO_ACTION, rebuild
from dialrl.demos.settings import Settings
from dialrl.demos.tally import DROPPED, RULES, SKIPPED, Tally, commonest
from dialrl.errors import UserError
from dialrl.files import write_atomically
from dialrl.simulators.pydial.simulator import PyDial

_IMPORTER = 3  # changes whenever the same files would give other examples
_LINES = (".jsonl", ".ndjson", ".jsonl.gz")
_READ_IN_A_FOLDER = {"dstc2": ("log.json", "label.json"), "file": ("dialogues.json", *_LINES)}


class Corpus(NamedTuple):
    examples: Examples
    turns: int  # before any were dropped
    tally: dict[str, dict[str, int]]


def load(settings: Settings, simulator: Simulator) -> Corpus:
    if settings.path is None:
        if settings.noise is not None:
            simulator = simulator.with_noise(settings.noise, settings.noise)
        played = demonstrate(simulator, settings.dialogues)
        return _usable(
            played, np.zeros(len(played.action), bool), simulator, Tally(), "demos=simulated"
        )
    source, files = _locate(settings.name, settings.path)
    cached = (
        cache_folder("corpora") / f"{_content_key(settings.name, source, files, simulator)}.npz"
    )
    with contextlib.suppress(
        OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error
    ):
        return _unpack(cached)
    corpus = _import(settings.name, source, files, simulator)
    with contextlib.suppress(OSError):
        cached.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(cached, _pack(corpus))
    return corpus


def _locate(kind: str, path: Path) -> tuple[Path, list[Path]]:
    """The corpus and its files. A folder with none of them stands for the one archive in it."""
    if not path.is_dir():
        return path, [path]
    inside = list(files_under(path))
    files = [file for file in inside if file.name.lower().endswith(_READ_IN_A_FOLDER[kind])]
    archives = list(filter(is_archive, inside))
    return (archives[0], archives) if not files and len(archives) == 1 else (path, files)


def _import(kind: str, source: Path, files: list[Path], simulator: Simulator) -> Corpus:
    domain, tally = simulator.domain, Tally()
    if kind == "dstc2":
        records = dstc2.read(source)
    else:
        records = _read_files(source, files, getattr(domain, "entity", "movie"), tally)
    if empty := sum(not record.turns for record in records):
        tally[SKIPPED]["no turns"] = empty
    if empty == len(records):
        raise UserError(f"{source} holds no dialogues.{_why(tally, SKIPPED)}")
    dialect = dialect_of(simulator, records, tally)
    examples, ambiguous = rebuild(simulator, dialect, records)
    dialect.spelling.refuse_other_domains(domain.name)
    return _usable(examples, ambiguous, simulator, tally, str(source))


def _read_files(source: Path, files: list[Path], entity: str, tally: Tally) -> list[Record]:
    if source.is_dir():
        ours = [file for file in files if file.name.lower().endswith(_LINES)]
    else:
        ours = [] if _is_convlab(source) else files
    if files and not ours:
        return list(convlab.read(source, entity, tally))
    return [record for file in ours for record in jsonl.read(file)]


def _is_convlab(file: Path) -> bool:
    """Its JSON opens with a bracket, and ours with a brace."""
    with file.open(encoding="utf-8-sig", errors="replace") as text:
        is_list = text.read(1024).lstrip().startswith("[")
    return is_archive(file) or (is_list and not file.name.lower().endswith(_LINES))


def _why(tally: Tally, heading: str) -> str:
    return f" {heading}: {commonest(tally[heading])}." if tally[heading] else ""


def _usable(
    examples: Examples, ambiguous: np.ndarray, simulator: Simulator, tally: Tally, source: str
) -> Corpus:
    names, action = np.array(simulator.spec.action_names), examples.action
    known = action != NO_ACTION
    kept = known & examples.legal[np.arange(len(action)), action]
    forbidden = np.where(ambiguous, "every inform action", names[action])[known & ~kept]
    tally[DROPPED].update(f"the mask forbids {name}" for name in forbidden)
    for name in names[action[ambiguous & kept]]:
        offer = "an offer" if name.startswith("inform") else "an offer too early for the mask"
        tally[RULES][f"{offer} is taken as {name}"] += 1
    usable = examples.where(kept)
    if len(usable.dialogues) < FEWEST_DIALOGUES:
        raise UserError(
            f"{source} has too few dialogues to split 4:1:1: {len(usable.dialogues)} with a usable"
            f" turn, and it takes {FEWEST_DIALOGUES}.{_why(tally, DROPPED)}"
        )
    counted = {heading: dict(counts.most_common()) for heading, counts in tally.items() if counts}
    return Corpus(usable, len(action), counted)


def _content_key(kind: str, source: Path, files: list[Path], simulator: Simulator) -> str:
    domain = simulator.domain
    masks = not isinstance(simulator, PyDial) or bool(simulator.system.masks)
    versions = __version__, _IMPORTER, simulator.version
    about = domain.digest, domain.name, getattr(domain, "entity", None)
    key = hashlib.sha256(repr((versions, about, kind, simulator.spec, masks)).encode())
    for file in files:
        with file.open("rb") as content:
            key.update(bytes(file.relative_to(source)))
            key.update(hashlib.file_digest(content, "sha256").digest())
    return key.hexdigest()[:32]


def _pack(corpus: Corpus) -> bytes:
    packed, notes = io.BytesIO(), json.dumps([corpus.turns, corpus.tally])
    np.savez_compressed(packed, notes=notes, **corpus.examples._asdict())
    return packed.getvalue()


def _unpack(path: Path) -> Corpus:
    with path.open("rb") as file, np.load(file) as arrays:
        examples = Examples(*(arrays[field] for field in Examples._fields))
        return Corpus(examples, *json.loads(str(arrays["notes"])))
