"""What each column is for, and why: the name, to search by, only to ask about, or nothing."""

import re
from difflib import get_close_matches
from typing import Literal, NamedTuple

from dialrl.domains.tables.columns import Column
from dialrl.domains.tables.settings import TableSettings
from dialrl.errors import UserError
from dialrl.text import fold, some, tidy, words

MOST_SEARCHED = 8  # unless `search` says otherwise; with more, more dialogues fail
MOST_CATEGORIES = 200
FEW = 12  # different numbers or codes, which are then searched by as they are
LONGEST_VALUE = 40  # characters in a typical cell
LEAST_FILLED = 0.2

# Titles are matched in lower case, with single spaces between their words.
_NAME = re.compile(
    r"(name|title)\b|\b(nom|nombre|nome|naam|navn|namn|nazwa|titel|titre|título|bezeichnung"
    r"|название|имя|όνομα)\b|名称|名前|이름"
)
_THING = re.compile(r"(model|product|item|label)( number| no)?$")
_KEY = re.compile(r"\b(id|uuid|guid|unnamed|code)\b|^(index|no|nr|)$")  # the title # has no words
_CONTACT = re.compile(
    r"phone|telefon|e ?mail|website|add?ress|(post|postal|zip) ?code|latitude|longitude"
    r"|\b(tel|fax|url|link|addr|street|postal|zip|plz|lat|lon|lng|sku|isbn|ean)\b"
)
_OFTEN_WANTED = re.compile("price|cost|rating")


class Role(NamedTuple):
    use: Literal["name", "search", "ask", "ignore"]
    why: str
    ranged: bool = False


def find_column(wanted: str, key: str, columns: list[Column], choices: TableSettings) -> Column:
    by_title = {fold(column.title): column for column in columns}
    by_words = {tuple(words(column.title)): column for column in columns}
    if found := by_title.get(fold(tidy(wanted))) or by_words.get(tuple(words(wanted))):
        return found
    near = get_close_matches(fold(wanted), by_title, 1)
    mend = (
        f"Did you mean {by_title[near[0]].title}?"
        if near
        else f"It has {some([column.title for column in columns], 12)}."
    )
    raise UserError(f"{key} names the column {wanted}, which {choices.file.name} lacks. {mend}")


def assign_roles(columns: list[Column], choices: TableSettings) -> dict[str, Role]:
    """A role for each column's title, in the table's order."""
    roles = _chosen(columns, choices)
    for column in columns:
        if not column.filled:
            if column.title in roles and roles[column.title].use in ("name", "search"):
                raise UserError(f"The column {column.title} is empty. Choose another one.")
            roles[column.title] = Role("ignore", "empty")
    free = [column for column in columns if column.title not in roles]
    if choices.name is None and (named := _name_column(free)):
        roles[named[0].title] = Role("name", named[1])

    free = [column for column in columns if column.title not in roles]
    roles |= {column.title: _infer(column, columns) for column in free}
    searched = sorted((c for c in free if roles[c.title].use == "search"), key=_usefulness)
    if choices.search is not None:
        roles |= {column.title: Role("ask", "not listed under search") for column in searched}
    elif searched:
        for column in searched[MOST_SEARCHED:]:
            roles[column.title] = Role("ask", f"only the best {MOST_SEARCHED} are searched by")
    elif varied := [column for column in free if 1 < column.distinct <= MOST_CATEGORIES]:
        column = min(varied, key=lambda column: (column.distinct, column.length))
        roles[column.title] = Role("search", "no column suits better", _wants_ranges(column))
    if not any(role.use == "search" for role in roles.values()):
        raise UserError(
            f"{choices.file} has no column to search by: one whose values repeat, such as an area "
            "or a kind, or one of numbers. " + choices.ask_for("search: [COLUMN]")
        )
    return {column.title: roles[column.title] for column in columns}


def _chosen(columns: list[Column], choices: TableSettings) -> dict[str, Role]:
    roles: dict[str, Role] = {}
    for use in ("name", "search", "ask", "ignore"):
        for wanted in getattr(choices, use) or ():
            column = find_column(wanted, use, columns, choices)
            # A name such as "Acme X1" may be joined from columns that are searched by as well.
            earlier = roles.get(column.title, Role(use, "")).use
            if earlier != use and (earlier, use) != ("name", "search"):
                raise UserError(f"{column.title} is listed under both {earlier} and {use}.")
            roles[column.title] = Role(use, "as set", use == "search" and _wants_ranges(column))
    for wanted, ranges in choices.ranges.items():
        column = find_column(wanted, "ranges", columns, choices)
        if not column.amounts:
            raise UserError(f"ranges names {column.title}, which does not hold plain numbers.")
        listed = roles.get(column.title, Role("search" if choices.search is None else "ask", ""))
        if listed.use != "search":
            raise UserError(f"{column.title} has ranges. List it under search, or remove them.")
        roles[column.title] = Role("search", "as set", ranged=ranges not in ((), 1))
    return roles


