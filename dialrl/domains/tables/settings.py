"""The small YAML file that overrides what would be inferred from a table."""

import codecs
import math
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml

from dialrl.errors import UserError

CHOICES_SUFFIX = ".domain.yaml"
MOST_RANGES = 50


@dataclass(frozen=True)
class TableSettings:
    """Whatever is left at its default is inferred. Columns are named in any letter case."""

    file: Path
    sheet: str | None = None
    table: str | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header_row: int | None = None
    last_row: int | None = None
    rename: dict[int, str] = field(default_factory=dict)  # by position, counted from 1
    entity: str | None = None
    name: tuple[str, ...] | None = None  # these columns are joined; none at all numbers the rows
    search: tuple[str, ...] | None = None
    ask: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    ranges: dict[str, int | tuple[float, ...]] = field(default_factory=dict)  # a count, or edges
    synonyms: dict[str, dict[str, tuple[str, ...]]] = field(default_factory=dict)

    def ask_for(self, setting: str) -> str:
        """The end of a message about something that only the user can settle."""
        return f"Put `{setting}` in {beside(self.file)}."


KEYS = tuple(each.name for each in fields(TableSettings))


def beside(table: Path) -> Path:
    """The YAML file that is read along with a table, if it exists."""
    return table.with_name(table.stem + CHOICES_SUFFIX)


def read_settings(path: Path, overrides: dict[str, Any] | None = None) -> TableSettings:
    """`path` is a table, or a YAML file that names one."""
    is_yaml = path.suffix.lower() in (".yaml", ".yml")
    source = path if is_yaml else beside(path)
    written = parse_yaml(source.read_bytes(), source) or {} if source.is_file() else {}
    if not isinstance(written, dict):
        raise UserError(f"{source} must hold lines of the form `key: value`.")
    given = {key: value for key, value in (written | (overrides or {})).items() if value != ""}
    if is_yaml and "file" not in given:
        raise UserError(f"{source} does not name its table. Add a line such as `file: hotels.csv`.")
    checked = {key: _checked(key, value) for key, value in given.items()}
    table = source.parent / Path(checked.pop("file", path.name)).expanduser()
    if not is_yaml and table.resolve() != path.resolve():
        raise UserError(f"{source} is about {table.name}, not {path.name}. Mend its `file` line.")
    return TableSettings(table, **checked)


def parse_yaml(text: bytes | str, where: object) -> Any:
    """Every scalar stays text, so that a column called `no` or `007` keeps its name."""
    try:
        return yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise UserError(f"{where} is not valid YAML: {' '.join(str(error).split())}") from error


def _checked(key: str, value: Any) -> Any:
    if key not in KEYS:
        near = get_close_matches(key, KEYS, 1)
        mend = f"Did you mean {near[0]}?" if near else f"The keys are {', '.join(KEYS)}."
        raise UserError(f"A table has no setting called {key}. {mend}")
    convert, example = _FORMS.get(key, (_text, "some text"))
    try:
        return convert(value)
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        raise UserError(
            f"The table's setting {key} must be {example}, not {value!r:.60}."
        ) from error


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(value)
    return value


def _texts(value: Any) -> tuple[str, ...]:
    return tuple(map(_text, value if isinstance(value, list) else [value]))


def _counting(value: Any, highest: float = math.inf) -> int:
    if not 1 <= int(value) <= highest:
        raise ValueError(value)
    return int(value)


def _ranges(value: Any) -> int | tuple[float, ...]:
    if not isinstance(value, list):
        return _counting(value, MOST_RANGES)
    edges = tuple(sorted({float(edge) for edge in value}))
    if len(edges) >= MOST_RANGES or not all(map(math.isfinite, edges)):
        raise ValueError(value)
    return edges


def _encoding(value: Any) -> str:
    "".encode(value)  # refuses codecs that are not for text
    return codecs.lookup(value).name


def _separator(value: Any) -> str:
    character = {"tab": "\t", r"\t": "\t", "space": " "}.get(value, value).strip('"\r\n')
    if len(character) != 1:
        raise ValueError(value)
    return character


_COLUMNS = (_texts, "a list of columns, such as [area, price]")
_FORMS: dict[str, tuple[Any, str]] = {
    "encoding": (_encoding, "the name of an encoding, such as utf-8 or cp1252"),
    "separator": (_separator, "one character, or the word tab"),
    "decimal": (
        {"point": "point", ".": "point", "comma": "comma", ",": "comma"}.__getitem__,
        "point or comma",
    ),
    "header_row": (_counting, "a row's number, counted from 1"),
    "last_row": (_counting, "a row's number, counted from 1"),
    "rename": (
        lambda given: {_counting(at): _text(title) for at, title in given.items()},
        "new names by position, such as {4: winter price}",
    ),
    **dict.fromkeys(("name", "search", "ask", "ignore"), _COLUMNS),
    "ranges": (
        lambda given: {column: _ranges(each) for column, each in given.items()},
        f"up to {MOST_RANGES} ranges a column, such as {{price: [50, 100]}} or {{price: 3}}",
    ),
    "synonyms": (
        lambda given: {
            column: {value: _texts(phrases) for value, phrases in values.items()}
            for column, values in given.items()
        },
        "phrases by column and value, such as {area: {centre: [downtown]}}",
    ),
}
