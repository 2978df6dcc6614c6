"""What `summary.json` holds: the scores, and where they came from."""

import hashlib
import os
import time
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple

from dialrl import __version__
from dialrl.backend.fingerprints import outside_code
from dialrl.files import plain, require
from dialrl.registry import FIXED_POLICIES, agent_name
from dialrl.runs.intervals import LEVEL, interval

if TYPE_CHECKING:
    from dialrl.core import Domain, Simulator
    from dialrl.runs.records import Config, Row, Summary

SUMMARY_FORMAT = 2  # of a run's plain files; raise it when a key changes its name or meaning
SCORES = ("success", "reward", "turns")
UNTRAINED = dict.fromkeys(("train_noise", "train_task", "training"))
DIGESTS = (None, {str: str})

# Shapes, as `files.require` reads them.
_NOISE = ([float], float)
_DOMAIN = {"name": str, "hash": str}
_TASK = {
    **{"sim": str, "preset": str, "changed": (None, dict), "settings": dict},
    **{"noise": _NOISE, "domain": _DOMAIN, "version": (None, str), "code": DIGESTS},
}
_TRAINING = {
    **{"algo": {"name": str}, "train": (None, {"dialogues": int}), "demos": (None, {"name": str})},
    **{"init": (None, [str]), "code": DIGESTS, "finished": (None, bool), "chosen": (None, "best")},
    "source": (None, str),
}
IDENTITY = {
    **{"seed": int, "train_seed": (None, int), "test_seed": int},
    **{"weights": (None, str), "init": (None, str)},
}
_ORIGIN = {
    **dict.fromkeys(("version", "source", "demos", "start", "logs"), (None, str)),
    **{"code": DIGESTS, "simulator_code": DIGESTS, "init": (None, [str]), "chosen": (None, "best")},
    "domain": (None, _DOMAIN),
}
IN_EVERY_FORMAT = {
    **{"kind": ("train", "eval"), "command": (None, str), "finished": bool, "seeds": [int]},
    **{"dialogues": (None, int), "algo": str, "sim": str, "domain": _DOMAIN, "test_noise": float},
    "versions": {"dialrl": str, "jax": str, "simulator": str},
}
SHAPE = {
    **IN_EVERY_FORMAT,
    **dict.fromkeys(SCORES, (None, float)),
    **{"measures": [str], "per_seed": [IDENTITY], "intervals": (None, dict)},
    **{"test_dialogues": int, "commands": [str], "code": DIGESTS, "train_noise": (None, *_NOISE)},
    **{"test_task": _TASK, "train_task": (None, _TASK), "training": (None, _TRAINING)},
    "source": (None, str),
}
WHERE_PRESENT = {
    **{"wall_seconds": float, "cpu_seconds": float, "progress": float, "demos": {"digest": str}},
    **{"checkpoint": (None, str), "policy": (None, str), "failures": {str: float}},
    **{"replies": {str: int}, "transcripts": [[[str]]], "notes": [str]},
    "logs": {"digest": str},
}

# Format 1 does not record how a task differed from its preset. These were the benchmarks then.
_ENV1 = {"noise": 0.0, "errors": "set1", "masks": True, "user": "sampled", "max_turns": 25}
_FORMAT_1_BENCHMARKS = {
    "env1": _ENV1,
    "env2": _ENV1 | {"masks": False},
    "env3": _ENV1 | {"noise": 0.15},
    "env4": _ENV1 | {"noise": 0.15, "masks": False},
    "env5": _ENV1 | {"noise": 0.15, "user": "unfriendly"},
    "env6": _ENV1 | {"noise": 0.3, "errors": "set3"},
}


