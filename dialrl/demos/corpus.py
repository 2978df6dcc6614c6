"""From `demos=` to examples: read, rebuild, keep the usable turns, and account for the rest."""

import contextlib
import hashlib
import io
import json
import zipfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dialrl import __version__
from dialrl.caches import cache_folder
from dialrl.core import Simulator
from dialrl.demos import convlab, dstc2, jsonl
from dialrl.demos.dialects import dialect_of
from dialrl.demos.examples import FEWEST_DIALOGUES, Examples
from dialrl.demos.playing import demonstrate
from dialrl.demos.rebuild import NO_ACTION, rebuild
from dialrl.demos.records import (
    DROPPED,
    HEADINGS,
    RULES,
    SKIPPED,
    UNKNOWN_SLOTS,
    UNKNOWN_VALUES,
    Record,
    Tally,
)
from dialrl.demos.settings import Settings
from dialrl.errors import UserError
from dialrl.files import write_atomically
from dialrl.simulators.pydial.simulator import PyDial

_IMPORTER = 1  # changes whenever the same files would give other examples
_MOST_UNKNOWN = 1 / 3  # of the slots and values; with more, a corpus is of another domain
_LINES = (".jsonl", ".ndjson")
_ARCHIVES = (".zip", ".tar", ".gz", ".tgz", ".xz", ".bz2")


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
    cached = (
        cache_folder("corpora") / f"{_content_key(settings.name, settings.path, simulator)}.npz"
    )
    with contextlib.suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        return _unpack(cached)
    corpus = import_corpus(settings.name, settings.path, simulator)
    with contextlib.suppress(OSError):
        cached.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(cached, _pack(corpus))
    return corpus


def import_corpus(kind: str, path: Path, simulator: Simulator) -> Corpus:
    domain, tally = simulator.domain, Tally()  # type: ignore[attr-defined]
    records = _read(kind, path, getattr(domain, "entity", "movie"), tally)
    if empty := sum(not record.turns for record in records):
        tally[SKIPPED]["no turns"] = empty
    if empty == len(records):
        raise UserError(f"{path} holds no dialogues. {' '.join(account(tally))}".strip())
    dialect = dialect_of(simulator, records, tally)
    examples, ambiguous = rebuild(simulator, dialect, records)
    unknown = tally[UNKNOWN_SLOTS] + tally[UNKNOWN_VALUES]
    if unknown.total() > _MOST_UNKNOWN * (unknown.total() + dialect.spelling.matched):
        named = next((f" (it names {record.domain})" for record in records if record.domain), "")
        raise UserError(
            f"{path} is a corpus of another domain{named}: {unknown.total()} of the"
            f" {unknown.total() + dialect.spelling.matched} slots and values in it are not in {domain.name},"
            f" such as {_commonest(unknown, 3)}. Set domain= to the one that it was recorded on."
        )
    return _usable(examples, ambiguous, simulator, tally, str(path))


def account(tally: dict[str, dict[str, int]] | Tally) -> list[str]:
    """A line for each heading."""
    return [
        f"{heading} ({sum(counts.values())}): {_commonest(Counter(counts), 8)}."
        for heading in HEADINGS
        if (counts := tally.get(heading))
    ]


def _commonest(counts: Counter[str], most: int) -> str:
    shown = "; ".join(f"{what:.70} ({count})" for what, count in counts.most_common(most))
    return shown + (f"; and {len(counts) - most} more" if len(counts) > most else "")


def _read(kind: str, path: Path, entity: str, tally: Tally) -> list[Record]:
    if kind == "dstc2":
        return dstc2.read(path)
    if files := _line_files(path):
        return [record for file in files for record in jsonl.read(file)]
    return list(convlab.read(path, entity, tally))


def _line_files(path: Path) -> list[Path]:
    """The files in our own format that `path` stands for. ConvLab's JSON opens with a bracket."""
    if path.is_dir():
        return sorted(file for file in path.rglob("*") if file.suffix.lower() in _LINES)
    with path.open(encoding="utf-8-sig", errors="replace") as text:
        is_list = path.suffix.lower() not in _LINES and text.read(1024).lstrip().startswith("[")
    return [] if is_list or path.suffix.lower() in _ARCHIVES else [path]


def _usable(
    examples: Examples, ambiguous: np.ndarray, simulator: Simulator, tally: Tally, source: str
) -> Corpus:
    names, action = np.array(simulator.spec.action_names), examples.action
    known = action != NO_ACTION
    kept = known & examples.legal[np.arange(len(action)), action]
    forbidden = np.where(ambiguous, "every inform action", names[action])[known & ~kept]
    tally[DROPPED].update(f"the mask forbids {name}" for name in forbidden)
    tally[RULES].update(f"an offer is taken as {name}" for name in names[action[ambiguous & kept]])
    usable = examples.where(kept)
    if len(usable.dialogues) < FEWEST_DIALOGUES:
        raise UserError(
            f"{source} has too few dialogues to split 4:1:1: {len(usable.dialogues)} with a usable"
            f" turn, and it takes {FEWEST_DIALOGUES}. {' '.join(account(tally))}".strip()
        )
    return Corpus(usable, len(action), {heading: dict(counts) for heading, counts in tally.items()})


def _content_key(kind: str, path: Path, simulator: Simulator) -> str:
    domain = simulator.domain  # type: ignore[attr-defined]
    masks = not isinstance(simulator, PyDial) or bool(simulator.system.masks)
    setting = (
        __version__,
        _IMPORTER,
        kind,
        simulator.version,
        simulator.spec,
        domain.digest,
        masks,
    )
    key = hashlib.sha256(repr(setting).encode())
    inside = (file for file in path.rglob("*") if file.suffix.lower() in (".json", *_LINES))
    for file in sorted(inside) if path.is_dir() else [path]:
        with file.open("rb") as content:
            key.update(bytes(file.relative_to(path)))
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
