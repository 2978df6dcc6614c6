"""Numbers, units and dates as people write them, in a cell or in a wish."""

import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from dialrl.text import words

MAGNITUDES = {"thousand": 1e3, "lakh": 1e5, "million": 1e6, "crore": 1e7, "billion": 1e9}
CURRENCIES = ("$", "£", "€", "₹", "¥", "₽", "₩", "₺", "R$", "CHF")

# Pint converts between units, but would read people's `mb` as a millibarn and `gm` as nothing.
# Each entry is the name that Pint and our replies use, then its other spellings.
_SPELLINGS = """
    mg milligram; g gram gm gr; kg kilogram kilo; lb pound; oz ounce; tonne;
    mm millimetre millimeter; cm centimetre centimeter; m metre meter; km kilometre kilometer;
    inch in inches "; ft foot feet; mile mi; yard yd;
    m² m2 sqm squaremetre squaremeter; ft² ft2 sqft squarefoot squarefeet; acre; hectare ha;
    ml millilitre milliliter; cl; l litre liter ltr; cc cm3; gallon gal;
    ms; second sec s; min minute; hour h hr; day; week wk; month; year yr;
    kB kilobyte; MB megabyte; GB gigabyte gig; TB terabyte; Hz; kHz; MHz; GHz;
    W watt; kW kilowatt; hp bhp horsepower; mAh; Ah; Wh; kWh; kcal cal calorie; kJ;
    km/h kmh kph kmph; mph; °C celsius; °F fahrenheit; % percent;
    $ usd us$ dollar buck; £ gbp quid; € eur euro; ₹ inr rs rupee; ¥ jpy yen; ₽; ₩; ₺; R$ brl; CHF;
    thousand k; lakh lac; million mn; crore cr; billion bn
"""
_UNITS = {
    spelling.lower(): entry.split()[0]
    for entry in _SPELLINGS.split(";")
    for spelling in entry.split()
}

_SIGNS = "$£€¥₹₽₩₺"
_WORD = rf"(?:[^\W\d]|[{_SIGNS}%°\"])(?:[^\W\d]|[/.]){{0,11}}[23]?"
_AMOUNT = re.compile(
    rf"(?P<before>(?:[A-Z]{{0,2}}[{_SIGNS}]|USD|EUR|GBP|CHF|INR|Rs\.?) ?)?"
    r"(?P<digits>[-+]?[.,]?\d(?:[\d.,' ]*\d)?(?:E[-+]?0?\d{1,2})?)"
    rf"(?P<after>\+?(?: ?/ ?(?:5|10|100|-|{_WORD})|[ -]?{_WORD}(?: {_WORD}){{0,2}})?)",
    re.IGNORECASE,
)
_PLAIN = re.compile(r"(?:0|[1-9][0-9]{0,13})(?:\.(?:[0-9]{1,2}|[0-9]{4,}))?")
_FORMS = {
    mark: re.compile(
        rf"[-+]?(?:0|[1-9]\d{{0,13}}|[1-9]\d{{0,2}}(?:[{group}' ]\d{{3}}){{1,4}}"
        rf"|[1-9]\d?(?:[{group}]\d\d){{1,4}}[{group}]\d{{3}}"  # India's lakhs and crores
        rf"|0[{group}]000)?(?:[{decimal}]\d+)?(?:[eE][-+]?\d+)?"
    )
    for mark, decimal, group in (("point", ".", ","), ("comma", ",", "."))
}
_HOURS_AND_MINUTES = re.compile(r"(\d{1,3}) ?h(?:(?:ou)?rs?)? ?(\d\d?) ?(?:m|min(?:ute)?s?)?", re.I)
_SPAN = re.compile(r"(\D{0,4}\d[^()]*?)(?: ?(?:[-\u2013]|to) ?(\D{0,4}\d[^()]*?))? ?(?:\(\D*\))?")

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DATE = re.compile(
    rf"(\d{{4}}([-/.])\d\d?\2\d\d?|\d{{4}}-\d\d|\d\d?([-/])\d\d?\3(?:\d\d){{1,2}}"
    rf"|\d\d?\.\d\d?\.\d{{4}}|\d\d\.\d\d\.\d\d|{_DAY}(?: of)?[ -]{_MONTH},?[ -](?:\d\d){{1,2}}"
    rf"|{_MONTH}(?: {_DAY})?,?[ -]\d{{4}}|(?:19|20)\d{{6}})"
    r"(?:(?:,? |T)\d\d?:?\d\d[\d:. +-]*[A-Z]{0,4})?",
    re.IGNORECASE,
)
_EPOCH = date(1970, 1, 1).toordinal()


