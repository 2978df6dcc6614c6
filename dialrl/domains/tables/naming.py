"""What a row is, and what a person would call each one."""

import re
from collections import Counter

from dialrl.domains.column import Column, stems
from dialrl.domains.quantities import title_words
from dialrl.text import fold

MOST_QUALIFIERS = 2

_NAME = re.compile(
    r"\b(name|title|nom|nombre|nome|naam|navn|namn|nazwa|titel|titre|título|bezeichnung"
    r"|название|имя|όνομα)\b|名称|名前|이름"
)
_MODEL = re.compile(r"(\w+ )?(model[lo]?|modèle|product|item|label)( number| no| name)?")
_BRAND = re.compile(r"(\w+ )?(brand|make|manufacturer|company|marca|marke|marque)( name)?")
# A name with one of these in its title is somebody else's, unless the table is about them.
_OTHERS = re.compile(
    r"\b(company|employer|brand|host|owner|seller|author|artist|director|city|country|state|type"
    r"|category|user|file|album|store|agent|contact)\b"
)
_THINGS = re.compile(
    "anime|apartment|app|bike|book|car|course|film|flat|game|hotel|house|job|laptop|movie|phone"
    "|home|product|recipe|restaurant|smartphone|song|wine"
)
_KEY = re.compile(r"\b(id|uuid|guid|unnamed|code)\b|^(index|no|nr|s no|sr no|column 1|#)$")


def plain_title(column: Column) -> str:
    """Titles are matched in lower case, with single spaces between their words."""
    return " ".join(title_words(column.title))


def is_key(column: Column) -> bool:
    """Whether it tells rows apart for a computer, and means nothing to a customer."""
    title, different = plain_title(column) or column.title, len(column.cells)
    joined = different == len(column.typed) and re.search(
        r"(?<!pa|ro|lu|ac|qu|br|gr|al|ol)(?<!\bb)id$", title
    )  # userid
    return bool(joined or (_KEY.search(title) and 2 * different > column.cells.total()))


def has_words(column: Column) -> bool:
    """Dates, times and phone numbers differ from row to row too, but do not name anything."""
    worded = sum(any(map(str.isalpha, cell)) for cell in column.cells)
    return column.kind in ("words", "list", "text") and 2 * worded > len(column.cells)


def naming_columns(
    columns: list[Column], contacts: list[Column], stem: str
) -> tuple[list[Column], str]:
    """The columns that are joined into a row's name, and why. `stem` is the file's name."""
    rows = len(columns[0].typed) if columns else 0
    usable = [c for c in columns if c.cells.total() >= rows / 2 and len(c.cells) > 1]
    varied = [column for column in usable if len(column.cells) >= rows / 2]
    short = [c for c in usable if sum(map(len, c.cells)) <= 80 * len(c.cells) and has_words(c)]
    texts = [c for c in short if c not in contacts and not is_key(c)]
    about = set(stems(" ".join(title_words(stem))))
    titled = [c for c in usable if _NAME.search(plain_title(c)) and (has_words(c) or c in varied)]
    own = [c for c in titled if not _OTHERS.search(plain_title(c)) and not is_key(c)]
    # A shop lists one model several times, in several sizes, and still calls it by that name.
    models = [c for c in texts if _MODEL.fullmatch(plain_title(c))]
    models = [c for c in models if c in varied or len(c.cells) > 12]
    topical = [c for c in texts if {*stems(_NAME.sub("", plain_title(c)))} <= about and c in varied]
    worded = [c for c in texts if c in varied and c.kind != "list"]
    for candidates, why in (
        ([c for c in own if _NAME.fullmatch(plain_title(c))], "its title says so"),
        (topical, "its title says so"),
        ([c for c in own if c in varied], "its title says so"),
        (models, "its title says so"),
        ([c for c in own if has_words(c)], "its title says so"),
        ([c for c in titled if c in varied and c in texts], "its title says so"),
        ([c for c in worded if len(c.cells) >= 0.75 * rows], "its text tells the rows apart"),
        (worded, "its text tells most rows apart"),
        (
            [c for c in short if c in varied and re.search("addr|street", plain_title(c))],
            "its address",
        ),
        ([c for c in varied if is_key(c) and plain_title(c) != "column 1"], "an identifier"),
    ):
        if candidates:
            main = candidates[0]
            brands = [c for c in texts if _BRAND.fullmatch(plain_title(c)) and c is not main]
            brands = [c for c in brands if _pairs(c, main) <= 1.5 * len(main.cells)]
            title = plain_title(main)
            if brands and _MODEL.fullmatch(title) and (main in models or "model" in title):
                return [brands[0], main], "brand and model"
            if title == "first name":
                return [main, *(c for c in texts if plain_title(c) == "last name")], why
            return [main], why
    return [], ""


def _pairs(one: Column, other: Column) -> int:
    return len(set(zip(one.typed, other.typed, strict=True)))


