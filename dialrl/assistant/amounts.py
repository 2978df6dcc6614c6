"""The numbers, amounts and dates within a line: `30k`, `two and a half hours`, `the 90s`."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from text_to_num import text2num

from dialrl.assistant import english
from dialrl.domains import quantities
from dialrl.domains.quantities import CURRENCIES, MAGNITUDES, day_number, read_date, unit_of


class Number(NamedTuple):
    start: int  # in characters
    stop: int
    value: float  # with its magnitude multiplied out
    unit: str = ""  # "clock" for a time of day, in minutes, and "stars" for "4 out of 5"
    magnitude: float = 1
    days: tuple[int, int] | None = None  # the first and last day of a date or a period
    is_ordinal: bool = False
    way: int = 0  # of a bound that stands before the unit, as in "5+ hours"

    @property
    def is_plain(self) -> bool:
        return not self.unit and self.magnitude == 1 and not self.days

    @property
    def is_year(self) -> bool:
        return self.is_plain and self.value % 1 == 0 and 1500 <= self.value <= 2100

    def sharing(self, other: "Number") -> "Number":
        """In "20 to 30k" and "1 or 2 hours", one unit and one magnitude serve both numbers."""
        shares = self.magnitude == 1 and self.value * other.magnitude <= other.value
        times = other.magnitude if shares else 1
        return self._replace(
            value=self.value * times, magnitude=self.magnitude * times, unit=self.unit or other.unit
        )


_SMALL = (
    "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven"
    "|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
)
_LARGE = "hundred|thousand|million|billion"
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)\b\.?"
)
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DECADES = english.listed("fifties, sixties, seventies, eighties, nineties")
_MONEY = r"R?[$£€¥₹₽₩₺]|\b(?:usd|eur|gbp|chf|inr|rs)\.?"
_NUMBER = re.compile(
    rf"""(?P<date>\b(?:\d{{4}}(?P<mark>[-/.])\d\d?(?P=mark)\d\d?|\d\d?(?P<bar>[-/.])\d\d?(?P=bar)\d{{4}}
            |{_DAY}(?:\ of)?[ -]{_MONTH},?[ -]\d{{4}}|{_MONTH}(?:\ {_DAY})?,?\ \d{{4}})\b)
      |(?P<yearless>\b(?:{_DAY}(?:\ of)?\ {_MONTH}|(?!may){_MONTH}\ {_DAY}\b))
      |\b(?:last|past)\ (?P<back>\d{{1,3}}|{_SMALL})\ (?P<period>day|week|month|year)s\b
      |\b(?P<which>this|last|next)\ year\b
      |(?P<decade>(?<!\w)'?(?:19|20)?\d0'?s\b|\b(?:{"|".join(_DECADES)})\b)
      |\b(?P<hour>\d\d?)(?::(?P<minute>[0-5]\d)(?!\d)(?:\ ?(?P<half>[ap])m\b)?
            |\ ?(?P<sharp>[ap])m\b)
      |\b(?P<hours>\d\d?)\ ?h(?:(?:ou)?rs?)?(?:(?P<joined>[0-5]\d)(?![\d,.])(?:m|mins?)?\b
            |(?:\ and)?\ ?(?P<minutes>\d\d?)\ ?m(?:in(?:ute)?s?)?\b)
      |\b(?P<ordinal>\d{{1,3}}(?:st|nd|rd|th)|{"|".join(english.ORDINALS)})\b
      |(?:(?P<money>{_MONEY})\ ?)?
        (?:(?P<digits>(?:(?<![^\s<>=(])-(?<!\d\ -))?
            (?:\d{{1,3}}(?:,\d{{2,3}})*,\d{{3}}(?!\d)(?:\.\d+)?|\d{{1,3}}(?:\ \d{{3}})*\ \d00(?!\d)
            |\d{{1,3}}(?:\.\d{{3}}){{2,}}|\d{{1,3}}\.000(?!\d)
            |(?<!\d,)\d+,\d\d?(?!\d|,\d|\ or\b|\ and\b)|\d+(?:\.\d+)?|(?<!\w)\.\d+))
          |\b(?P<words>(?:an?\ (?={_LARGE})|a\ couple(?:\ of)?\ (?={_LARGE}))?(?:{_SMALL}|{_LARGE})
            (?:[ -](?:{_SMALL}|{_LARGE}|point(?=\ (?:{_SMALL})\b))\b
              |(?<=hundred)\ and(?=\ (?:{_SMALL})\b(?!\ hundred))
              |(?<=thousand)\ and(?=\ (?:{_SMALL})\b(?!(?:[ -](?:{_SMALL}))?\ (?:{_LARGE}))))*)\b
          |\b(?P<fold>single|dual|triple|quad|hexa|octa)(?=[ -]core)
          |\b(?P<half_of>half\ an?)\b|\b(?P<article>an?|a\ couple\ of)
            (?=\ (?:hours?|grand|lakh|crore|kilo|mile|minute|million)\b))""",
    re.IGNORECASE | re.VERBOSE,
)
_HALF = re.compile(r" and a half\b", re.IGNORECASE)
_OR_MORE = re.compile(r"\+|[ -]plus| or (?:more|(?P<less>less|fewer))", re.IGNORECASE)
_MINUTES = re.compile(
    rf"(?: and)? (\d\d?|(?:{_SMALL})(?:[ -](?:{_SMALL}))?) ?min(?:ute)?s?\b", re.I
)
_OUT_OF = re.compile(r"(?: ?/ ?| out of )(?:5|10|100|five|ten)\b| ?[*★⭐]", re.IGNORECASE)
_UNIT = re.compile(
    r"""[ -]?(km/h|sq(?:uare|\.)? ?[a-z]+|[^\W\d_]+[2²]?(?!\d)|[$£€¥₹%"]|°[CF])""", re.I
)
_MORE_MAGNITUDES = {"grand": 1e3, "hundred": 1e2, "mil": 1e6}
_FOLDS = {"single": 1.0, "dual": 2.0, "triple": 3.0, "quad": 4.0, "hexa": 6.0, "octa": 8.0}
_DAYS_IN = {"day": 1, "week": 7, "month": 30.44, "year": 365.25}


def numbers_in(text: str, today: date | None = None) -> list[Number]:
    """In the order of the line. The digits of a code such as `i7` or `B52` are no number."""
    return list(_numbers(text, today or date.today()))


def _numbers(text: str, today: date) -> Iterator[Number]:
    at = 0
    while found := _NUMBER.search(text, at):
        at = found.end()
        with suppress(ValueError, OverflowError):  # such as 31 February, or "five five"
            number = _time(found, today) or _amount(found, text)
            at = number.stop
            letters = re.search(r"[^\W\d_]*$", text[max(number.start - 9, 0) : number.start])
            if not letters or letters[0].lower() in ("", "under", "over", "below", "above", "sub"):
                yield number


def _time(found: re.Match[str], today: date) -> Number | None:
    blank, days = Number(*found.span(), 0), None
    if found["hour"]:
        half = (found["half"] or found["sharp"] or "").lower()
        hour = int(found["hour"]) % (12 if half else 24) + 12 * (half == "p")
        return blank._replace(value=60 * hour + int(found["minute"] or 0), unit="clock")
    if found["hours"]:
        minutes = 60 * int(found["hours"]) + int(found["joined"] or found["minutes"])
        return blank._replace(value=minutes, unit="min")
    if ordinal := (found["ordinal"] or "").lower():
        place = int(ordinal[:-2]) if ordinal[0].isdigit() else english.ORDINALS.index(ordinal) + 1
        return blank._replace(value=place, is_ordinal=True)
    if found["date"] or found["yearless"]:
        if not (days := read_date(found["date"] or f"{found['yearless']} {today.year}")):
            raise ValueError("there is no such date")
    elif found["back"]:
        length = _spoken(found["back"]) * _DAYS_IN[found["period"].lower()]
        days = day_number(today) - round(length), day_number(today)
    elif found["which"]:
        days = years(today.year + ("last", "this", "next").index(found["which"].lower()) - 1)
    elif decade := (found["decade"] or "").lower():
        year = 50 + 10 * _DECADES.index(decade) if decade in _DECADES else int(decade.strip("'s"))
        days = years(year if year > 99 else year + (2000 if year < 30 else 1900), count=10)
    return days and blank._replace(days=days)


def years(first: int, count: int = 1) -> tuple[int, int]:
    return day_number(date(first, 1, 1)), day_number(date(first + count - 1, 12, 31))


def _amount(found: re.Match[str], text: str) -> Number:
    if digits := found["digits"]:
        has_groups = re.search(r"[, ]\d{3}|\.\d{3}\.|\.000$", digits)
        plain = re.sub(r"[, ]|\.(?=\d{3}(\.|$))", "", digits) if has_groups else digits
        value = float(plain.replace(",", "."))
    else:
        article = 0.5 if found["half_of"] else 1.0 + ("couple" in found[0].lower())
        value = _spoken(found["words"]) if found["words"] else _FOLDS.get(found[0].lower(), article)
    if abs(value) > 1e15:
        raise ValueError("no table holds such a number")
    at, magnitude = found.end(), 1.0
    if found["words"] and (large := re.search("(thousand|million|billion)$", found[0].lower())):
        magnitude = MAGNITUDES[large[0]]
    value /= magnitude
    unit = unit_of(found["money"] or "") or ""
    way = 0
    while True:
        more = None if unit else _OR_MORE.match(text, at)
        if more and (word := _UNIT.match(text, more.end())) and _unit(word, text, unit):
            way, at = -1 if more["less"] else 1, more.end()
        elif half := _HALF.match(text, at):
            value, at = value + 0.5, half.end()
        elif not unit and (scored := _OUT_OF.match(text, at)):
            unit, at = "stars", scored.end()
        elif (word := _UNIT.match(text, at)) and (name := _unit(word, text, unit)):
            times = MAGNITUDES.get(name) or _MORE_MAGNITUDES.get(name)
            if unit and not times and not (unit in CURRENCIES and name in CURRENCIES):
                break
            magnitude, unit, at = magnitude * (times or 1), unit if times else name, word.end()
        else:
            break
    if unit == "hour" and (minutes := _MINUTES.match(text, at)):
        return Number(found.start(), minutes.end(), 60 * value + _spoken(minutes[1]), "min")
    return Number(
        found.start(), at, quantities.rounded(value * magnitude), unit, magnitude, way=way
    )


def _unit(found: re.Match[str], text: str, currency: str) -> str | None:
    word, is_glued = found[1].lower(), found[0] == found[1]
    if word in _MORE_MAGNITUDES or (currency in CURRENCIES and currency and word in ("m", "l")):
        return {"m": "million", "l": "lakh"}.get(word, word)
    opens_another = word in CURRENCIES and re.match(r" ?\d", text[found.end() :])
    closes_quote = word == '"' and text.count('"', 0, found.start()) % 2
    misleads = word in ("s", "yard", "ha", "ah") or (word in ("in", "w") and not is_glued)
    return None if opens_another or closes_quote or misleads else unit_of(word)


def _spoken(words: str) -> float:
    words = re.sub("^a couple( of)? ", "two ", words.lower().replace("-", " "))
    whole, _, decimals = re.sub("^an? ", "one ", words).partition(" point ")
    digits = "".join(str(text2num(word, "en")) for word in decimals.split())
    return float(f"{whole if whole.isdigit() else text2num(whole, 'en')}.{digits}")
