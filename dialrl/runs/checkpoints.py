"""Checkpoints: one seed's weights, with all that using them elsewhere needs.

JAX is imported only to pack and unpack weights, so that a mistake in a file is reported quickly.
"""

import hashlib
import os
import re
import zlib
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import msgpack

from dialrl.errors import UserError
from dialrl.files import plain, read_regular, require, write_atomically
from dialrl.runs.folders import CHECKPOINTS
from dialrl.runs.records import CHANGEABLE, Config, checked_config, checking, find_runs, flattened
from dialrl.runs.summaries import DIGESTS, Origin, portable
from dialrl.text import some

if TYPE_CHECKING:
    from jaxtyping import PyTree

    from dialrl.core import Agent

SUFFIX = ".msgpack"
_VERSION = 2
_MOST_BYTES = 2**32 - 1  # all that msgpack can hold in one value
_NAME = re.compile(r"seed([0-9]+)-(last|best|at[0-9]+)")
_OF_THIS_MACHINE = ("out", "cores", "resume")

TRAINING_CONFIG = {
    **{"sim": {"simulator": str}, "domain": str, "seeds": int, "demos": {"name": str}},
    "train": {"dialogues": int, "test_every": int, "test_dialogues": int},
}
_SHAPE = {
    **{"config": TRAINING_CONFIG, "domain": dict, "seed": int, "dialogues": int},
    **{"weights": bytes, "signature": DIGESTS},
}


class Checkpoint(NamedTuple):
    """What a checkpoint file holds."""

    config: Config  # names the agent and the simulator as they are registered, and no path
    domain: dict[str, Any]
    seed: int
    dialogues: int  # how many it was trained on
    weights: bytes  # in flax.serialization's msgpack
    origin: Origin = Origin()
    signature: dict[str, str] | None = None  # from `registry.signature`; version 1 has none

    @property
    def digest(self) -> str:
        return digest_of(self.weights)


def digest_of(weights: bytes) -> str:
    return hashlib.sha256(weights).hexdigest()[:16]


def path_of(run: Path, seed: int, tag: str) -> Path:
    """`tag` is `last`, `best`, or `at` and a number of dialogues."""
    return run / CHECKPOINTS / f"seed{seed}-{tag}{SUFFIX}"


def write(path: Path, checkpoint: Checkpoint) -> None:
    config, origin = _portable(checkpoint.config), checkpoint.origin._asdict()
    content = checkpoint._asdict() | {"config": config, "origin": origin}
    write_checksummed(path, "checkpoint", _VERSION, content)


def read(path: Path) -> Checkpoint:
    content: dict[str, Any] = {"origin": Origin()._asdict(), "signature": None}
    content |= read_checksummed(path, "checkpoint", range(1, _VERSION + 1))
    with checking(path):
        require(content, _SHAPE)
        return Checkpoint(
            _portable(checked_config(content["config"], printable=True)),
            plain(content["domain"]),
            plain(content["seed"]),
            plain(content["dialogues"]),
            content["weights"],
            Origin.from_plain(content["origin"]),
            plain(content["signature"], printable=True),
        )


def _portable(config: Config) -> Config:
    """Leave out where and how a run was scheduled, so that equal runs give equal files."""
    return portable(config) | dict.fromkeys(_OF_THIS_MACHINE)


def first(path: Path | str) -> Checkpoint:
    """A checkpoint file, or the last checkpoint of a run's first seed."""
    return read(locate(Path(os.path.expanduser(path)))[0])


def locate(path: Path) -> list[Path]:
    """A checkpoint file itself, or the last checkpoint of each seed of a run."""
    if not path.exists():
        raise UserError(f"There is no run or checkpoint at {path}.")
    if not path.is_dir():
        return [path]
    if found := [file for _, tag, file in _listing(path) if tag == "last"]:
        return found
    if (runs := find_runs(path)) and runs != [path]:
        raise UserError(f"{path} is a folder of runs. Name one of them, such as {runs[0]}.")
    raise UserError(f"{path} holds no checkpoint. Name a folder that `dialrl train` wrote.")


def read_run_checkpoints(path: Path) -> list[Checkpoint]:
    """What `locate` finds. A run must have all its seeds, equally trained, to stand for them."""
    files = locate(path)
    found = [read(file) for file in files]
    if not path.is_dir():
        return found
    leader, one_file = found[0], f"name one file, such as {files[0]}"
    for file, checkpoint in zip(files, found, strict=True):
        if _run_of(checkpoint) != _run_of(leader) or f"seed{checkpoint.seed}-" not in file.name:
            stray = file if _run_of(checkpoint) == _run_of(leader) else f"{files[0]} or {file.name}"
            raise UserError(f"{stray} belongs to another run or seed. Remove that, or {one_file}.")
    start, count, seeds = leader.config["seed"], leader.config["seeds"], {c.seed for c in found}
    if missing := [str(s) for s in range(start, start + min(count, 10_000)) if s not in seeds]:
        raise UserError(
            f"{path} has {count} seeds, and no last checkpoint for seed {some(missing)}.\n"
            f"Finish the run with `dialrl train resume=`, or {one_file}."
        )
    if len({checkpoint.dialogues for checkpoint in found}) > 1:
        lengths = some([f"seed {each.seed} on {each.dialogues}" for each in found])
        raise UserError(
            f"The seeds of {path} were trained on different numbers of dialogues: {lengths}.\n"
            f"Finish the run with `dialrl train resume=`, or {one_file}."
        )
    return found


