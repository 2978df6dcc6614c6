"""From `demos=` to examples: read, replay through the tracker, and account for every turn."""

import hashlib
import io
import json
import math
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import optax
from jaxtyping import Array, ArrayLike, Bool, Int, PyTree

from dialrl.acts import Record, reading
from dialrl.backend.caches import Cache
from dialrl.backend.fingerprints import cache_key
from dialrl.backend.programs import cached_jit
from dialrl.core import Observation, Simulator, System
from dialrl.demos import jsonl
from dialrl.demos.archives import files_under, is_archive
from dialrl.demos.examples import FEWEST_DIALOGUES, Examples, joined
from dialrl.demos.importers import read_dstc2, read_unified
from dialrl.demos.playing import demonstrate
from dialrl.demos.settings import Settings
from dialrl.errors import UserError
from dialrl.simulators.logs import (
    DROPPED,
    LEFT_OUT,
    NO_ACTION,
    SKIPPED,
    Coded,
    LogCodec,
    Tally,
    commonest,
)

CACHE = Cache("corpora", megabytes=512)
_BLOCK = 512  # turns in one call, so that one program serves a corpus of any size
_MOST_BYTES = 4 * 2**30  # of a corpus's views, and of its files
_LINES = (".jsonl", ".ndjson", ".jsonl.gz")


class Corpus(NamedTuple):
    """The usable turns, and what became of the others."""

    examples: Examples
    turns: int  # before any were dropped
    tally: dict[str, dict[str, int]]
    parts: list[str | None] | None = None  # of each dialogue, if the corpus has its own split


def load(settings: Settings, simulator: Simulator, views: tuple[str, ...]) -> Corpus:
    if settings.path is None:
        if settings.noise is not None:
            simulator = simulator.with_noise(settings.noise, settings.noise)
        assert settings.dialogues is not None
        played = demonstrate(simulator, settings.dialogues, views)
        codec, ambiguous = LogCodec(simulator, [], Tally()), np.zeros(len(played.action), bool)
        return _usable(played, ambiguous, codec, "demos=simulated")
    return read(settings.name, settings.path, simulator, views)


def read(kind: str, path: Path, simulator: Simulator, views: tuple[str, ...]) -> Corpus:
    """`kind` is what `demos=` names. An import is cached by the content of the files."""
    source, files = _locate(kind, path)
    contents = [(file.relative_to(source).parts, _digest(file)) for file in files]
    layout = source.is_dir(), is_archive(source), source.name.lower().endswith(_LINES)
    key = cache_key(_import, _pack, kind, contents, layout, simulator, views)
    if packed := CACHE.get(key):
        return _unpack(packed, views)
    corpus = _import(kind, source, files, simulator, views)
    CACHE.put(key, _pack(corpus))
    return corpus


def _digest(file: Path) -> str:
    if not file.is_file():  # a pipe or a device might never end
        raise UserError(f"{file} is not a plain file. Save the dialogues in one.")
    if file.stat().st_size > _MOST_BYTES:
        raise UserError(f"{file} is over the limit of 4 GB. Use a part of it.")
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _locate(kind: str, path: Path) -> tuple[Path, list[Path]]:
    """The corpus and its files. A folder with none of them stands for the one archive in it."""
    if not path.is_dir():
        return path, [path]
    inside = files_under(path)
    endings = ("log.json", "label.json") if kind == "dstc2" else ("dialogues.json", *_LINES)
    files = [file for file in inside if file.name.lower().endswith(endings)]
    archives = list(filter(is_archive, inside))
    return (archives[0], archives) if not files and len(archives) == 1 else (path, files)


def _import(
    kind: str, source: Path, files: list[Path], simulator: Simulator, views: tuple[str, ...]
) -> Corpus:
    domain, tally, takes_sets = simulator.domain, Tally(), bool(simulator.spec.action_shape)
    if kind == "dstc2":
        records = read_dstc2(source)
    else:
        entity = None if takes_sets else getattr(domain, "entity", domain.name)
        records = _read_files(source, files, entity, tally)
    for record in () if takes_sets else records:
        if any(isinstance(turn.action, tuple) for turn in record.turns):
            raise UserError(
                f"{record.where}: a turn has a set of actions, and this simulator takes one."
                " Set sim= to the one that it was recorded on."
            )
    if empty := sum(not record.turns for record in records):
        tally[SKIPPED]["no turns"] = empty
    if empty == len(records):
        raise UserError(f"{source} holds no dialogues.{_why(tally, SKIPPED)}")
    turns = sum(len(record.turns) for record in records)
    most = _MOST_BYTES // sum(4 * math.prod(simulator.spec.view(view).shape) for view in views)
    if turns > most:
        raise UserError(
            f"{source} has {turns:,} turns, and {most:,} fit in 4 GB. Use a part of it."
        )
    codec = _codec(simulator, records, tally)
    examples, ambiguous = _replay(codec, records, views)
    codec.spelling.refuse_other_domains(domain.name)
    parts = [record.part for record in records]
    if kind != "file" and "training" not in parts:  # a stand-in made of the held-out parts
        parts = [None] * len(parts)
    corpus = _usable(examples, ambiguous, codec, str(source))
    held = sum(parts[number] in ("validation", "test") for number in corpus.examples.dialogues)
    if (left := len(corpus.examples.dialogues) - held) < FEWEST_DIALOGUES:
        raise UserError(
            f"{source} has {left} usable dialogues to train on, since its data_split keeps {held}"
            " for validation and tests. Give its training part, or remove that field."
        )
    return corpus._replace(parts=parts) if held else corpus


