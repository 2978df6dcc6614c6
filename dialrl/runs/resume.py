"""The files under `resume/`, with which a run goes on from nothing but its folder."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from dialrl import __version__
from dialrl.errors import UserError
from dialrl.files import plain, require
from dialrl.runs import checkpoints
from dialrl.runs.folders import RESUME, SETUP, refuse_links
from dialrl.runs.records import (
    CHANGEABLE,
    CONFIG,
    Config,
    Row,
    check_row,
    checked_config,
    checking,
    flattened,
    read_config,
)
from dialrl.runs.summaries import Origin
from dialrl.text import some

if TYPE_CHECKING:
    from jaxtyping import PyTree

_KIND, _VERSION = "resume file", 2
_USE_INIT = "To train on from its weights, use init=."
_MANIFEST = {
    **{"config": checkpoints.TRAINING_CONFIG, "commands": [str], "domain": dict},
    **{"versions": {"dialrl": str, "jax": str}, "origin": dict},
    "initial_weights": [bytes],
}
_LOG = {
    **{"dialogues": int, "rows": [dict], "measures": [str], "digests": {str: str}},
    **{"totals": {str: float}, "counted": int, "pretraining": {str: float}},
}


class Manifest(NamedTuple):
    """What a run started from."""

    config: Config
    commands: list[str]  # the one that started it, then those that resumed it
    versions: dict[str, str]
    domain: dict[str, Any]
    origin: Origin
    initial_weights: list[bytes]  # from `init=`; the seeds take them in turn

    def write(self, folder: Path) -> None:
        (folder / RESUME).mkdir(exist_ok=True)
        content = self._asdict() | {"origin": self.origin._asdict()}
        checkpoints.write_checksummed(folder / SETUP, _KIND, _VERSION, content)

    def refuse_changed_config(self, folder: Path, config: Config, source: str) -> None:
        then, now = (flattened(plain(each, printable=True)) for each in (self.config, config))
        for key in sorted(then.keys() - {"out", "changed", *CHANGEABLE}):
            if now.get(key, "absent") != then[key]:
                raise UserError(
                    f"Cannot resume {folder}: {key} is {now.get(key, 'absent')} in {source}, but "
                    f"the run started with {then[key]}. Undo that change."
                )

    def refuse_changed_versions(self, folder: Path, now: dict[str, str]) -> None:
        for part, version in now.items():
            if self.versions.get(part) != version:
                raise UserError(
                    f"Cannot resume {folder}: it was started with {part} {self.versions.get(part)},"
                    f" and this is {version}. {_USE_INIT}"
                )

    def refuse_changed_inputs(self, folder: Path, now: Origin) -> None:
        if edited := changed_modules(self.origin.code or {}, now.code or {}):
            raise UserError(
                f"Cannot resume {folder}: the code of {some(edited)} has changed since it began.\n"
                f"Restore that code. {_USE_INIT}"
            )
        if now.logs != self.origin.logs:
            raise UserError(
                f"Cannot resume {folder}: the dialogues or ratings in its logs= have changed.\n"
                "Start a new run from the same init=."
            )
        if now.demos != self.origin.demos:
            raise UserError(
                f"Cannot resume {folder}: its demonstrations have changed since it began.\n"
                "Name the earlier ones with demos.path=."
            )


def changed_modules(then: dict[str, str], now: dict[str, str]) -> list[str]:
    return sorted(name for name in then.keys() | now.keys() if then.get(name) != now.get(name))


def read_manifest(folder: Path) -> Manifest:
    refuse_links(folder)
    if not (folder / SETUP).exists():
        cause = f"it has no {SETUP}" if folder.exists() else "there is no such folder"
        raise UserError(f"Cannot resume {folder}: {cause}.")
    content = _read(folder / SETUP, _MANIFEST)
    with checking(folder / SETUP):
        manifest = Manifest(
            checked_config(content["config"], printable=False),
            plain(content["commands"], printable=True),
            plain(content["versions"], printable=True),
            plain(content["domain"]),
            Origin.from_plain(content["origin"]),
            content["initial_weights"],
        )
    manifest.refuse_changed_versions(folder, {"dialrl": __version__})
    return manifest


def stored_config(folder: Path) -> Config:
    """A run's config, with any changes that resuming it has made."""
    manifest = read_manifest(folder)
    config = manifest.config
    if (folder / CONFIG).exists():
        manifest.refuse_changed_config(folder, edited := read_config(folder), CONFIG)
        then, now = flattened(plain(config, printable=True)), flattened(edited)
        for key in CHANGEABLE:
            section, _, name = key.rpartition(".")
            if key in then and now.get(key) != then[key]:
                (config[section] if section else config)[name] = now.get(key)
    return config


