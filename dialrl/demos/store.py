"""The SQLite file in which `dialrl serve` keeps dialogues, and from which they are read back.

Each write is one transaction, and is in the operating system's hands before it returns.
"""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple, Self

from dialrl.errors import UserError
from dialrl.files import plain, require

FORMAT = 1
_APPLICATION = int.from_bytes(b"DlRl")
_TABLES = (
    """CREATE TABLE policies (
    number INTEGER PRIMARY KEY, trial TEXT NOT NULL, digest TEXT NOT NULL, name TEXT NOT NULL,
    explore REAL NOT NULL, layout TEXT NOT NULL, UNIQUE (trial, digest))""",
    """CREATE TABLE dialogues (
    number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE,
    policy INTEGER NOT NULL REFERENCES policies, seed INTEGER NOT NULL, date TEXT NOT NULL,
    greeting TEXT NOT NULL, card TEXT, rating INTEGER CHECK (rating IN (0, 1)))""",
    """CREATE TABLE turns (
    dialogue INTEGER NOT NULL REFERENCES dialogues ON DELETE CASCADE, turn INTEGER NOT NULL,
    request TEXT NOT NULL, answer TEXT NOT NULL, card TEXT, heard TEXT, action TEXT,
    probability REAL, observation BLOB, PRIMARY KEY (dialogue, turn))""",
)
_LAYOUT = {"actions": [str], "views": {str: [int]}, "signature": {str: str}}


class StoreError(UserError):
    """The file cannot be read or written. Whatever was being written is not in it."""


class ServedPolicy(NamedTuple):
    """A policy as it was served."""

    trial: str  # equal for the policies among which dialogues were shared out at random
    digest: str  # of its weights, or the name of a fixed policy
    name: str
    explore: float
    layout: dict[str, Any]  # the actions, and the shape and meaning of each view in an observation


class StoredDialogue(NamedTuple):
    """A dialogue, without its turns."""

    number: int
    id: str
    policy: int
    seed: int
    date: str
    greeting: str
    card: dict[str, Any] | None
    rating: bool | None


class StoredTurn(NamedTuple):
    """The fields from `heard` on are None if the turn never reached the policy."""

    request: dict[str, Any]  # `text` or `acts`, as sent
    answer: dict[str, Any]
    card: dict[str, Any] | None = None  # how far the task card is done
    heard: list[tuple[str, float]] | None = None
    action: str | None = None
    probability: float | None = None
    observation: bytes | None = None