def _read_files(source: Path, files: list[Path], entity: str | None, tally: Tally) -> list[Record]:
    if source.is_dir():
        ours = [file for file in files if file.name.lower().endswith(_LINES)]
    else:
        ours = [] if _is_unified(source) else files
    if files and not ours:
        return list(read_unified(source, entity, tally))
    return [record for file in ours for record in jsonl.read(file)]


def _is_unified(file: Path) -> bool:
    """ConvLab-3's JSON opens with a bracket, and ours with a brace."""
    with file.open(encoding="utf-8-sig", errors="replace") as text:
        is_list = text.read(1024).lstrip().startswith("[")
    return is_archive(file) or (is_list and not file.name.lower().endswith(_LINES))


def _why(tally: Tally, heading: str) -> str:
    return f" {heading}: {commonest(tally[heading])}." if tally[heading] else ""


def views_of(records: list[Record], simulator: Simulator, views: tuple[str, ...]) -> PyTree:
    """What the system would have seen on each of their turns."""
    return _replay(_codec(simulator, records, Tally()), records, views)[0].views


def _codec(simulator: Simulator, records: list[Record], tally: Tally) -> LogCodec:
    return simulator.log_codec(records, tally) or LogCodec(simulator, records, tally)


def _replay(
    codec: LogCodec, records: list[Record], views: tuple[str, ...]
) -> tuple[Examples, Bool[np.ndarray, "turns"]]:
    """Every turn, whether usable or not, and which turns were ambiguous.

    Turns pass through as one stream, so the cost follows their number and not the longest dialogue.
    """
    stream, system = _encoded(codec, records), codec.simulator.system.for_views(views)
    tracker, parts, ambiguous = _blank(system), [], []
    while block := list(islice(stream, _BLOCK)):
        real = np.arange(_BLOCK) < len(block)
        numbers, opens, coded = zip(*block, *block[-1:] * (_BLOCK - len(block)), strict=True)
        turns = jax.tree.map(lambda *leaves: np.stack(leaves), *(each.turn for each in coded))
        tracker, found = _follow(
            system, tracker, np.array(opens), turns, codec=type(codec), views=views
        )
        observation, action = jax.device_get(found)
        shown = {view: observation.views[view] for view in views}
        parts.append(Examples(shown, observation.legal, action, np.array(numbers)).where(real))
        ambiguous += [each.is_ambiguous for *_, each in block]
    return joined(parts), np.array(ambiguous)


def _encoded(codec: LogCodec, records: list[Record]) -> Iterator[tuple[int, bool, Coded]]:
    """Each turn, with the number of its dialogue and whether it opens it."""
    for number, record in enumerate(records):
        codec.spelling.begin(record)
        with reading(record.where):
            coded = list(codec.encode(record))
        yield from ((number, at == 0, each) for at, each in enumerate(coded))


@cached_jit
def _blank(system: System) -> PyTree:
    return system.blank()


@cached_jit
def _follow(
    system: System,
    tracker: PyTree,
    opens: Bool[ArrayLike, "turns"],
    turns: PyTree,
    *,
    codec: type[LogCodec],
    views: tuple[str, ...],
) -> tuple[PyTree, tuple[Observation, Int[Array, "turns"]]]:
    def step(tracker: PyTree, given: tuple[ArrayLike, PyTree]) -> tuple[PyTree, Any]:
        is_first, turn = given
        return codec.replay(
            system, optax.tree.where(is_first, system.blank(), tracker), turn, views
        )

    return jax.lax.scan(step, tracker, (opens, turns))


def _usable(examples: Examples, ambiguous: np.ndarray, codec: LogCodec, source: str) -> Corpus:
    names, action, tally = np.array(codec.simulator.spec.action_names), examples.action, codec.tally
    if action.ndim > 1:
        chosen, allowed = action > 0, (action > 0) & examples.legal
        forbidden = names[np.nonzero(chosen & ~allowed)[1]]
        tally[LEFT_OUT].update(f"the mask forbids {name}" for name in forbidden)
        emptied = chosen.any(axis=1) & ~allowed.any(axis=1)
        tally[DROPPED].update(["the mask forbids the whole set"] * emptied.sum())
        examples, kept = examples._replace(action=allowed), (action[:, 0] != NO_ACTION) & ~emptied
    else:
        known = action != NO_ACTION
        kept = known & examples.legal[np.arange(len(action)), action]
        forbidden = names[action[known & ~kept & ~ambiguous]]
        tally[DROPPED].update(f"the mask forbids {name}" for name in forbidden)
        for turn in np.flatnonzero(known & ambiguous):
            codec.count_ambiguous(str(names[action[turn]]), kept[turn])
    usable = examples.where(kept)
    if len(usable.dialogues) < FEWEST_DIALOGUES:
        raise UserError(
            f"{source} has too few dialogues to split 4:1:1: {len(usable.dialogues)} with a usable"
            f" turn, and it takes {FEWEST_DIALOGUES}.{_why(tally, DROPPED)}"
        )
    counted = {heading: dict(counts.most_common()) for heading, counts in tally.items() if counts}
    return Corpus(usable, len(action), counted)


def _pack(corpus: Corpus) -> bytes:
    packed, (views, *others) = io.BytesIO(), corpus.examples
    arrays = *others, *(views[view] for view in sorted(views))
    np.savez_compressed(packed, *arrays, counts=json.dumps(corpus[1:]))
    return packed.getvalue()


def _unpack(packed: bytes, views: tuple[str, ...]) -> Corpus:
    with np.load(io.BytesIO(packed)) as stored:
        legal, action, dialogue, *shown = (stored[f"arr_{at}"] for at in range(3 + len(views)))
        examples = Examples(dict(zip(sorted(views), shown, strict=True)), legal, action, dialogue)
        return Corpus(examples, *json.loads(str(stored["counts"])))