def _name_column(columns: list[Column]) -> tuple[Column, str] | None:
    rows = len(columns[0].cells) if columns else 0
    usable = [c for c in columns if c.filled >= rows / 2 and c.distinct > 1]
    varied = [column for column in usable if column.distinct >= rows / 2]
    texts = [c for c in varied if not c.amounts and not _is_contact(c) and c.length <= 80]
    worded = [c for c in texts if not _is_key(c) and _has_words(c)]
    titled = [c for c in usable if _NAME.search(c.plain_title) and not c.amounts]
    titled.sort(key=lambda column: not _NAME.match(column.plain_title.split()[-1]))
    # A shop lists one model several times, in several sizes, and still calls it by that name.
    things = [
        c
        for c in usable
        if _THING.match(c.plain_title) and _has_words(c) and c.distinct > max(rows / 10, FEW)
    ]
    for candidates, why in (
        ([c for c in titled if _NAME.fullmatch(c.plain_title)], "its title says so"),
        ([c for c in titled if c in varied], "its title says so"),
        ([c for c in things if c in varied], "its title says so"),
        ([c for c in worded if c.distinct >= 0.9 * rows], "its text tells the rows apart"),
        (worded, "its text tells most rows apart"),
        (things, "its title says so"),
        ([c for c in varied if _is_key(c)], "it identifies the rows"),
        ([c for c in varied if _has_words(c) and c.length <= 80], "no column suits better"),
    ):
        if candidates:
            return candidates[0], why
    return None


def _infer(column: Column, columns: list[Column]) -> Role:
    rows, distinct = len(column.cells), column.distinct
    if distinct == 1:
        return Role("ask", "only one value")
    if _is_key(column) and distinct > column.filled / 2 and "code" not in column.plain_title:
        return Role("ignore", "an identifier")
    if _is_contact(column) or (_is_key(column) and distinct > FEW and not _has_words(column)):
        return Role("ask", "a contact detail or a code")
    if column.filled < LEAST_FILLED * rows:
        return Role("ask", "mostly empty")
    grouped = column.plain_title.replace(" ", "") + "range"
    for other in columns:
        if other.plain_title.replace(" ", "") == grouped and other.distinct > 1:
            return Role("ask", f"{other.title} already groups it")
    if _wants_ranges(column):
        return Role("search", f"{distinct:,} different numbers, cut into ranges", ranged=True)
    if column.length > LONGEST_VALUE:
        return Role("ask", "long text")
    if distinct > MOST_CATEGORIES:
        return Role("ask", f"over {MOST_CATEGORIES} values")
    if distinct > max(0.6 * column.filled, min(5, column.filled - 1)):
        return Role("ask", "its values seldom repeat")
    return Role("search", "a few values that repeat" if distinct < 20 else "its values repeat")


def _wants_ranges(column: Column) -> bool:
    many = column.distinct > min(FEW, max(0.6 * column.filled, 3))
    return bool(column.amounts) and many and not _is_contact(column) and not _is_key(column)


def _usefulness(column: Column) -> tuple[bool, bool, bool, int, str]:
    """Sorts first the columns that users are likeliest to search by, whatever their order."""
    commonest = column.counts.most_common(1)[0][1]
    return (
        commonest > 0.95 * column.filled or column.filled < len(column.cells) / 2,
        not _OFTEN_WANTED.search(column.plain_title),
        _wants_ranges(column) or not (_has_words(column) or column.amounts),
        0 if column.amounts else int(column.length / 20),
        fold(column.title),
    )


def _is_contact(column: Column) -> bool:
    """Its title alone is not enough: a phone brand and a headphone socket are categories."""
    if re.match(r"https?://|www\.|\S+@\S+\.\w+$", next(iter(column.counts), ""), re.IGNORECASE):
        return True
    if column.distinct > FEW and any(re.fullmatch(r"0\d{3,}", cell) for cell in column.counts):
        return True
    return bool(_CONTACT.search(column.plain_title)) and (
        2 * column.distinct > column.filled
        or all(any(map(str.isdigit, cell)) and len(cell) > 3 for cell in column.counts)
    )


def _is_key(column: Column) -> bool:
    rows = len(column.cells)
    counts_rows = rows > 9 and any(
        all(cell == str(row) for row, cell in enumerate(column.cells, start)) for start in (0, 1)
    )
    unique_id = column.plain_title.endswith("id") and len(column.counts) == rows
    return counts_rows or unique_id or bool(_KEY.search(column.plain_title))


def _has_words(column: Column) -> bool:
    """Dates, times and phone numbers differ from row to row too, but do not name anything."""
    return 2 * sum(any(map(str.isalpha, cell)) for cell in column.counts) > len(column.counts)