def _run_of(checkpoint: Checkpoint) -> tuple:
    """What the seeds of one run share, even while it is being extended."""
    config = flattened(checkpoint.config) | dict.fromkeys(CHANGEABLE)
    return config, checkpoint.domain, checkpoint.origin._replace(start=None, source=None)


def snapshots(run: Path, seed: int | None = None) -> list[Path]:
    """One seed's checkpoints in training order, ending with the last. By default the first seed."""
    listing = _listing(run)
    if seed is None and listing:
        seed = listing[0][0]
    tagged = {tag: file for number, tag, file in listing if number == seed}
    early = sorted((int(tag[2:]), file) for tag, file in tagged.items() if tag.startswith("at"))
    return [file for _, file in early] + ([tagged["last"]] if "last" in tagged else [])


def _listing(run: Path) -> list[tuple[int, str, Path]]:
    folder = run if run.name == CHECKPOINTS else run / CHECKPOINTS
    named = ((_NAME.fullmatch(file.stem), file) for file in folder.glob(f"*{SUFFIX}"))
    return sorted((int(name[1]), name[2], file) for name, file in named if name)


def write_checksummed(path: Path, kind: str, version: int, content: dict[str, Any]) -> None:
    """A msgpack file that says what it is. Resume files are of this form too."""
    body = msgpack.packb(content, unicode_errors="surrogateescape")
    header = {"format": f"dialrl {kind}", "version": version, "crc32": zlib.crc32(body)}
    write_atomically(path, msgpack.packb({**header, "content": body}))


def read_checksummed(path: Path, kind: str, versions: range) -> dict[str, Any]:
    packed = read_regular(path, _MOST_BYTES)
    opening = msgpack.packb("format") + msgpack.packb(f"dialrl {kind}")
    if opening not in packed[:256] and not opening.startswith(packed[1:256]):
        raise UserError(f"{path} is not a dialrl {kind}.")
    try:
        outer = msgpack.unpackb(packed)
        if outer["version"] >= versions.stop:
            raise UserError(f"{path} comes from a later release of dialrl. Upgrade to read it.")
        if zlib.crc32(outer["content"]) != outer["crc32"]:
            raise ValueError("wrong checksum")
        if outer["version"] not in versions:
            raise UserError(
                f"{path} comes from an earlier release of dialrl. To train on from the run's "
                "weights, use init=."
            )
        return {**msgpack.unpackb(outer["content"], unicode_errors="surrogateescape")}
    except (ValueError, KeyError, TypeError, msgpack.UnpackException) as error:
        raise UserError(f"The {kind} {path} is cut short or damaged. Use another copy.") from error


def pack_weights(weights: "PyTree") -> bytes:
    from flax import serialization

    return serialization.to_bytes(weights)


def unpack_weights(packed: bytes, agent: "Agent") -> "PyTree":
    """Weights that are finite, and have the names, shapes and types of this agent's."""
    import jax
    from flax import serialization

    from dialrl.backend.draws import seed_key

    template = jax.eval_shape(lambda key: agent.weights(agent.init(key)), seed_key(0))
    expected = _shapes(serialization.to_state_dict(template))
    try:
        stored = serialization.msgpack_restore(packed)
        found = _shapes(stored)
    except Exception as error:  # flax lets through whatever NumPy raises for a false header
        raise UserError("The checkpoint is damaged: its weights cannot be read.") from error
    for name in sorted(expected.keys() | found.keys()):
        if expected.get(name) != found.get(name):
            raise UserError(
                f"The checkpoint's weights have the wrong shape: {name[:80]!r} is "
                f"{found.get(name, 'absent')} there, and {expected.get(name, 'absent')} in this "
                "agent. Use the sizes that it was trained with."
            )
    if spoilt := first_not_finite(stored):
        raise UserError(f"The checkpoint is damaged: its weights {spoilt} are not finite.")
    try:
        return jax.device_put(serialization.from_state_dict(template, stored))
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise UserError("The checkpoint is damaged: its weights are nested wrongly.") from error


def first_not_finite(tree: "PyTree") -> str | None:
    import numpy as np

    return next((name for name, leaf in _named(tree).items() if not np.isfinite(leaf).all()), None)


def _named(tree: "PyTree") -> dict[str, Any]:
    from jax import tree_util

    leaves = tree_util.tree_leaves_with_path(tree)
    return {tree_util.keystr(path, simple=True, separator="/"): leaf for path, leaf in leaves}


def _shapes(tree: "PyTree") -> dict[str, str]:
    return {name: f"{leaf.dtype.name}{list(leaf.shape)}" for name, leaf in _named(tree).items()}
