"""What a run started from, kept so that resuming it needs nothing but its folder."""

from pathlib import Path
from typing import Any, NamedTuple

from dialrl import __version__
from dialrl.errors import UserError
from dialrl.runs import checksummed
from dialrl.runs.folders import SETUP
from dialrl.runs.records import CONFIG, Config, read_config

# No score at any number of dialogues depends on these.
CHANGEABLE = ("train.dialogues", "train.save_every", "cores")
STATE_KIND, STATE_VERSION = "resume file", 1


class Manifest(NamedTuple):
    config: Config
    command: str | None
    versions: dict[str, str]
    domain: dict[str, Any]
    demos_digest: str | None
    initial_weights: list[bytes]  # from `init=`; the seeds take them in turn


def write(folder: Path, setup: Manifest) -> None:
    (folder / SETUP).parent.mkdir(exist_ok=True)
    checksummed.write(folder / SETUP, STATE_KIND, STATE_VERSION, setup._asdict())


def read(folder: Path) -> Manifest:
    if not (folder / SETUP).exists():
        cause = f"it has no {SETUP}" if folder.exists() else "there is no such folder"
        raise UserError(f"Cannot resume {folder}: {cause}.")
    content = checksummed.read(folder / SETUP, STATE_KIND, STATE_VERSION)
    check_versions(folder, content["versions"], {"dialrl": __version__})
    setup = Manifest(**content)
    if (folder / CONFIG).exists():
        refuse_changes(folder, setup.config, read_config(folder), CONFIG)
    return setup


def refuse_changes(folder: Path, started: Config, changed: Config, source: str) -> None:
    then, now = flattened(started), flattened(changed)
    for key in sorted((then.keys() | now.keys()) - {"out"}):
        if key in now and key in CHANGEABLE and _is_count(key, now[key]):
            continue
        if key not in then or key not in now or then[key] != now[key]:
            raise UserError(
                f"Cannot resume {folder}: {key} is {now.get(key, 'absent')} in {source}, but the "
                f"run started with {then.get(key, 'none')}. Undo that change."
            )


def _is_count(key: str, value: Any) -> bool:
    kinds = float | int if key == "train.save_every" else int
    return (key == "cores" and value is None) or (isinstance(value, kinds) and value >= 0)


def check_versions(folder: Path, then: dict[str, str], now: dict[str, str]) -> None:
    for part, version in now.items():
        if then[part] != version:
            raise UserError(
                f"Cannot resume {folder}: it was started with {part} {then[part]}, and this is "
                f"{version}. To train on from its weights, use init=."
            )


def flattened(config: Config, prefix: str = "") -> dict[str, Any]:
    """Each value by its dotted key."""
    flat: dict[str, Any] = {}
    for key, value in config.items():
        nested = isinstance(value, dict)
        flat |= flattened(value, f"{prefix}{key}.") if nested else {f"{prefix}{key}": value}
    return flat
