"""The three plain files of a run's folder: its config, its metrics and its summary."""

import csv
import io
import json
import math
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from dialrl.errors import UserError
from dialrl.files import write_atomically

Config = dict[str, Any]
Row = dict[str, Any]  # one seed at one test point
Summary = dict[str, Any]

CONFIG, METRICS, SUMMARY = "config.yaml", "metrics.csv", "summary.json"
SUMMARY_FORMAT = 1  # of all three files; raise it when a key changes its name or meaning
SCORES = ("success", "reward", "turns")
_FIRST_COLUMNS = ("seed", "dialogues", *SCORES)
_IN_EVERY_SUMMARY = {
    *("kind", "command", "finished", "dialogues", "seeds"),
    *("algo", "sim", "domain", "test_noise", "versions"),
}
_YamlLoader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class RunRecord(NamedTuple):
    folder: Path
    config: Config
    metrics: list[Row]
    summary: Summary


def score_text(name: str, value: float) -> str:
    return f"{value:.{3 if name == 'success' else 2}f}"


def find_runs(folder: Path) -> list[Path]:
    """The runs at or under a folder."""
    return sorted(path.parent for path in folder.rglob(CONFIG) if path.with_name(SUMMARY).exists())


def read_run(folder: Path) -> RunRecord:
    summary, metrics = read_summary(folder), read_metrics(folder)
    last = {row["seed"] for row in metrics if row["dialogues"] == summary["dialogues"]}
    if summary["finished"] and summary["kind"] == "train" and last != set(summary["seeds"]):
        raise UserError(f"{folder / METRICS} is cut short: it lacks the run's last test.")
    return RunRecord(folder, read_config(folder), metrics, summary)


def read_config(folder: Path) -> Config:
    return _read_mapping(folder / CONFIG, lambda content: yaml.load(content, _YamlLoader))


def read_summary(folder: Path) -> Summary:
    path = folder / SUMMARY
    summary = _read_mapping(path, json.loads)
    if not isinstance(summary.get("format"), int):
        raise UserError(f"{path} is not a summary that dialrl wrote.")
    if summary["format"] > SUMMARY_FORMAT:
        raise UserError(f"{path} comes from a later release of dialrl. Upgrade to read it.")
    if missing := _IN_EVERY_SUMMARY - summary.keys():
        raise UserError(f"{path} is damaged: it has no {min(missing)}.")
    return summary


def _read_mapping(path: Path, parse: Any) -> dict[str, Any]:
    try:
        return {**parse(path.read_bytes())}
    except FileNotFoundError:
        raise UserError(f"{path.parent} holds no run: it has no {path.name}.") from None
    except (ValueError, TypeError, yaml.YAMLError) as error:
        raise UserError(f"{path} is damaged: {str(error).splitlines()[0]}.") from error


def read_metrics(folder: Path) -> list[Row]:
    """Empty cells are left out of their rows, and so is a last line that is still being written."""
    path = folder / METRICS
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines(keepends=True)
        return [_row(row) for row in csv.DictReader(line for line in lines if line.endswith("\n"))]
    except FileNotFoundError:
        return []
    except (ValueError, TypeError, csv.Error) as error:
        raise UserError(f"{path} is damaged: {error}.") from error


def _row(cells: dict[str, str]) -> Row:
    row: Row = {key: float(cell) for key, cell in cells.items() if cell}
    for key in _FIRST_COLUMNS:
        if not math.isfinite(row.get(key, math.nan)):
            raise ValueError(f"a row has no number for {key}")
    return row | {key: int(row[key]) for key in ("seed", "dialogues")}


def write_config(folder: Path, config: Config) -> None:
    write_atomically(folder / CONFIG, config_text(config).encode())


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
