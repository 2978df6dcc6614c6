"""Checkpoint files: one seed's weights, with all that using them elsewhere needs."""

import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from dialrl.errors import UserError
from dialrl.runs import checksummed
from dialrl.runs.records import Config, find_runs

FOLDER = "checkpoints"
_VERSION = 1
_NAME = re.compile(r"seed(\d+)-(last|best|at\d+)")


class Checkpoint(NamedTuple):
    config: Config  # names the agent and the simulator as they are registered
    domain: dict[str, Any]
    seed: int
    dialogues: int  # how many it was trained on
    weights: bytes  # in flax.serialization's msgpack


def path_of(run: Path, seed: int, tag: str) -> Path:
    """`tag` is `last`, `best`, or `at` and a number of dialogues."""
    return run / FOLDER / f"seed{seed}-{tag}{checksummed.SUFFIX}"


def write(path: Path, checkpoint: Checkpoint) -> None:
    checksummed.write(path, "checkpoint", _VERSION, checkpoint._asdict())


def read(path: Path) -> Checkpoint:
    content = checksummed.read(path, "checkpoint", _VERSION)
    if missing := set(Checkpoint._fields) - content.keys():
        raise UserError(f"The checkpoint {path} is damaged: it has no {min(missing)}.")
    return Checkpoint(*(content[field] for field in Checkpoint._fields))


def first(path: Path | str) -> Checkpoint:
    """A checkpoint file, or the last checkpoint of a run's first seed."""
    return read(locate(Path(os.path.expanduser(path)))[0])


def locate(path: Path) -> list[Path]:
    """A checkpoint file itself, or the last checkpoint of each seed of a run."""
    if path.is_file():
        return [path]
    if not path.exists():
        raise UserError(f"There is no run or checkpoint at {path}.")
    if found := [file for _, tag, file in _listing(path) if tag == "last"]:
        return found
    if (runs := find_runs(path)) and runs != [path]:
        raise UserError(f"{path} is a folder of runs. Name one of them, such as {runs[0]}.")
    raise UserError(f"{path} holds no checkpoint. Name a folder that `dialrl train` wrote.")


def snapshots(run: Path, seed: int | None = None) -> list[Path]:
    """One seed's checkpoints in training order, ending with the last. By default the first seed."""
    listing = _listing(run)
    if seed is None and listing:
        seed = listing[0][0]
    tagged = {tag: file for number, tag, file in listing if number == seed}
    early = sorted((int(tag[2:]), file) for tag, file in tagged.items() if tag.startswith("at"))
    return [file for _, file in early] + ([tagged["last"]] if "last" in tagged else [])


def _listing(run: Path) -> list[tuple[int, str, Path]]:
    folder = run if run.name == FOLDER else run / FOLDER
    named = ((_NAME.fullmatch(file.stem), file) for file in folder.glob(f"*{checksummed.SUFFIX}"))
    return sorted((int(name[1]), name[2], file) for name, file in named if name)


def check_simulator(trained: Config, config: Config) -> None:
    if trained["sim"]["simulator"] != config["sim"]["simulator"]:
        raise UserError(
            f"The checkpoint was trained on sim={trained['sim']['name']}, whose observations and "
            f"actions are not those of sim={config['sim']['name']}."
        )
