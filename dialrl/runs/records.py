"""The plain files of a run's folder: its config, its metrics and its summary.

Anyone may have written them, so each is checked as it is read, and older formats are migrated.
"""

import csv
import io
import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from dialrl.errors import UserError
from dialrl.files import plain, read_json, read_regular, require, write_atomically
from dialrl.runs import summaries
from dialrl.runs.summaries import SCORES, SUMMARY_FORMAT, flattened
from dialrl.text import read_yaml

Config = dict[str, Any]
Row = dict[str, Any]  # one seed at one test point
Summary = dict[str, Any]

CONFIG, METRICS, SUMMARY = "config.yaml", "metrics.csv", "summary.json"
DIALOGUES = "dialogues.csv"
# The keys that may change when a run is resumed. No score depends on them.
CHANGEABLE = ("train.dialogues", "train.save_every", "cores", "demos.path")
_FIRST_COLUMNS = ("seed", "dialogues", *SCORES)
_MOST_METRICS_BYTES = 500_000_000
_IN_EVERY_CONFIG = {"algo": {"name": str}, "sim": {"name": str}, "noise": float, "seed": int}
_WHERE_PRESENT = {"train": dict, "demos": {"name": str}, "changed": [str]}


class RunRecord(NamedTuple):
    """A run's folder, and what its three plain files hold."""

    folder: Path
    config: Config
    metrics: list[Row]
    summary: Summary


def score_text(name: str, value: float) -> str:
    return f"{value:.{2 if name in ('reward', 'turns') else 3}f}"


def find_runs(folder: Path) -> list[Path]:
    """The runs at or under a folder."""
    return sorted(path.parent for path in folder.rglob(CONFIG) if path.with_name(SUMMARY).exists())


@contextmanager
def checking(path: Path) -> Iterator[None]:
    """Turn a failed check of this file's content into a plain message."""
    try:
        yield
    except FileNotFoundError:
        raise UserError(f"{path.parent} holds no run: it has no {path.name}.") from None
    except (ValueError, csv.Error) as error:
        reason = plain(str(error)[:200], printable=True)
        raise UserError(f"{path} is damaged: {reason}. Use another copy.") from error


def read_run(folder: Path) -> RunRecord:
    summary, metrics = read_summary(folder), read_metrics(folder)
    with checking(folder / METRICS):
        _check_agreement(summary, metrics)
    return RunRecord(folder, read_config(folder), metrics, summary)


def read_config(folder: Path) -> Config:
    with checking(folder / CONFIG):
        return checked_config(read_yaml(folder / CONFIG), printable=True)


def checked_config(stored: Any, *, printable: bool) -> Config:
    """A stored config that has the shape of one. Its limits are checked where it is put to use."""
    config = plain(stored, printable=printable)
    _require_keys(config, _IN_EVERY_CONFIG, _WHERE_PRESENT)
    if any(key.rpartition(".")[2] == "_target_" for key in flattened(config)):
        raise ValueError("it names code with _target_, which only a preset may do")
    return config


def read_summary(folder: Path) -> Summary:
    path = folder / SUMMARY
    with checking(path):
        summary = read_json(path, printable=True)
        if not isinstance(summary, dict) or type(summary.get("format")) is not int:
            raise UserError(f"{path} is not a summary that dialrl wrote.")
        if summary["format"] > SUMMARY_FORMAT:
            raise UserError(f"{path} comes from a later release of dialrl. Upgrade to read it.")
        optional = summaries.WHERE_PRESENT | {"test_dialogues": int}
        _require_keys(summary, summaries.IN_EVERY_FORMAT, optional)
        if summary["format"] == 1:
            rows = _scored_rows(summary, read_metrics(folder))
            summary = summaries.from_format_1(summary, read_config(folder), rows)
        require(summary, summaries.SHAPE)
        _check_scores(summary)
    return summary


def _require_keys(stored: Any, always: dict[str, Any], where_present: dict[str, Any]) -> None:
    require(stored, always)
    require(stored, {key: shape for key, shape in where_present.items() if key in stored})


def _check_scores(summary: Summary) -> None:
    """Each mean is that of its seeds, and lies within its interval."""
    names, entries = (*SCORES, *summary["measures"]), summary["per_seed"]
    if not summary["seeds"] or not summary["test_dialogues"]:
        raise ValueError("it tells of no seed, or of tests of no dialogue")
    if not entries and not summary["finished"]:
        return require(summary, dict.fromkeys((*names, "dialogues", "intervals")))
    if sorted(entry["seed"] for entry in entries) != sorted(set(summary["seeds"])):
        raise ValueError("it lacks the last test of one of its seeds")
    scores = dict.fromkeys(names, float)
    intervals = {"over": ("seeds", "tests", "dialogues"), **dict.fromkeys(names, [float])}  # noqa: RUF024
    require(summary, {**scores, "dialogues": int, "per_seed": [scores], "intervals": intervals})
    for name in names:
        mean, ends = math.fsum(e[name] for e in entries) / len(entries), summary["intervals"][name]
        if not _agree(mean, summary[name]):
            raise ValueError(f"its {name} is {summary[name]:g}, but its tests give {mean:g}")
        if len(ends) != 2 or not ends[0] - 1e-6 <= mean <= ends[1] + 1e-6 or ends[0] >= ends[1]:
            raise ValueError(f"its interval for {name} is not one around {mean:g}")
    if not all(0 <= entry["success"] <= 1 for entry in entries):
        raise ValueError("a success is not between 0 and 1")


