"""How to read a column, judged from all its cells, so that no odd one decides."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from dialrl.domains.column import FREE, PRICE_TITLE, SEPARATORS, YES_OR_NO, Reading
from dialrl.domains.quantities import (
    CURRENCIES,
    Amount,
    read_amount,
    read_cell,
    read_date,
    spell,
    title_words,
    unit_in_title,
    unit_of,
)
from dialrl.text import fold

SAMPLE = 2000  # different cells, which are enough to tell a column's kind
LONGEST_VALUE = 60  # characters in a typical cell; longer ones are text

_MISSING = {"", "-", "--", "---", "\u2013", "\u2014", "?", "n/a", "null", "\\n", "nan", "[]"}
_MISSING |= {"not available", "dontcare"}
_MISSING |= {"#n/a", "#value!", "#ref!", "#div/0!", "#name?", "#num!", "#null!"}
# Among words these may be values: NA is Namibia, and Unknown is a film.
_MISSING_NUMBERS = {"na", "n.a", "inf", "-inf", "infinity", "none", "unknown", "tbd", "tba", "."}
_NEGATIVE_SENTINEL = re.compile(r"-(1|9+)([.,]0+)?")
_SIGNED_TITLE = re.compile(r"floor|level|storey|temp|°|change|balance|offset|zone|diff|power|utc")
_LINK = re.compile(r"https?://|www\.|\S{1,64}@\S+\.\w+$", re.IGNORECASE)
_COORDINATE_TITLE = re.compile(r"latitude|longitude|\b(lat|lon|lng|long$)\b")
_CONTACT_TITLE = re.compile(
    r"\b((tele)?phone|mobile|telefone?|tel|fax)( (number|no|nr|\d))?$|e ?mail|website|add?ress"
    rf"|(post|postal|zip|pin|bar) ?code|{_COORDINATE_TITLE.pattern}"
    r"|\b(url|link|addr|street|postal|zip|plz|sku|isbn\d*|ean)\b"
)
_DATE_TITLE = re.compile(r"\b(date|datum|added|updated|created|released|published|opened)$|^date\b")
_DAY_AND_MONTH = re.compile(r"(\d\d?)[-/](\d\d?)[-/]")


class Habits(NamedTuple):
    """What settles a cell that its own column leaves open. None is for not knowing."""

    decimal: str | None = "point"
    day_first: bool | None = None
    decimal_is_set: bool = False  # the user said so, which outweighs the column's own cells
    order_is_set: bool = False
    writes_na: bool = False  # a program that writes NA for a number writes it for a word too


class Judgement(NamedTuple):
    """A column's reading, and what its owner should know about it."""

    reading: Reading
    is_contact: bool = False  # it holds addresses, coordinates, phone numbers, links or codes
    sentinels: tuple[str, ...] = ()  # numbers that were taken for missing cells
    doubt: str = ""  # what the reading guessed, if it did
    setting: str = ""  # the setting that would settle it


def habits_of(columns: Iterable[Sequence[str]], decimal: str | None) -> Habits:
    """What a table's columns show together. `decimal` is the mark that its format suggests."""
    marks: Counter[str | None] = Counter()
    orders: Counter[str | None] = Counter()
    writes_na = False
    for typed in columns:
        cells = list(islice(dict.fromkeys(typed), SAMPLE))
        amounts = [amount for cell in cells if (amount := read_amount(cell))]
        if 2 * len(amounts) > len(cells):
            marks += _mark_votes(amounts)
            writes_na |= "NA" in cells
        orders += _order_votes(cells)
    order = _verdict(orders)
    day_first = order == "day" if order else None
    return Habits(_verdict(marks) or decimal, day_first, writes_na=writes_na)