def join_names(naming: list[Column]) -> list[str]:
    """Each row's name, which may repeat. It is empty where the row has none."""
    names = [""] * len(naming[0].typed)
    for column in reversed(naming):
        for row, cell in enumerate(column.typed):
            # Some models already begin with their brand.
            if cell in column.cells and not f"{names[row]} ".lower().startswith(f"{cell} ".lower()):
                names[row] = f"{cell} {names[row]}".strip()
    if all(name.isdigit() for name in names if name):  # a bare number would not read as a name
        return [name and f"number {name}" for name in names]
    return names


def _readiness(column: Column) -> float:
    """How readily a person would put its cell in brackets after a name, without its title."""
    title = plain_title(column)
    if column.kind == "number":
        stated = not column.is_money and not any(cell[-1].isdigit() for cell in column.cells)
        return 3 if re.search(r"\b(year|vintage)\b", title) else stated
    if sum(map(len, column.cells)) > 30 * len(column.cells) or is_key(column):
        return 0
    usual = _OTHERS.search(title) or re.search("colou?r|local|town|platform", title)
    return has_words(column) * (2 if usual else column.kind == "words")


def tell_apart(names: list[str], care: dict[Column, float]) -> tuple[list[str], list[str]]:
    """A different name for every row, since a question about a name must have one answer.

    Namesakes get what differs between them, as in `Dune (1984)`, and failing that a number.
    `care` says how much each column matters to people. Also gives the names that were numbered.
    """
    keys = [fold(name) for name in names]
    if len(set(keys)) == len(keys):
        return _numbered(names)
    weights = {column: care[column] * _readiness(column) for column in care}
    added: dict[int, list[str]] = {}
    for _ in range(MOST_QUALIFIERS):
        uses = Counter(keys)
        rows = [row for row, key in enumerate(keys) if uses[key] > 1]
        groups = len({keys[row] for row in rows})
        gains = {
            column: weight * (len({(keys[r], column.typed[r]) for r in rows}) - groups) ** 0.5
            for column, weight in weights.items()
            if weight
        }
        best = max(gains, key=gains.__getitem__, default=None)
        if best is None or not gains[best]:
            break
        forms = Counter(key for key, _ in {(keys[row], best.typed[row]) for row in rows})
        for row in rows:
            if forms[keys[row]] > 1 and best.typed[row] in best.cells:
                cell = best.typed[row]
                added.setdefault(row, []).append(cell)
                keys[row] += f"\n{cell}"
    names = [f"{n} ({', '.join(added[r])})" if r in added else n for r, n in enumerate(names)]
    return _numbered(names)


def _numbered(names: list[str]) -> tuple[list[str], list[str]]:
    uses = Counter(map(fold, names))
    copies: Counter[str] = Counter()
    distinct, repeated = [], []
    for name in names:
        key = fold(name)
        if uses[key] > 1 or key == "none":  # in a dialogue act, name=none says that nothing fits
            repeated += [name] * (key not in copies and uses[key] > 1)
            copies[key] += 1
            while f"{key} #{copies[key]}" in uses:
                copies[key] += 1
            name = f"{name} #{copies[key]}"
        distinct.append(name)
    return distinct, repeated


def entity_of(stem: str, naming: list[Column], columns: list[Column]) -> str:
    """`city_hotels` holds hotels, and so does a table whose rows go by their `hotel name`."""
    for column in naming[-1:]:
        match title_words(column.title):
            case [thing, "name" | "title" | "id"] if thing not in (
                "first",
                "last",
                "full",
                "model",
            ):
                return thing
    # `NYCHotels` breaks before its last capital, and `LAhomes` after it.
    stem = re.sub(r"(?<=[A-Z]{2})[a-z]+", _apart_if_a_thing, stem)
    said = title_words(re.sub(r"(?<=[a-z])(?=[0-9])|(?<=.)(?=[A-Z][a-z])", " ", stem))
    plurals = [word for word in said if re.fullmatch(r".{2,}[^sui]s", word)]
    things = [*filter(_THINGS.fullmatch, said), *map(_singular, plurals)]
    # The rows of `towns.csv` are no towns if each one has a town.
    parts = {plain_title(column) for column in columns if column not in naming[-1:]}
    parts |= {"detail", "price", "sale", "result", "listing", "spec"}
    return next((thing for thing in reversed(things) if thing not in parts), "item")


def _apart_if_a_thing(found: re.Match[str]) -> str:
    return f" {found[0]}" if _THINGS.fullmatch(_singular(found[0])) else found[0]


def _singular(plural: str) -> str:
    if re.search("[cdlnrt]ies$", plural) and plural not in ("series", "species"):
        return f"{plural[:-3]}y"
    return re.sub("(?:(?<=ch|sh|ss)|(?<=x))es$|(?<!serie)(?<!specie)s$", "", plural)
