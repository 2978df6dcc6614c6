"""A run's `summary.json`, from its rows."""

import time
from statistics import fmean
from typing import TYPE_CHECKING, Any

from dialrl import __version__
from dialrl.runs.intervals import LEVEL, mean_interval, normal_interval, share_interval
from dialrl.runs.records import SCORES, SUMMARY_FORMAT, Config, Row, Summary

if TYPE_CHECKING:
    from dialrl.core import Simulator


def scores_of(rows: list[Row], test_dialogues: int) -> dict[str, Any]:
    """The part of a summary that describes one test point, given a row for each seed."""
    if not rows:
        return dict.fromkeys(("dialogues", *SCORES, "intervals", "per_seed"))
    if len(rows) > 1:
        intervals = {name: mean_interval([row[name] for row in rows]) for name in SCORES}
        low, high = intervals["success"]
        intervals["success"] = max(low, 0.0), min(high, 1.0)
    else:
        (row,) = rows
        intervals = {"success": share_interval(row["success"], test_dialogues)} | {
            name: normal_interval(row[name], row[f"{name}_sd"], test_dialogues)
            for name in ("reward", "turns")
        }
    return {
        "dialogues": min(row["dialogues"] for row in rows),
        **{name: fmean(row[name] for row in rows) for name in SCORES},
        "intervals": {
            "over": "seeds" if len(rows) > 1 else "dialogues",
            "level": LEVEL,
            **{name: list(interval) for name, interval in intervals.items()},
        },
        "per_seed": [{name: row[name] for name in ("seed", *SCORES)} for row in rows],
    }


def setting_of(kind: str, command: str | None, config: Config, simulator: "Simulator") -> Summary:
    """The part of a summary that says what was run, and with which versions."""
    import jax

    domain = simulator.domain
    return {
        "format": SUMMARY_FORMAT,
        "kind": kind,
        "command": command,
        "algo": config["algo"]["name"],
        "sim": config["sim"]["name"],
        "domain": {"name": domain.name, "hash": domain.digest},
        "test_noise": config["noise"],
        "versions": {"dialrl": __version__, "jax": jax.__version__, "simulator": simulator.version},
    }


def training_noise(config: Config) -> float | list[float]:
    return config["train"].get("noise_range") or config["noise"]


class Stopwatch:
    """Counts from now, on top of the seconds in an earlier summary of the same run."""

    def __init__(self) -> None:
        self._wall, self._cpu = time.perf_counter(), time.process_time()

    def add(self, earlier: Summary) -> None:
        self._wall -= earlier.get("wall_seconds", 0.0)
        self._cpu -= earlier.get("cpu_seconds", 0.0)

    def read(self) -> Summary:
        return {
            "wall_seconds": round(time.perf_counter() - self._wall, 2),
            "cpu_seconds": round(time.process_time() - self._cpu, 2),
        }