def _scored_rows(summary: Summary, metrics: list[Row]) -> list[Row]:
    """The rows that a summary describes. A run in progress may not have them all."""
    is_eval = summary["kind"] == "eval"
    rows = [row for row in metrics if is_eval or row["dialogues"] == summary["dialogues"]]
    return sorted(rows, key=lambda row: row["seed"])


def _check_agreement(summary: Summary, metrics: list[Row]) -> None:
    seeds, scored = set(summary["seeds"]), _scored_rows(summary, metrics)
    for row in metrics:
        check_row(row, summary["measures"])
        if row["seed"] not in seeds:
            raise ValueError(f"seed {row['seed']} is not among those of {SUMMARY}")
    if summary["finished"] and len(scored) < len(seeds):
        raise ValueError("it is cut short, and lacks the run's last test")
    if len({(row["seed"], row["dialogues"]) for row in metrics}) < len(metrics):
        raise ValueError("it holds a test twice")
    if summary["finished"] and summary["kind"] == "train":
        last = max(row["dialogues"] for row in metrics)
        if last > summary["dialogues"]:
            raise ValueError(f"it has a test at {last} dialogues, after the run's end")
    entries = {entry["seed"]: entry for entry in summary["per_seed"]}
    for row in scored:
        for name in (*SCORES, *summary["measures"]):
            if not _agree(row[name], stated := entries.get(row["seed"], row)[name]):
                raise ValueError(
                    f"seed {row['seed']} has {name} {row[name]:g}, and {stated:g} in {SUMMARY}"
                )


def _agree(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=1e-6, abs_tol=1e-5)


def read_metrics(folder: Path) -> list[Row]:
    """Empty cells are left out of their rows, and so is a last line that is still being written."""
    path = folder / METRICS
    if not path.exists():
        return []
    with checking(path):
        text = read_regular(path, _MOST_METRICS_BYTES).decode("utf-8-sig")
        header, *lines = [*csv.reader(io.StringIO(text[: text.rfind("\n") + 1]))] or [[]]
        columns = plain(header, printable=True)
        return [_row(columns, cells) for cells in lines if cells]


def _row(columns: list[str], cells: list[str]) -> Row:
    if len(cells) != len(columns):
        raise ValueError(f"a row has {len(cells)} cells for {len(columns)} columns")
    row: Row = {key: float(cell) for key, cell in zip(columns, cells, strict=True) if cell}
    row |= {key: int(row[key]) for key in ("seed", "dialogues") if row.get(key, 0.5) % 1 == 0}
    check_row(row, [])
    return row


def check_row(row: Row, measures: list[str]) -> None:
    require(row, {str: float})
    require(row, {"seed": int, "dialogues": int, **dict.fromkeys((*SCORES, *measures), float)})
    if not 0 <= row["success"] <= 1:
        raise ValueError(f"a success of {row['success']:g} is not between 0 and 1")
    if row["turns"] < 0 or max(row["seed"], row["dialogues"]) >= 2**53:
        raise ValueError("a row has an impossible count")


def write_config(folder: Path, config: Config) -> None:
    write_atomically(folder / CONFIG, config_text(plain(config, printable=True)).encode())


def config_text(config: Config) -> str:
    return yaml.safe_dump(config, sort_keys=False, allow_unicode=True)


def write_summary(folder: Path, summary: Summary) -> None:
    write_atomically(folder / SUMMARY, json.dumps(summary, indent=2).encode() + b"\n")


class MetricsFile:
    """Rows are appended as they are measured. It starts as exactly the rows given."""

    def __init__(self, folder: Path, rows: list[Row]) -> None:
        self._path, self._rows = folder / METRICS, list(rows)
        self.rewrite()

    def add(self, row: Row) -> None:
        self._rows.append(row)
        if row.keys() - set(self._columns):
            self.rewrite()
            return
        with self._path.open("ab") as file:
            file.write(self._lines([row]))

    def rewrite(self) -> None:
        """Write every row again, in an order that does not depend on which seed ran first."""
        others = {key for row in self._rows for key in row} - set(_FIRST_COLUMNS)
        self._columns = [*_FIRST_COLUMNS, *sorted(others)]
        self._rows.sort(key=lambda row: (row["seed"], row["dialogues"]))
        header = {column: column for column in self._columns}
        write_atomically(self._path, self._lines([header, *self._rows]))

    def _lines(self, rows: list[Row]) -> bytes:
        text = io.StringIO()
        csv.DictWriter(text, self._columns, lineterminator="\n").writerows(rows)
        return text.getvalue().encode()