def _read(path: Path, shape: dict[str, Any]) -> dict[str, Any]:
    content = checkpoints.read_checksummed(path, _KIND, range(_VERSION, _VERSION + 1))
    with checking(path):
        require(content, shape)
    return content


@dataclass
class Log:
    """All that one seed has measured."""

    dialogues: int = 0
    rows: list[Row] = field(default_factory=list)
    measures: list[str] = field(default_factory=list)  # the simulator's own, among the columns
    digests: dict[str, str] = field(default_factory=dict)  # of the weights, by test point
    totals: dict[str, float] = field(default_factory=dict)  # of statistics since the last test
    counted: int = 0  # the dialogues that those totals are summed over
    pretraining: dict[str, float] = field(default_factory=dict)


class StateFile:
    """One seed's log, and all that its training carries."""

    def __init__(self, run: Path, manifest: Manifest, seed: int) -> None:
        self.path, self._seed = run / RESUME / f"seed{seed}{checkpoints.SUFFIX}", seed
        identity = json.dumps([manifest.config, manifest.origin._replace(source=None), seed])
        self._owner = hashlib.sha256(identity.encode()).hexdigest()

    def write(self, log: Log, state: "PyTree") -> None:
        import jax
        import numpy as np
        import zstandard

        # A replay is mostly zeros, so the quickest compression already makes it small.
        leaves = [zstandard.compress(np.ravel(x).data, level=1) for x in jax.tree.leaves(state)]
        content = {"owner": self._owner, "log": asdict(log), "leaves": leaves}
        checkpoints.write_checksummed(self.path, _KIND, _VERSION, content)

    def read_log(self) -> Log:
        """A seed that was never saved starts again, which gives the same result."""
        if not self.path.exists():
            return Log()
        with checking(self.path):
            stored = plain(self._read()["log"], printable=True)
            log = Log(**{name: stored[name] for name in _LOG})
            for row in log.rows:
                check_row(row, log.measures)
            points = [row["dialogues"] for row in log.rows if row["seed"] == self._seed]
            in_order = points[:1] == [0] and points == sorted(set(points))
            if not in_order or len(points) < len(log.rows) or points[-1] > log.dialogues:
                raise ValueError("its tests are not those of this seed, in order")
            if log.totals and not log.counted:
                raise ValueError("it has statistics of no dialogue")
        return log

    def read_state(self, template: "PyTree") -> "PyTree":
        """Nothing is unpacked beyond the template's size, whatever the file claims."""
        import jax
        import numpy as np
        import zstandard

        def unpacked(packed: bytes, like: jax.ShapeDtypeStruct) -> np.ndarray:
            reader = zstandard.ZstdDecompressor().stream_reader(packed)
            content = reader.read(like.size * like.dtype.itemsize + 1)
            return np.frombuffer(content, like.dtype).reshape(like.shape)

        shapes, structure = jax.tree.flatten(template)
        try:
            leaves = [unpacked(*pair) for pair in zip(self._read()["leaves"], shapes, strict=True)]
        except (ValueError, zstandard.ZstdError) as error:
            raise UserError(f"{self.path} does not fit this agent. {_USE_INIT}") from error
        return jax.tree.unflatten(structure, leaves)

    def _read(self) -> dict[str, Any]:
        content = _read(self.path, {"owner": str, "log": _LOG, "leaves": [bytes]})
        if content["owner"] != self._owner:
            raise UserError(f"{self.path} belongs to another run or seed. Remove it.")
        return content