class Origin(NamedTuple):
    """What went into a result beyond its config. None is unknown, or does not apply."""

    version: str | None = None  # the simulator's
    domain: dict[str, str] | None = None  # its name and hash
    source: str | None = None  # the digest of dialrl's own code
    code: dict[str, str] | None = None  # a digest of each module outside dialrl that ran
    simulator_code: dict[str, str] | None = None  # the same, of the simulator alone
    demos: str | None = None  # the demonstrations' digest
    init: list[str] | None = None  # the digests of all the weights that `init=` named
    start: str | None = None  # the one of those that this seed started from
    chosen: str | None = None  # "best" for weights that were picked by their test score
    logs: str | None = None  # the digest of the rated dialogues that it learned from

    @classmethod
    def of(cls, simulator: "Simulator", policy_code: Any) -> "Origin":
        """The code that is about to run. `policy_code` is an agent's class, or a function."""
        classes = type(simulator), type(simulator.system)
        code = outside_code(policy_code, *classes)
        known = [str(simulator.version), label_of(simulator.domain), _source(), code]
        return cls(*plain([*known, code and outside_code(*classes)], printable=True))

    @classmethod
    def from_plain(cls, stored: Any) -> "Origin":
        require(stored, dict)
        require(stored := {"logs": None, **stored}, _ORIGIN)
        return cls(*plain([stored[name] for name in cls._fields], printable=True))


@cache
def _source() -> str:
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


def scores_of(
    rows: "list[Row]", identities: "list[Row]", measures: list[str], test_dialogues: int
) -> "Summary":
    """The scores at one test point, from a row and an `identity` for each seed."""
    names = (*SCORES, *measures)
    if not rows:
        empty = dict.fromkeys(("dialogues", *names, "intervals"))
        return {**empty, "measures": measures, "per_seed": []}
    policies = {identity["train_seed"] for identity in identities}
    return {
        "dialogues": min(row["dialogues"] for row in rows),
        **{name: fmean(row[name] for row in rows) for name in names},
        "measures": measures,
        "intervals": {
            "over": "seeds" if len(policies) > 1 else "tests" if len(rows) > 1 else "dialogues",
            "level": LEVEL,
            **{name: list(interval(name, rows, test_dialogues)) for name in names},
        },
        "per_seed": [
            {key: identity[key] for key in IDENTITY} | {name: row[name] for name in names}
            for identity, row in zip(identities, rows, strict=True)
        ],
    }


def identity(
    seed: int,
    train_seed: int | None,
    test_seed: int,
    weights: str | None = None,
    init: str | None = None,
) -> "Row":
    """Which policy a row of the metrics scored, and on which users."""
    return dict(zip(IDENTITY, (seed, train_seed, test_seed, weights, init), strict=True))


def replaced_replies(summaries: "list[Summary]") -> str | None:
    """In words, how many of a function's replies were not played, if any."""
    turns, forbidden, unreadable = (
        sum(summary.get("replies", {}).get(kind, 0) for summary in summaries)
        for kind in ("turns", "forbidden", "unreadable")
    )
    if not (forbidden or unreadable):
        return None
    return f"of {turns} replies, {forbidden} forbidden and {unreadable} unreadable were not played."


def versions_of(simulator: "Simulator") -> dict[str, str]:
    import jax

    return {"dialrl": __version__, "jax": jax.__version__, "simulator": str(simulator.version)}


def label_of(domain: "Domain") -> dict[str, str]:
    return {"name": domain.name, "hash": domain.digest}


def setting_of(
    kind: str, commands: list[str], config: "Config", simulator: "Simulator", origin: Origin
) -> "Summary":
    """What was run, and on which task it was tested."""
    task = _task(config, config["noise"], origin)
    return {
        "format": SUMMARY_FORMAT,
        "kind": kind,
        "command": commands[0] if commands else None,
        "commands": commands,
        "algo": config["algo"]["name"],
        "sim": task["sim"],
        "domain": origin.domain,
        "test_noise": config["noise"],
        "test_task": task,
        "code": origin.code,
        "source": origin.source,
        "versions": versions_of(simulator),
    }


def training_of(config: "Config", origin: Origin, finished: bool) -> "Summary":
    """How a policy was trained. A run and every test of its checkpoints say the same."""
    noise = config["train"].get("noise_range") or config["noise"]
    if agent_name(config["algo"]) in FIXED_POLICIES:
        return {**UNTRAINED, "train_noise": noise}
    demos = {key: value for key, value in config["demos"].items() if key != "path"}
    protocol = {key: value for key, value in config["train"].items() if key != "save_every"}
    unknown_start = [f"unknown:{config['init']}"] if config.get("init") else None
    logs = {"logs": {"name": origin.logs, **config.get("offline", {})}} if origin.logs else {}
    return {
        "train_noise": None if logs else noise,  # no simulated user took part
        "train_task": None if logs else _task(config, noise, origin),
        "training": {
            **logs,
            "algo": portable(config["algo"]),
            "train": protocol or None,
            "demos": None if demos["name"] == "none" else {**demos, "digest": origin.demos},
            "init": origin.init or unknown_start,
            "code": origin.code,
            "source": origin.source,
            "finished": finished,
            "chosen": origin.chosen,
        },
    }


