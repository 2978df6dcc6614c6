"""The three plain files of a run's folder: its config, its metrics and its summary."""

import csv
import io
import json
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from dialrl.errors import UserError
from dialrl.files import write_atomically

Config = dict[str, Any]
Row = dict[str, Any]  # one seed at one test point
Summary = dict[str, Any]

CONFIG, METRICS, SUMMARY = "config.yaml", "metrics.csv", "summary.json"
SUMMARY_FORMAT = 1
SCORES = ("success", "reward", "turns")
_FIRST_COLUMNS = ("seed", "dialogues", *SCORES)
_YamlLoader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class RunRecord(NamedTuple):
    folder: Path
    config: Config
    metrics: list[Row]
    summary: Summary


def find_runs(folder: Path) -> list[Path]:
    """The runs at or under a folder."""
    return sorted(path.parent for path in folder.rglob(CONFIG) if path.with_name(SUMMARY).exists())


def read_run(folder: Path) -> RunRecord:
    return RunRecord(folder, read_config(folder), read_metrics(folder), read_summary(folder))


def read_config(folder: Path) -> Config:
    return _read_mapping(folder / CONFIG, lambda content: yaml.load(content, _YamlLoader))


def read_summary(folder: Path) -> Summary:
    return _read_mapping(folder / SUMMARY, json.loads)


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
        return [
            {
                key: int(cell) if key in ("seed", "dialogues") else float(cell)
                for key, cell in row.items()
                if cell
            }
            for row in csv.DictReader(line for line in lines if line.endswith("\n"))
        ]
    except FileNotFoundError:
        return []
    except (ValueError, TypeError, csv.Error) as error:
        raise UserError(f"{path} is damaged: {error}.") from error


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
