"""The small YAML file that overrides what would be inferred from a table."""

import codecs
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from dialrl.errors import UserError
from dialrl.text import read_yaml, suggestion, tidy, words

SETTINGS_SUFFIXES = (".domain.yaml", ".domain.yml")
MOST_RANGES = 50

TEXT = (".csv", ".tsv", ".tab", ".txt")
WORKBOOKS = (".xlsx", ".xlsm")
JSON = (".json", ".jsonl", ".ndjson")
SQLITE = (".db", ".sqlite", ".sqlite3")
TABLE_SUFFIXES = (*TEXT, *WORKBOOKS, *JSON, *SQLITE)


@dataclass(frozen=True)
class TableSettings:
    """Whatever is left at its default is inferred. Columns are named in any letter case."""

    file: Path
    sheet: str | None = None
    table: str | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    dates: str | None = None
    header_row: int | None = None
    last_row: int | None = None
    rename: dict[int, str] = field(default_factory=dict)  # by position, counted from 1
    entity: str | None = None
    name: tuple[str, ...] | None = None  # these columns are joined; none at all numbers the rows
    search: tuple[str, ...] | None = None
    ask: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    ranges: dict[str, int | tuple[str, ...]] = field(default_factory=dict)  # a count, or edges
    synonyms: dict[str, dict[str, tuple[str, ...]]] = field(default_factory=dict)

    def ask_for(self, setting: str) -> str:
        """The end of a message about something that only the user can settle."""
        return f"Put `{setting}` in {beside(self.file)}."


KEYS = tuple(each.name for each in fields(TableSettings))


def beside(table: Path) -> Path:
    """The YAML file that is read along with a table, if it exists."""
    paths = [table.with_name(table.stem + suffix) for suffix in SETTINGS_SUFFIXES]
    return next(filter(Path.exists, paths), paths[0])


def read_settings(path: Path, overrides: dict[str, Any] | None = None) -> TableSettings:
    """`path` is a table, or a YAML file that names one or lies beside it."""
    is_yaml = path.suffix.lower() in (".yaml", ".yml")
    source = path if is_yaml else beside(path)
    # Every scalar stays text, so that a column called `no` or `007` keeps its name.
    written = read_yaml(source, as_text=True) or {} if source.exists() else {}
    if not isinstance(written, dict):
        raise UserError(f"{source} must hold lines of the form `key: value`.")
    given = {key: value for key, value in (written | (overrides or {})).items() if value != ""}
    checked = {key: _checked(key, value) for key, value in given.items()}
    table = source.parent / checked.pop("file", path.name)
    if is_yaml and table == path:
        others = (each for each in path.parent.iterdir() if each.suffix.lower() in TABLE_SUFFIXES)
        tables = [each for each in others if beside(each) == path]
        table = tables[0] if len(tables) == 1 else path
    if not is_yaml and table.resolve() != path.resolve():
        named = tidy(table.name)
        raise UserError(f"{source} is about {named}, not {path.name}. Mend its `file` line.")
    return TableSettings(table, **checked)


def _checked(key: str, value: Any) -> Any:
    if key not in KEYS:
        mend = suggestion(key, KEYS) or f" The keys are {', '.join(KEYS)}."
        raise UserError(f"A table has no setting called {tidy(key):.60}.{mend}")
    convert, example = _FORMS.get(key, (_text, "some text"))
    try:
        return convert(value)
    except (ValueError, TypeError, LookupError, AttributeError, RuntimeError) as error:
        raise UserError(
            f"The table's setting {key} must be {example}, not {value!r:.60}."
        ) from error


def _text(value: Any, longest: int = 1000) -> str:
    if not isinstance(value, str) or not 0 < len(text := tidy(value)) <= longest:
        raise ValueError(value)
    return text


def _texts(value: Any) -> tuple[str, ...]:
    return tuple(map(_text, value if isinstance(value, list) else [value]))


def _phrases(value: Any) -> tuple[str, ...]:
    if not (phrases := _texts(value)) or not all(map(words, phrases)):
        raise ValueError(value)
    return phrases


def _file(value: Any) -> Path:
    if not value.isprintable() or max(len(part.encode()) for part in Path(value).parts) > 255:
        raise ValueError(value)
    return Path(value).expanduser()


def _counting(value: Any, highest: int = 10**7) -> int:
    if not 1 <= int(value) <= highest:
        raise ValueError(value)
    return int(value)


def _ranges(value: Any) -> int | tuple[str, ...]:
    if not isinstance(value, list):
        return _counting(value, MOST_RANGES)
    if len(value) >= MOST_RANGES:
        raise ValueError(value)
    return _texts(value)


def _encoding(value: Any) -> str:
    "".encode(value)  # refuses codecs that are not for text
    if (name := codecs.lookup(value).name) in ("punycode", "idna") or "escape" in name:
        raise ValueError(value)  # these are not for files, and can take hours over one
    return name


def _separator(value: Any) -> str:
    character = {"tab": "\t", r"\t": "\t", "space": " "}.get(value, value).strip('"\r\n')
    if len(character) != 1:
        raise ValueError(value)
    return character


_COLUMNS = (_texts, "a list of columns, such as [area, price]")
_FORMS: dict[str, tuple[Any, str]] = {
    "file": (_file, "the path of a table"),
    "entity": (lambda value: _text(value, 60), "a word or two, such as hotel"),
    "dates": (
        {"day first": "day first", "month first": "month first"}.__getitem__,
        "day first or month first",
    ),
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
        lambda given: {_text(column): _ranges(each) for column, each in given.items()},
        f"up to {MOST_RANGES} ranges a column, such as {{price: [50, 100]}} or {{price: 3}}",
    ),
    "synonyms": (
        lambda given: {
            _text(column): {_text(value): _phrases(phrases) for value, phrases in values.items()}
            for column, values in given.items()
        },
        "phrases by column and value, such as {area: {centre: [downtown]}}",
    ),
}
