"""A movie-booking domain in TC-Bot's sense: showings, users' goals, and values to mishear."""

# ruff: noqa: E501 (checksums)

import hashlib
import json
import logging
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

from dialrl.domains.datasets import DataSet
from dialrl.errors import UserError
from dialrl.simulators.data_files import read_data
from dialrl.simulators.tcbot import files
from dialrl.simulators.tcbot.files import MovieGoal, Row
from dialrl.text import tidy

BUILT_IN = "movies"
REAL = "TCBotMovies"

_BUILT_IN_FILE = Path(__file__).parent / "movies.json"
_KB = "movie_kb.1k.p"
_GOALS = "user_goals_first_turn_template.part.movie.v1.p"
_DICTIONARY = "dicts.v3.p"

DATA_SET = DataSet(
    name="tcbot",
    about="the domain TCBotMovies",
    credit="Li, Chen, Li, Gao and Celikyilmaz (IJCNLP 2017), and Li, Lipton, Dhingra, Li, Gao and "
    "Chen (arXiv:1612.05688)",
    licence="MIT, copyright 2017 MiuLab and Microsoft Research",
    source="MiuLab/TC-Bot/raw/071a5a08dc85dc80adf51284d6f15f2b491098be/src/deep_dialog/data",
    checksums={
        "dia_acts.txt": "9e20e76381ad6fdaeda16cb2022ac5d7a8c546c355635e5ce12ae3dc185d0bdc",
        "dicts.v3.p": "dcfb95aeb4bc29222720d4027e139765e874d89d413f1525138452433c1aa0a8",
        "movie_kb.1k.json": "5f36236b54265b72dd796ee06409f76b776bbe95f93216378633b3c398af6cce",
        "movie_kb.1k.p": "caaca706bde2c4be0de4289e0429ebf395d9d86322db2f35477722d107c03c66",
        "slot_set.txt": "36b27ba2392b6a3fb3c6c22e400d7d1ac4187a6cd9294d42cbe7076e9fffe715",
        "user_goals_first_turn_template.part.movie.v1.p": "cb8e4bf552f3be399c0d4aa2cefc954e45ea6da57555c1235fbc063f990eb091",
    },
    megabytes=0.4,
    domains=(REAL,),
)


@dataclass(frozen=True, eq=False)
class MovieDomain:
    """Values keep their exact spelling: TC-Bot's rules tell "Seattle" from "seattle"."""

    name: str
    rows: tuple[Row, ...]
    goals: tuple[MovieGoal, ...]  # with repeats, which weigh the draw
    dictionary: dict[str, tuple[str, ...]]  # what noise may turn each slot's value into
    entity: ClassVar[str] = "movie"  # picks the dialogues of a corpus on several domains

    def to_plain(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "rows": list(self.rows),
            "goals": [
                {"inform_slots": goal.constraints, "request_slots": list(goal.requests)}
                for goal in self.goals
            ],
            "dictionary": {slot: list(values) for slot, values in self.dictionary.items()},
        }

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        name = tidy(plain["name"])
        return cls(
            name,
            files.parse_rows(plain["rows"], name),
            files.parse_goals(plain["goals"], name),
            files.parse_dictionary(plain["dictionary"], name),
        )

    def __str__(self) -> str:
        return f"{self.name}: {len(self.rows):,} showings and {len(self.goals):,} goals"

    @cached_property
    def digest(self) -> str:
        content = json.dumps({**self.to_plain(), "name": None}, sort_keys=True)
        return hashlib.sha256(content.encode()).hexdigest()[:16]

    def __hash__(self) -> int:
        return hash(self.digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MovieDomain) and self.digest == other.digest


def load_movies(name_or_path: str, kb: str | None = None, goals: str | None = None) -> MovieDomain:
    """The built-in domain, TC-Bot's, or a folder laid out as TC-Bot's is.

    `kb` and `goals` replace the domain's own; a bare file name is also looked for in its folder.
    """
    if name_or_path == BUILT_IN:
        name, folder = BUILT_IN, None
        built_in = read_data(_BUILT_IN_FILE)
    else:
        folder = _folder(name_or_path)
        name = REAL if name_or_path == REAL else folder.resolve().name

    def part(given: str | None, usual: str, key: str) -> tuple[Any, str]:
        if given is None and folder is None:
            return built_in[key], name
        path = Path(given or usual).expanduser()
        if folder and (given is None or (not path.exists() and (folder / path).exists())):
            path = folder / path
        return read_data(path), str(path)

    rows = files.parse_rows(*part(kb, _KB, "rows"))
    wishes = files.parse_goals(*part(goals, _GOALS, "goals"))
    if folder and (folder / _DICTIONARY).exists():
        dictionary = files.parse_dictionary(*part(None, _DICTIONARY, "dictionary"))
    else:
        dictionary = _values_seen(rows, wishes)
    if folder is None and (kb is None) != (goals is None):
        logging.getLogger(__name__).warning(
            "The invented domain 'movies' supplies the %s, so few goals may match a showing. "
            "For TC-Bot's own, add domain=%s.",
            "goals" if goals is None else "knowledge base",
            REAL,
        )
    replaced = [Path(given).name for given in (kb, goals) if given]
    return MovieDomain("+".join([name, *replaced]), rows, wishes, dictionary)


class MovieSource:
    """The `DomainSource` of movie domains."""

    names: tuple[str, ...] = (BUILT_IN, REAL)
    keys: tuple[str, ...] = ("kb", "goals")
    data_sets: tuple[Any, ...] = (DATA_SET,)

    def load(self, name_or_path: str, **keys: Any) -> MovieDomain:
        return load_movies(name_or_path, **keys)

    def restore(self, plain: dict[str, Any]) -> MovieDomain:
        return MovieDomain.from_plain(plain)


DOMAINS = MovieSource()


def _folder(name_or_path: str) -> Path:
    if name_or_path == REAL:
        return DATA_SET.locate(REAL)
    folder = Path(name_or_path).expanduser()
    if not folder.is_dir():
        raise UserError(
            f"sim=tcbot needs a movie domain, and '{name_or_path}' is not one. Use "
            f"domain={BUILT_IN}, domain={REAL} or a folder like TC-Bot's; name single files with "
            "sim.kb= and sim.goals=."
        )
    return folder


def _values_seen(rows: tuple[Row, ...], goals: tuple[MovieGoal, ...]) -> dict[str, tuple[str, ...]]:
    seen: dict[str, set[str]] = {}
    for cells in (*rows, *(goal.constraints for goal in goals)):
        for slot, value in cells.items():
            seen.setdefault(slot, set()).add(value)
    return {slot: tuple(sorted(values)) for slot, values in sorted(seen.items())}