class Store:
    """Use it in a `with`, and on one thread at a time."""

    def __init__(self, path: Path, *, writing: bool = False) -> None:
        self.path, self._writing = path, writing
        if writing and not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        if not path.is_file():
            raise UserError(f"There is no store at {path}. Name a file that `dialrl serve` wrote.")
        with self._guarded():
            self._db = sqlite3.connect(
                path, timeout=1 if writing else 10, isolation_level=None, check_same_thread=False
            )
            try:
                self._prepare()
            except BaseException:
                self._db.close()
                raise

    def _prepare(self) -> None:
        run = self._db.execute
        run("PRAGMA trusted_schema = OFF")
        run("BEGIN IMMEDIATE" if self._writing else "BEGIN")  # a reader sees one moment
        if self._writing and not self.path.stat().st_size:
            marks = f"PRAGMA application_id = {_APPLICATION}", f"PRAGMA user_version = {FORMAT}"
            for statement in (*_TABLES, *marks):
                run(statement)
        if run("PRAGMA application_id").fetchone() != (_APPLICATION,):
            raise UserError(f"{self.path} is not a store that `dialrl serve` wrote. Name another.")
        if run("PRAGMA user_version").fetchone()[0] > FORMAT:
            raise UserError(
                f"{self.path} comes from a later release of dialrl. Upgrade to read it."
            )
        if not set(_TABLES) <= {sql for (sql,) in run("SELECT sql FROM sqlite_schema")}:
            raise ValueError("its tables have been altered")
        if self._writing:
            run("COMMIT")
            for setting in (
                "journal_mode=WAL",
                "synchronous=1",
                "secure_delete=1",
                "foreign_keys=1",
            ):
                run(f"PRAGMA {setting}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._writing:
            with suppress(sqlite3.OperationalError):  # someone else still has it open
                self._db.execute("PRAGMA journal_mode = DELETE")  # which leaves one file
        self._db.close()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, sqlite3.IntegrityError) as error:
            raise StoreError(f"Cannot use {self.path}: {error}.") from error
        except sqlite3.DatabaseError as error:
            raise StoreError(f"{self.path} is damaged, or is no store: {error}.") from error
        except (ValueError, TypeError, RecursionError) as error:
            raise StoreError(
                f"{self.path} is damaged: {error!s:.200}. Use another copy."
            ) from error

    def _run(self, statement: str, *values: Any) -> list[Any]:
        with self._guarded():
            return self._db.execute(statement, values).fetchall()

    def add_policy(self, policy: ServedPolicy) -> int:
        """Its number, which is an earlier one's if this trial has served it before."""
        row = *policy[:-1], _json(policy.layout)
        self._run("INSERT OR IGNORE INTO policies VALUES (NULL, ?, ?, ?, ?, ?)", *row)
        where = "trial = ? AND digest = ?"
        return self._run(f"SELECT number FROM policies WHERE {where}", *policy[:2])[0][0]

    def next_number(self) -> int:
        return 1 + self._run("SELECT coalesce(max(seq), 0) FROM sqlite_sequence")[0][0]

    def add_dialogue(self, dialogue: StoredDialogue) -> None:
        row = *dialogue[:6], _json(dialogue.card), dialogue.rating
        self._run("INSERT INTO dialogues VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *row)

    def add_turn(self, dialogue: int, number: int, turn: StoredTurn) -> None:
        row = dialogue, number, *map(_json, turn[:4]), *turn[4:]
        self._run("INSERT INTO turns VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", *row)

    def rate(self, dialogue: int, success: bool) -> None:
        self._run("UPDATE dialogues SET rating = ? WHERE number = ?", success, dialogue)

    def delete(self, dialogue: int) -> None:
        """Its bytes are overwritten, in the journal too."""
        self._run("DELETE FROM dialogues WHERE number = ?", dialogue)
        self._run("PRAGMA wal_checkpoint(TRUNCATE)")

    def policies(self) -> dict[int, ServedPolicy]:
        found = {}
        with self._guarded():
            for number, *row, layout in self._run("SELECT * FROM policies ORDER BY number"):
                policy = ServedPolicy(*plain([*row, json.loads(layout)], printable=True))
                shape = dict.fromkeys(("trial", "digest", "name"), str)
                require(policy._asdict(), {**shape, "explore": float, "layout": _LAYOUT})
                found[number] = policy
        return found

    def dialogue(self, id: str) -> StoredDialogue | None:
        with self._guarded():
            return next(map(_dialogue, self._run("SELECT * FROM dialogues WHERE id = ?", id)), None)

    def turns(self, dialogue: int, *, only_last: bool = False) -> list[StoredTurn]:
        order = "DESC LIMIT 1" if only_last else "ASC"
        with self._guarded():
            query = f"SELECT * FROM turns WHERE dialogue = ? ORDER BY turn {order}"
            return list(map(_turn, self._run(query, dialogue)))

    def everything(self) -> Iterator[tuple[StoredDialogue, ServedPolicy, list[StoredTurn]]]:
        """Each dialogue that has a turn, oldest first."""
        policies = self.policies()
        with self._guarded():
            rows = self._db.execute(
                "SELECT * FROM dialogues JOIN turns ON dialogue = number ORDER BY number, turn"
            )
            for head, own in groupby(rows, lambda row: row[:8]):
                if (dialogue := _dialogue(head)).policy not in policies:
                    raise ValueError("a dialogue has no policy")
                yield dialogue, policies[dialogue.policy], [_turn(row[8:]) for row in own]


def _json(value: Any) -> str | None:
    return None if value is None else json.dumps(value, separators=(",", ":"))


def _loaded(text: str | None) -> Any:
    return None if text is None else json.loads(text)


def _dialogue(row: Any) -> StoredDialogue:
    *fields, card, rating = row
    require(rating, (None, 0, 1), "a rating")
    return StoredDialogue._make((*fields, _loaded(card), None if rating is None else bool(rating)))


def _turn(row: Any) -> StoredTurn:
    turn = StoredTurn._make((*map(_loaded, row[2:6]), *row[6:]))
    shape: dict[str, Any] = {"request": dict, "answer": {"turn": int, "act": str, "done": bool}}
    if turn.card is not None:
        shape["card"] = {"met": bool}
    if turn.action is not None:
        shape |= {"action": str, "probability": float, "observation": bytes}
    require(turn._asdict(), shape)
    return turn