def _task(config: "Config", noise: Any, origin: Origin) -> "Summary":
    """A task that differs from its preset says how in its label."""
    preset = config["sim"]["name"]
    settings = {key: value for key, value in portable(config["sim"]).items() if key != "name"}
    values = settings | flattened(settings) | {"noise": noise}
    if "changed" in config:
        keys = {key.removeprefix("sim.") for key in config["changed"]}
    else:
        usual = _FORMAT_1_BENCHMARKS.get(preset, {})
        keys = {key for key in usual.keys() & values.keys() if values[key] != usual[key]}
    if noise != config["noise"]:
        keys.add("noise")
    changed = {key: values.get(key) for key in sorted(keys)}
    shown = ",".join(f"{key}={_as_typed(value)}" for key, value in changed.items())
    return {
        "sim": f"{preset}[{shown}]" if changed else preset,
        "preset": preset,
        "changed": changed if "changed" in config or preset in _FORMAT_1_BENCHMARKS else None,
        "settings": settings,
        "noise": noise,
        "domain": origin.domain,
        "version": origin.version,
        "code": origin.simulator_code,
    }


def _as_typed(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_as_typed, value))}]"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def flattened(config: "Config", prefix: str = "") -> dict[str, Any]:
    """Each value by its dotted key."""
    flat: dict[str, Any] = {}
    for key, value in config.items():
        nested = isinstance(value, dict)
        flat |= flattened(value, f"{prefix}{key}.") if nested else {f"{prefix}{key}": value}
    return flat


def portable(value: Any) -> Any:
    """Settings that hold nothing of this machine: a path is cut down to its last name."""
    if isinstance(value, dict):
        return {key: portable(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [portable(item) for item in value]
    if isinstance(value, str) and value.startswith((os.sep, "~", os.pardir)):
        return os.path.basename(value.rstrip(os.sep))
    return value


def from_format_1(summary: "Summary", config: "Config", rows: "list[Row]") -> "Summary":
    """Today's layout, given the rows of the last test. What was not recorded is None."""
    domain, version = summary["domain"], summary["versions"]["simulator"]
    config = {"train": {}, "demos": {"name": "none"}, **config}
    trained = summary["algo"] not in FIXED_POLICIES
    repeated = summary["kind"] == "eval" and config.get("seeds", 1) != 1
    first = config["seed"] if summary["kind"] == "eval" else None
    identities = [
        identity(
            row["seed"],
            row["seed"] if trained and not repeated else None,
            row["seed"] if first is None else first + number,
        )
        for number, row in enumerate(rows)
    ]
    origin = Origin(version, domain, demos=summary.get("demos", {}).get("digest"))
    training = training_of(config, origin, summary["finished"])
    if summary["kind"] == "eval":  # its config describes the test alone
        known = training["training"] and dict.fromkeys(_TRAINING) | {"algo": config["algo"]}
        training = {**UNTRAINED, "training": known}
    task = _task(config, config["noise"], origin)
    test_dialogues = summary.get("test_dialogues", 1)
    scores = scores_of(rows, identities, [], max(test_dialogues, 1))
    stated = {key: summary[key] for key in (*SCORES, "train_noise") if key in summary}
    return {
        **summary,
        **scores,
        **training,
        **stated,
        "format": SUMMARY_FORMAT,
        "test_dialogues": test_dialogues,
        "commands": [summary["command"]] if summary["command"] else [],
        "sim": task["sim"],
        "test_task": task,
        "code": None,
        "source": None,
    }


class Stopwatch:
    """Counts from now, on top of the seconds in an earlier summary of the same run."""

    def __init__(self) -> None:
        self._wall, self._cpu = time.perf_counter(), time.process_time()

    def add(self, earlier: "Summary") -> None:
        self._wall -= earlier.get("wall_seconds", 0.0)
        self._cpu -= earlier.get("cpu_seconds", 0.0)

    def read(self) -> "Summary":
        return {
            "wall_seconds": round(time.perf_counter() - self._wall, 2),
            "cpu_seconds": round(time.process_time() - self._cpu, 2),
        }
