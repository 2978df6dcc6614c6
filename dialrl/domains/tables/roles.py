"""Which columns the assistant asks about: those that narrow the rows, and that people care for."""

import re
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np
from jaxtyping import Int

from dialrl.domains.column import PRICE_TITLE, Column
from dialrl.domains.domain import MAX_VALUES
from dialrl.domains.tables.naming import is_key, plain_title
from dialrl.domains.tables.ranges import choose_edges

MOST_ASKED = 8  # unless `search` says otherwise; with more, more dialogues fail
FEWEST_ASKED = 3  # up to here, even a column of little worth is asked about
LEAST_WORTH = 0.3
FEW = 12  # different numbers, which are then asked for as they are
LONGEST_VALUE = 40  # characters in a typical value

_CARED_FOR = re.compile(
    r"\b(type|kind|category|genre|cuisine|food|style|subject|brand|make|manufacturer|company"
    r"|city|town|village|suburb|area|location|region|district|neighbou?rhood|colou?r|size"
    r"|bedroom|bed|room|bhk"
    r"|fuel|transmission|gearbox|mileage|driven|odometer|diet|course|level|year|built|rating|star|score"
    r"|platform|language|ram|memory|storage|inche?|screen size|runtime|duration|time|page|gender"
    r"|furnished|furnishing|furniture|industry|variety|country|imdb"
    r"|tipo|cidade|ciudad|ville|stadt|ort|marca|marke|marque|farbe|couleur|cor|quarto|zimmer"
    r"|habitaciones|chambre|pièce|kategorie|categoria|categoría|año|ano|jahr|année)s?\b"
)
_BOOKKEEPING = re.compile(
    r"\b(vote|review|count|member|subscriber|sale|revenue|gross|install|views|likes|rank|popularity"
    r"|ver|version|updated|created|modified|timestamp|scraped|currency|index|verbose|serial"
    r"|headquarter|competitor|founded|switch|status|id|note|comment|remark)s?\b"
)
_SIDE_COST = re.compile(
    r"\b(tax|fee|deposit|insurance|hoa|shipping|discount|original|old|list|mrp|per (sq\w*|m2)"
    r"|rate|total|imposto|cau[cç][aã]o|condom[ií]nio|kaution|nebenkosten)s?\b"
)
_RATING = re.compile(r"\b(rating|score|metascore|imdb)\b")


class Role(NamedTuple):
    """Users can search by, and ask about, all but an ignored column. The assistant asks its own
    questions only about those for `search`."""

    use: Literal["name", "search", "ask", "ignore"]
    why: str


def care_for(columns: list[Column]) -> dict[Column, float]:
    """How likely a customer is to have a wish about each column, going by its title and kind."""
    titles = {column: plain_title(column) for column in columns}
    costs = [c for c in columns if c.is_money or PRICE_TITLE.search(titles[c])]
    costs = [c for c in costs if not _BOOKKEEPING.search(titles[c]) or "price" in titles[c]]
    price = min(costs, key=lambda c: bool(_SIDE_COST.search(titles[c])), default=None)
    ratings = [c for c in columns if _RATING.search(titles[c]) and c.kind == "number"]
    ratings = [c for c in ratings if not _BOOKKEEPING.search(titles[c].replace("review", ""))]
    care = {}
    for column, title in titles.items():
        if column is price:
            care[column] = 3.0
        elif column in ratings:
            care[column] = 1.8 if column is ratings[0] else 0.45
        elif column in costs or _SIDE_COST.search(title) or _BOOKKEEPING.search(title):
            care[column] = 0.25
        elif (ratings and _RATING.match(title)) or ("code" in title and column.kind == "number"):
            care[column] = 0.25  # the same rating again in words, or a number that is only a label
        elif _CARED_FOR.search(title):
            care[column] = 1.6 if column.kind == "number" else 2.0
        else:
            care[column] = {"number": 0.7, "date": 0.6, "yesno": 0.9}.get(column.kind, 1.0)
    return care


def wants_ranges(column: Column) -> bool:
    different = len(set(column.cell_numbers.values())) if column.kind != "yesno" else 0
    if column.unit and not column.is_money and FEW < different <= 30:  # sizes, such as 64 GB
        return sum(islice(column.counts.values(), 8)) < 0.9 * column.cells.total()
    return different > min(FEW, max(0.6 * column.cells.total(), 3))


def covered(column: Column) -> float:
    """The share of a column that its commonest values make up, as many as a search slot takes."""
    counts = column.counts.values()
    return sum(islice(counts, MAX_VALUES)) / sum(counts)