class Amount(NamedTuple):
    """What a text is worth with each decimal mark: None where it cannot be read that way."""

    point: float | None
    comma: float | None
    before: str = ""  # its unit as typed, as in $20 or 20 kg
    after: str = ""
    upto: "Amount | None" = None  # the other end of a span, such as 2-4 or $50k to $70k

    @property
    def unit(self) -> str:
        return _scale_and_unit(self.before, self.after)[1]

    @property
    def scale(self) -> float:
        """A thousand for `30k`."""
        return _scale_and_unit(self.before, self.after)[0]


def read_amount(text: str) -> Amount | None:
    """None for all but a number with at most a unit. With a leading zero it is a code."""
    if len(text) > 40:
        return None
    if _PLAIN.fullmatch(text):  # most cells are read three times faster this way
        return Amount(float(text), None if "." in text else float(text))
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("\u2212", "-").replace("\u2019", "'")
    if not (found := _AMOUNT.fullmatch(text)):
        if found := _HOURS_AND_MINUTES.fullmatch(text):
            minutes = 60.0 * int(found[1]) + int(found[2])
            return Amount(minutes, minutes, after=" min")
        return None
    typed = found["digits"]
    digits = typed.replace("'", "").replace(" ", "")
    point = float(digits.replace(",", "")) if _FORMS["point"].fullmatch(typed) else None
    comma = None
    if _FORMS["comma"].fullmatch(typed):
        comma = float(digits.replace(".", "").replace(",", "."))
    if point is None and comma is None:
        return None
    return Amount(point, comma, found["before"] or "", found["after"])


def read_cell(cell: str) -> Amount | None:
    """An amount or a span of two, which a remark in brackets may follow."""
    if (amount := read_amount(cell)) or len(cell) > 80 or not (found := _SPAN.fullmatch(cell)):
        return amount
    if not (low := read_amount(found[1])) or not found[2]:
        return low
    if not (high := read_amount(found[2])):
        return None
    high = high._replace(before=high.before or low.before)
    # What follows the second number may belong to the first too, as in 50-70k a year.
    low = low._replace(after=high.after if low.scale in (1, high.scale) else low.after)
    low = low._replace(before=high.before, upto=high)
    rises = (low.point or low.comma or 0) * low.scale < (high.point or high.comma or 0) * high.scale
    return low if rises else None


@lru_cache(1024)
def _scale_and_unit(before: str, after: str) -> tuple[float, str]:
    after, scale = after.strip("+- "), 1.0
    first, _, rest = after.partition(" ")
    # A small m is metres or minutes, unless a currency stands before it.
    if first in ("M", "B") or (before and first in ("m", "b", "L")):
        first = {"m": "million", "b": "billion", "l": "lakh"}[first.lower()]
    if (magnitude := unit_of(first)) in MAGNITUDES:
        after, scale = rest, MAGNITUDES[str(magnitude)]
    if re.fullmatch(r"/ ?(\d+|-)?", after):  # as in 4.5/5
        after = ""
    known = [unit_of(part) or part.strip().lower().removesuffix("s") for part in (before, after)]
    return scale, " ".join(dict.fromkeys(filter(None, known)))