def judge(title: str, typed: Sequence[str], habits: Habits) -> Judgement:
    counts = Counter(typed)
    short = {cell: fold(cell) for cell in counts if len(cell) < 14}
    missing = [cell for cell, key in short.items() if key in _MISSING]
    vague = [cell for cell, key in short.items() if key in _MISSING_NUMBERS]
    negative = [cell for cell in short if _NEGATIVE_SENTINEL.fullmatch(cell)]
    left_out = {*missing, *vague, *negative}
    cells = {cell: count for cell, count in counts.items() if cell not in left_out}
    # The sample is spread over the whole column, which may be sorted.
    sample = dict(islice(cells.items(), 0, None, len(cells) // SAMPLE + 1))

    found = _yes_or_no(sample, negative)
    is_contact = not found and _is_contact(title, sample)
    if not found and (not is_contact or _COORDINATE_TITLE.search(" ".join(title_words(title)))):
        found = _dates(title, sample, habits) or _numbers(title, sample, habits)
    if found and found.reading.kind == "number":
        sentinels = _sentinels(title, cells, negative)
    else:
        sentinels = negative if cells else []
    if not found or found.reading.kind == "yesno":
        has_words = any(len(cell) > 2 for cell in sample)
        vague = [
            cell
            for cell in vague
            if (short[cell] in ("na", "n.a") and (found or (habits.writes_na and has_words)))
            or (short[cell] == "unknown" and 2 * len(cells) < len(typed))
        ]
    found = found or Judgement(Reading() if is_contact else _list_or_words(cells))
    absent = tuple(sorted({*missing, *vague, *sentinels} - {""}))
    reading = found.reading._replace(missing=absent)
    return found._replace(reading=reading, is_contact=is_contact, sentinels=(*sentinels,))


def _nearly_all(fitting: Iterable[str], cells: dict[str, int]) -> bool:
    """Whether all but a few cells fit. A phrase such as `Ask for price` may fill many rows."""
    fitting = list(fitting)
    rows, total = sum(cells[cell] for cell in fitting), sum(cells.values())
    few_phrases = len(fitting) >= 4 * (len(cells) - len(fitting)) and 2 * rows >= total
    return bool(rows) and (rows >= 0.8 * total or total - rows == 1 < rows or few_phrases)


def _verdict(votes: Counter[str | None]) -> str | None:
    """The way that some cells prove. Those under None fit both ways, and one cell cannot outvote
    them."""
    ways = sorted((way for way in votes if way), key=lambda way: (-votes[way], way))
    proofs = votes[ways[0]] - sum(votes[way] for way in ways[1:]) if ways else 0
    convincing = proofs >= max(votes[None], 1) or proofs >= max(2, votes.total() / 10)
    return ways[0] if convincing else None


def _is_contact(title: str, cells: dict[str, int]) -> bool:
    """The title alone is not enough: a phone's brand and a headphone socket are categories."""
    if 2 * sum(bool(_LINK.match(cell)) for cell in cells) > len(cells):
        return True
    if len(cells) > 12 and sum(bool(re.fullmatch(r"0\d{3,}", c)) for c in cells) > len(cells) / 20:
        return True
    title = " ".join(title_words(title))
    if not _CONTACT_TITLE.search(title) or PRICE_TITLE.search(title):
        return False
    coded = sum(len(cell) > 3 and any(map(str.isdigit, cell)) for cell in cells)
    return 2 * coded > len(cells) or 2 * len(cells) > sum(cells.values()) > 12


def _yes_or_no(cells: dict[str, int], negative: list[str]) -> Judgement | None:
    answers = [cell for cell in cells if fold(cell) in YES_OR_NO]
    others = [cell for cell in cells if cell not in answers]
    if digits := [cell for cell in answers if cell.isdigit()]:
        if len(digits) < 2 or negative or any(map(read_amount, others)):
            return None
    elif len({YES_OR_NO[fold(cell)] for cell in answers}) < 2 and others:  # NO may be Norway
        return None
    fits = _nearly_all(answers, cells) and len(others) <= 2
    return Judgement(Reading("yesno")) if fits else None


def _mark_votes(amounts: Iterable[Amount]) -> Counter[str | None]:
    return Counter(
        "comma" if amount.point is None else "point" if amount.comma is None else None
        for amount in amounts
        if amount.point != amount.comma
    )


def _numbers(title: str, cells: dict[str, int], habits: Habits) -> Judgement | None:
    amounts = {cell: amount for cell in cells if (amount := read_cell(cell))}
    codes = sum(bool(re.fullmatch(r"0\d+", cell)) for cell in cells)
    cells = {cell: count for cell, count in cells.items() if cell.lower() not in FREE}
    if not amounts or codes > max(1, len(cells) / 50):
        return None
    votes = _mark_votes(amounts.values())
    is_set = habits.decimal_is_set and votes[None]
    decimal = habits.decimal if is_set else _verdict(votes) or habits.decimal

    units: Counter[str] = Counter()
    for cell, amount in amounts.items():
        units[amount.unit] += cells[cell]
    bare, titled = units.pop("", 0), unit_in_title(title)
    usual, uses = min(units.items(), key=lambda item: (-item[1], item[0]), default=("", 0))
    if titled and (bare or not usual):
        usual = titled
    elif uses < bare and usual not in (*CURRENCIES, "%"):
        usual = ""
    elif usual == "m" and ("hour" in units or re.search("time|duration", title.lower())):
        usual = "min"
    # Among grams and kilograms, a bare number could be either.
    mixed = sum(uses > 1 for unit, uses in units.items() if unit_of(unit)) > 1
    reading = Reading("number", (), usual, bool(titled) or not mixed, decimal or "point")
    if len(units) > max(12, len(amounts) / 2):  # such as addresses or titles that open with numbers
        return None
    if not _nearly_all((c for c in cells if reading.number(c, amounts.get(c)) is not None), cells):
        return None
    if decimal is None and votes[None]:
        cell, amount = next((c, a) for c, a in amounts.items() if _mark_votes([a])[None])
        doubt = f"{cell} in the column {title} could mean {spell(amount.point or 0)} or "
        return Judgement(
            reading, doubt=f"{doubt}{spell(amount.comma or 0)}.", setting="decimal: comma"
        )
    return Judgement(reading)


def _sentinels(title: str, cells: dict[str, int], negative: list[str]) -> list[str]:
    """Numbers such as -1 and 9999, where the rest of the column shows that they mean unknown."""
    title = " ".join(title_words(title))
    is_signed = _SIGNED_TITLE.search(title) or cells.keys() <= {"0", "1"}
    is_signed = is_signed or any(cell.startswith(("-", "\u2212")) for cell in cells)
    found = [cell for cell in negative if not is_signed or cell.startswith("-999")]
    suspects = [cell for cell in cells if re.fullmatch(r"(9{3,}|0)(\.0+)?", cell)]
    sample = islice(cells, 0, None, len(cells) // SAMPLE + 1) if suspects else ()
    others = (read_amount(cell) for cell in sample if cell not in suspects)
    numbers = [(a.point or a.comma or 0) * a.scale for a in others if a]
    if len(numbers) < 3 or PRICE_TITLE.search(title):
        return found
    are_years = min(numbers) >= 1400 and max(numbers) <= 2100
    unrated = "rating" in title and min(numbers) >= 1.5 and len(numbers) > 12
    return found + [
        cell
        for cell in suspects
        if are_years or (unrated and not float(cell)) or float(cell) > 8 * max(numbers) > 0
    ]


def _order_votes(cells: Iterable[str]) -> Counter[str | None]:
    pairs = [(int(m[1]), int(m[2])) for cell in cells if (m := _DAY_AND_MONTH.match(cell))]
    return Counter("day" if a > 12 else "month" if b > 12 else None for a, b in pairs if a != b)


def _dates(title: str, cells: dict[str, int], habits: Habits) -> Judgement | None:
    cells = dict(islice(cells.items(), 0, None, len(cells) // 200 + 1))
    dated = _DATE_TITLE.search(" ".join(title_words(title)))
    if not _nearly_all((c for c in cells if (dated or not c.isdigit()) and read_date(c)), cells):
        return None
    votes = _order_votes(cells)
    order = None if habits.order_is_set else _verdict(votes)
    day_first = order == "day" if order else habits.day_first
    if not votes:  # where dots part a date, the day comes first
        day_first = True
    if day_first is None and votes[None]:
        cell = next(cell for cell in cells if _order_votes([cell])[None])
        doubt = f"the date {cell} in the column {title} could have its day or its month first."
        return Judgement(Reading("date"), doubt=doubt, setting="dates: day first")
    return Judgement(Reading("date", day_first=bool(day_first)))


def _list_or_words(cells: dict[str, int]) -> Reading:
    for separator in SEPARATORS:
        reading = Reading("list", separator=separator)
        holding = [cell for cell in cells if separator in cell]
        step = len(holding) // SAMPLE + 1
        split = [items for items in map(reading.items, holding[::step]) if len(items) > 1]
        items = [item.casefold() for each in split for item in each]
        if not items or sum(len(item.split()) for item in items) > 3.5 * len(items):
            continue
        whole = {cell.casefold() for cell in cells}
        alone = sum(item in whole for item in items) / len(items)  # as a cell of their own
        recur = len(set(items)) < 0.8 * len(items) or len(items) >= 3 * len(split)
        share = step * len(split) / len(cells) * (len(split) > 1)
        if (recur and share >= 0.3 and separator != "/") or alone >= (0.2 if share > 0.1 else 0.75):
            return reading
    length = sum(len(cell) * count for cell, count in cells.items()) / max(sum(cells.values()), 1)
    return Reading("text" if length > LONGEST_VALUE else "words")