def choose_roles(
    free: list[Column], contacts: list[Column], care: dict[Column, float], places: int
) -> dict[Column, Role]:
    """The `places` best columns are for search. Of two that are equal, the left one comes first."""
    roles, answers, worth = {}, {}, {}
    for column in free:
        if why := _unfit(column, free, contacts):
            roles[column] = Role("ask", why)
        else:
            answers[column] = _answers(column)
            worth[column] = _worth(answers[column], care[column])
    for place in range(len(worth)):
        best = max(worth, key=worth.__getitem__)
        if worth.pop(best) < LEAST_WORTH and place >= FEWEST_ASKED:
            why = "less likely to matter" if care[best] < 0.5 else "it narrows little"
            roles.setdefault(best, Role("ask", why))
        elif place >= places:
            roles.setdefault(best, Role("ask", f"{MOST_ASKED} others are better questions"))
        else:
            ranged = f"{'dates' if best.kind == 'date' else 'numbers'}, cut into ranges"
            repeats = f"{'items' if best.kind == 'list' else 'values'} that repeat"
            roles[best] = Role("search", ranged if wants_ranges(best) else repeats)
            for other in worth:
                if _follows(answers[other], answers[best]):
                    worth[other] *= 0.15
                    roles[other] = Role("ask", f"{best.title} says much the same")
    return roles


def _unfit(column: Column, columns: list[Column], contacts: list[Column]) -> str:
    """Why the assistant should never ask about a column, if there is a reason."""
    filled, title = column.cells.total(), plain_title(column).replace(" ", "")
    rows = len(column.typed)
    counting = (all(c == str(row) for row, c in enumerate(column.typed, first)) for first in (0, 1))
    if is_key(column) or (rows > 9 and any(counting) and not _CARED_FOR.search(title)):
        return "an identifier"
    if column in contacts:
        return "a contact detail or a code"
    if column.kind == "text":
        return "long text"
    if filled < 0.2 * rows:
        return "mostly empty"
    for other in columns:
        if plain_title(other).replace(" ", "") == f"{title}range" and len(other.cells) > 1:
            return f"{other.title} already groups it"
    if wants_ranges(column):
        return ""
    if column.kind == "words" and len(column.cells) > max(0.9 * filled, MAX_VALUES):
        return "its values seldom repeat"
    counts = column.counts
    if len(counts) == 1:
        return "only one value"
    if len(counts) > max(0.6 * sum(counts.values()), min(5, filled - 1)) or covered(column) < 0.8:
        return "its values seldom repeat"
    if len(counts) > 2 * FEW and all(":" in value for value in islice(counts, FEW)):
        return "times of day"
    length = sum(len(value) * count for value, count in counts.items()) / sum(counts.values())
    return "long text" if length > LONGEST_VALUE else ""


def _answers(column: Column) -> Int[np.ndarray, "rows"]:
    """A code for what a customer would answer to get each row, or -1."""
    if wants_ranges(column):
        ranges = np.searchsorted(choose_edges(column), column.numbers, side="right")
        return np.where(np.isnan(column.numbers), -1, ranges)
    index = {value: code for code, value in enumerate(column.values)}
    codes = {cell: index[each[0].lower()] for cell, each in column.spellings.items() if each}
    return np.array([codes.get(cell, -1) for cell in column.typed])


def _worth(answers: Int[np.ndarray, "rows"], care: float) -> float:
    """Ruling out most rows is enough. A choice among hundreds is hard to make, unless people come
    with their answer ready, as they do with a town."""
    shares = np.bincount(answers[answers >= 0]) / np.sum(answers >= 0)
    concentration = float(np.sum(shares**2))
    ease = np.clip((30 * concentration) ** 0.5, 0.5 * (care >= 2), 1)
    return float(care * min(1, (1 - concentration) / 0.6) * ease * np.mean(answers >= 0))


def _follows(answers: Int[np.ndarray, "rows"], given: Int[np.ndarray, "rows"]) -> bool:
    """Whether each column all but settles the other, on enough rows to rule out chance."""
    joint = (given + 1) * (answers.max() + 2) + answers + 1
    counts = [np.unique(each, return_counts=True)[1] for each in (answers, given, joint)]
    one, other, both = (-np.sum(c / len(joint) * np.log(c / len(joint))) for c in counts)
    shared = float(one + other - both)
    return len(joint) >= max(50, 10 * len(counts[2])) and shared > 0.7 * float(max(one, other))