def unit_of(word: str) -> str | None:
    """The usual name of a unit, currency or magnitude: `hour` for `hrs`, and `$` for `dollars`."""
    key = unicodedata.normalize("NFKC", word).lower().replace(" ", "").replace(".", "")
    return _UNITS.get(key) or (_UNITS.get(key.removesuffix("s")) if len(key) > 2 else None)


def unit_in_title(title: str) -> str:
    """The unit of `Weight (kg)`, `price_euros` or `Minutes`, and none for `Year` or `Min age`."""
    for bracketed in re.findall(r"[(\[](?:in )?([^()\[\]]+)[)\]]", title):
        if bracketed == "K" and "temp" in title.lower():  # kelvin, and not thousands
            return ""
        if bracketed != "s" and (unit := unit_of(bracketed)):
            return unit
    if sign := re.search(rf"R?[{_SIGNS}]|(?<!\d)%", title):
        return unit_of(sign[0]) or ""
    said = title_words(title)
    said = said[: said.index("per")] if "per" in said else said
    for word in reversed(said):
        misleads = word in ("year", "yr", "month", "week", "day", "hour", "second", "in", "yard")
        misleads |= word == "min" and not {"time", "duration", "runtime", "length"} & {*said}
        misleads |= len(word) == 1 and (word not in "gm" or word != said[-1] or len(said) == 1)
        if not misleads and (unit := unit_of(word)):
            return unit
    return ""


def title_words(title: str) -> list[str]:
    """`ScreenSize` and `screen_size` are both two words."""
    return words(re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z]|ID\b)", " ", title))


def convert(number: float, from_unit: str, to_unit: str) -> float | None:
    """None if the two units measure different things. Currencies are never converted."""
    if from_unit == to_unit:
        return number
    line = _conversion(unit_of(from_unit) or "", unit_of(to_unit) or "")
    return None if line is None else rounded(line[0] + line[1] * number)


@cache
def _conversion(from_unit: str, to_unit: str) -> tuple[float, float] | None:
    """An offset and a factor, since temperatures need both."""
    if from_unit == to_unit != "":
        return 0.0, 1.0
    if {from_unit, to_unit} & {"", "%", *CURRENCIES, *MAGNITUDES}:
        return None
    zero, one = (_registry().Quantity(number, from_unit) for number in (0.0, 1.0))
    if not one.is_compatible_with(to_unit):
        return None
    return zero.m_as(to_unit), one.m_as(to_unit) - zero.m_as(to_unit)


@cache
def _registry() -> Any:
    import pint  # this takes a quarter of a second, and most tables never need it

    return pint.UnitRegistry()


def rounded(number: float) -> float:
    """Without the last bits, so that 1.1 kg equals 1100 g."""
    return float(f"{number:.14g}")


def spell(number: float) -> str:
    return np.format_float_positional(number + 0.0, precision=14, fractional=False, trim="-")


def read_date(text: str, day_first: bool = False) -> tuple[int, int] | None:
    """The first and last day, counted from 1970, of a date or a month. A time of day is dropped."""
    if re.fullmatch("[2-5][0-9]{4}", text):  # a spreadsheet's own count of days, 1954 to 2064
        return (int(text) + day_number(date(1899, 12, 30)),) * 2
    found = _DATE.fullmatch(text)
    return _days(found[1], day_first and not found[1][:4].isdigit()) if found else None


@lru_cache(2**16)
def _days(text: str, day_first: bool) -> tuple[int, int] | None:
    with suppress(ValueError):  # the usual form is read a hundred times faster this way
        return (day_number(date.fromisoformat(text)),) * 2
    from dateutil import parser

    try:
        first = parser.parse(text, default=datetime(2000, 1, 1), dayfirst=day_first)
        last = first
        if len(re.findall(r"\w+", text)) < 3:
            last = parser.parse(text, default=datetime(2000, 12, 31))
    except (ValueError, OverflowError):
        return None
    return day_number(first), day_number(last)


def day_number(day: date) -> int:
    return day.toordinal() - _EPOCH


def date_of(number: float) -> date:
    return date.fromordinal(int(np.clip(number + _EPOCH, 1, date.max.toordinal())))
