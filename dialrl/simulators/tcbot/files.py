"""What TC-Bot's data files hold, checked."""

import re
from typing import Any, NamedTuple

from dialrl.errors import UserError

# fmt: off
SLOTS = (
    "actor", "actress", "city", "closing", "critic_rating", "date", "description",
    "distanceconstraints", "genre", "greeting", "implicit_value", "movie_series", "moviename",
    "mpaa_rating", "numberofpeople", "numberofkids", "taskcomplete", "other", "price", "seating",
    "starttime", "state", "theater", "theater_chain", "video_format", "zip", "result", "ticket",
    "mc_list",
)
# fmt: on

MAX_ROWS = 20_000
MAX_GOALS = 100_000
MAX_LETTERS = 2000  # in one value

_SURROGATE = re.compile("[\ud800-\udfff]")

Row = dict[str, str]


class MovieGoal(NamedTuple):
    """What a user wants, in words."""

    constraints: dict[str, str]
    requests: tuple[str, ...]  # without `ticket`, which every user wants


def parse_rows(content: Any, source: str) -> tuple[Row, ...]:
    """A knowledge base: rows by id, or a list of them. Columns that are no slot are dropped."""
    rows = list(content.values()) if isinstance(content, dict) else content
    shape = "a knowledge base maps each row's id to a dict of slot and value"
    _check_records(rows, source, "rows", MAX_ROWS, shape)
    kept = tuple(
        {slot: _text(row[slot], f"{source}: row {number}", slot) for slot in SLOTS if slot in row}
        for number, row in enumerate(rows)
    )
    if not any(kept):
        raise UserError(f"{source} has no column named as a slot, such as moviename: {shape}.")
    return kept


def parse_goals(content: Any, source: str) -> tuple[MovieGoal, ...]:
    shape = "a goal file is a list of dicts, each with inform_slots and request_slots"
    _check_records(content, source, "goals", MAX_GOALS, shape)
    goals = []
    for number, goal in enumerate(content):
        where = f"{source}: goal {number}"
        constraints, requests = goal.get("inform_slots"), goal.get("request_slots")
        if not isinstance(constraints, dict) or not isinstance(requests, dict | list):
            raise UserError(f"{where} lacks inform_slots or request_slots: {shape}.")
        if len(requests) > len(SLOTS):
            raise UserError(f"{where} has more requests than there are slots.")
        for slot in (*constraints, *requests):
            _check_slot(slot, where)
        values = {slot: _text(value, where, slot) for slot, value in constraints.items()}
        goals.append(MovieGoal(values, tuple(sorted(set(requests) - {"ticket"}))))
    return tuple(goals)


def parse_dictionary(content: Any, source: str) -> dict[str, tuple[str, ...]]:
    if not isinstance(content, dict) or not all(isinstance(v, list) for v in content.values()):
        raise UserError(f"{source} is not a dictionary, which maps each slot to a list of values.")
    return {
        slot: tuple(_text(value, source, slot) for value in content[slot])
        for slot in SLOTS
        if content.get(slot)
    }


def _check_records(records: Any, source: str, kind: str, limit: int, shape: str) -> None:
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise UserError(f"{source} does not hold {kind}: {shape}.")
    if not 0 < len(records) <= limit:
        raise UserError(f"{source} has {len(records):,} {kind}; it needs from 1 to {limit:,}.")


def _check_slot(slot: Any, where: str) -> None:
    if slot not in SLOTS:
        shown = repr(slot[:40]) if isinstance(slot, str) else f"of type {type(slot).__name__}"
        raise UserError(f"{where} has the unknown slot {shown}. Use one of: {', '.join(SLOTS)}.")


def _text(value: Any, where: str, slot: str) -> str:
    if not isinstance(value, str | int | float):
        raise UserError(f"{where} has a {type(value).__name__} for {slot}. Make it a string.")
    text = str(value)
    if len(text) > MAX_LETTERS or _SURROGATE.search(text):
        raise UserError(f"{where}: its {slot} must be valid text of at most {MAX_LETTERS} letters.")
    return text
