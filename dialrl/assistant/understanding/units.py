"""A quantity on one column's scale, in that column's own unit, and the wish that it makes there."""

import re
from datetime import date

from dialrl.acts import Bound, Condition
from dialrl.assistant import english
from dialrl.assistant.amounts import Number, years
from dialrl.assistant.columns import Order, Scale, Wish
from dialrl.assistant.concepts import CONCEPTS
from dialrl.assistant.reading import Note, Reading, either
from dialrl.assistant.understanding.adjectives import direction
from dialrl.assistant.understanding.bounds import Quantity
from dialrl.assistant.understanding.parts import Line
from dialrl.domains import quantities
from dialrl.domains.quantities import CURRENCIES, MAGNITUDES

AROUND, AROUND_YEARS = 0.15, 2  # how far "around 300" and "around 2010" reach
_RIVALLED = ("m²", "ft²", "km", "mile", "kg")  # a column that states no unit may be in another
Span = tuple[float, float]  # a number's first and last point on a scale: a year has many days


class Units:
    """Converts the quantities of one line, and notes each unit that it had to assume."""

    def __init__(self, line: Line, reading: Reading, today: date) -> None:
        self.line, self.reading, self.today = line, reading, today
        self.columns, self.scales = line.columns, line.columns.scales

    def spans(self, quantity: Quantity, slot: str) -> list[Span]:
        """Its numbers on a column's scale, or nothing if they cannot be of that column."""
        if slot not in self.scales or self.scales[slot].is_levels:
            return []
        spans = [self._span(number, slot) for number in quantity.numbers]
        return [] if None in spans else [span for span in spans if span]

    def _span(self, number: Number, slot: str) -> Span | None:
        scale, days = self.scales[slot], number.days
        if scale.is_date or scale.is_year:
            if number.unit == "year" and 0 <= number.value < 1000:  # an age
                days = years(self.today.year - int(number.value))
            elif number.is_plain and number.value % 1 == 0 and 1000 <= number.value <= 2200:
                days = years(int(number.value))
            if days and scale.is_year:
                return quantities.date_of(days[0]).year, quantities.date_of(days[1]).year
            return days
        value = None if days else self._value(number, slot)
        return None if value is None else (value, value)

    def _value(self, number: Number, slot: str) -> float | None:
        scale, value, unit = self.scales[slot], number.value, number.unit
        own = self._unit(slot, unit)
        is_money = (
            scale.column.is_money
            or own in CURRENCIES
            or self.columns.is_concept(slot, "price", "salary")
        )
        if unit in ("m", "l") and (
            is_money
            or own in MAGNITUDES
            or (
                not own
                and unit == "m"
                and (scale.high > 1e5 or self.columns.is_concept(slot, "popularity", "sales"))
            )
        ):
            number = number._replace(
                value=value * (1e6 if unit == "m" else 1e5),
                unit="",
                magnitude=1e6 if unit == "m" else 1e5,
            )
            return self._value(number, slot)
        if unit == "clock" and own in ("ms", "second", "min"):  # a length such as 3:30
            return value if own == "min" else quantities.convert(value, "second", own)
        if own == "clock" or unit == "clock":
            return (
                None if own != "clock" or unit not in ("", "clock") else value * (1 if unit else 60)
            )
        if unit in CURRENCIES or (unit == "lb" and is_money):
            if own and not is_money and own not in MAGNITUDES:
                return None
        elif unit in ("kB", "MB", "GB") and not own and scale.high > 1e6:  # cells such as `19M`
            return 1000 * (quantities.convert(value, unit, "kB") or 0)
        elif unit == "stars" or (unit and not own):
            return value if not (is_money or own) and self._may_be_in(unit, slot) else None
        elif unit:
            return quantities.convert(
                value, "min" if unit == "m" and own in ("min", "hour") else unit, own
            )
        is_sum = is_money or self.columns.is_concept(slot, "sales", "popularity")
        times = MAGNITUDES.get(own) or (
            number.magnitude if number.magnitude > 1e4 and is_sum else 1
        )
        # A column may count in millions, whether or not its title says so.
        is_too_large = abs(value) > 1000 * scale.high or (
            own in MAGNITUDES and number.magnitude > 1
        )
        return quantities.rounded(value / times) if is_too_large else value

    def _may_be_in(self, unit: str, slot: str) -> bool:
        """Whether a column that states no unit may be in this one. A rating is not in hours."""
        concepts = [CONCEPTS[name] for name in CONCEPTS if self.columns.is_concept(slot, name)]
        units = [each for concept in concepts for each in english.listed(concept.units)]
        is_open = not any(concept.is_measure for concept in concepts)
        return is_open or unit in units or any(quantities.convert(1, unit, each) for each in units)

    def _unit(self, slot: str, typed: str) -> str:
        """A column's unit. That of a duration or a length that states none is guessed."""
        scale = self.scales[slot]
        is_far = typed in ("km", "mile") and self.columns.is_concept(slot, "length", "distance")
        if is_far and not scale.unit and scale.thirds[1] > 2000:
            return "m"
        if (
            scale.unit
            or typed not in ("min", "hour")
            or not self.columns.is_concept(slot, "duration")
        ):
            return scale.unit.partition(" ")[0]
        titled = re.search("hour|day|week", scale.column.title.lower())
        is_minutes = scale.thirds[1] >= 12 or all(
            third and third % 5 == 0 for third in scale.thirds
        )
        return titled[0] if titled else "min" if is_minutes else "hour"

    def wish(self, quantity: Quantity, slot: str, is_settled: bool) -> Wish:
        scale, spans = self.scales[slot], self.spans(quantity, slot)
        first, last = min(spans)[0], max(spans)[1]
        way, strict = self._way(quantity, slot), quantity.strict != quantity.is_denied
        number, is_price = quantity.numbers[-1], self.columns.is_concept(slot, "price")
        self._note_unit(number, slot)
        target, low, high = None, None, None
        if quantity.is_interval:
            low, high = Bound(first), Bound(last)
        elif way:
            low = Bound(last if strict else first, strict) if way > 0 else None
            high = Bound(first if strict else last, strict) if way < 0 else None
        elif end := self.end_of(quantity, slot):
            low, high = (None, Bound(last)) if end == "min" else (Bound(first), None)
        elif "by" in quantity.part.lead and (scale.is_date or scale.unit == "clock"):
            high = Bound(last)
        elif "around" in quantity.manners:
            reach = AROUND * abs(first)
            if scale.is_year or scale.is_date:
                reach = AROUND_YEARS * (1 if scale.is_year else min(last - first + 1, 365))
            ends = (quantities.rounded(end) for end in (first - reach, last + reach))
            (low, high), target = map(Bound, ends), (first + last) / 2
        elif is_price and len(spans) == 1 and "from" in quantity.part.lead:
            low = Bound(first)
        elif is_price and len(spans) == 1 and self._is_budget(quantity, slot):
            high, target = Bound(last), None if "budget" in quantity.manners else last
        elif {"have", "got", "in"} & {*quantity.part.lead} and number.unit in ("min", "hour"):
            high = Bound(last)  # "I have 90 minutes", "ready in an hour"
        elif (
            not scale.is_whole
            and first % 1 == 0
            and re.search("star", self.line.typed(quantity.part), re.I)
        ):
            low, target = Bound(first), first  # "4 stars" takes in 4.2
        elif (
            not scale.is_whole
            and first == last
            and first % 1 == 0
            and self.columns.is_concept(slot, "screen")
        ):
            low, high = Bound(first), Bound(first + 1, strict=True)  # "13 inch" takes in 13.3
        else:
            wishes = [Wish(slot, _equal(scale, *span)) for span in spans]
            return either(wishes)
        if target is not None and is_settled:
            self.reading.orders.append(Order(slot, target, firm=False))
        return Wish(slot, Condition(low=_on(scale, low), high=_on(scale, high)))

    def end_of(self, quantity: Quantity, slot: str) -> str | None:
        """Whether a column is the least or the most that a row allows, as `Max guests` is.

        A party of four wants a `max` of at least 4, and a child of six a `min` of at most 6.
        """
        typed = self.line.typed(quantity.part).lower()
        if quantity.way or quantity.is_interval or re.search(r"\b(min|max|exact)", typed):
            return None
        is_party = "for" in quantity.part.lead and self.columns.is_concept(slot, "people")
        titled = re.search(r"\b(min|max)(imum)?\b", self.columns.label(slot))
        return titled[1] if titled else "max" if is_party else None

    def _way(self, quantity: Quantity, slot: str) -> int:
        way, scale = quantity.way, self.scales[slot]
        if quantity.degree and quantity.degree.senses:
            way = direction(quantity.degree, slot, self.columns)
        elif quantity.numbers[0].unit == "year" and (scale.is_year or scale.is_date):
            way = -way  # under 5 years old is after some year
        return -way if quantity.is_denied else way

    def _is_budget(self, quantity: Quantity, slot: str) -> bool:
        """A sum such as "for 300" is a budget, where "price 300" is the price itself."""
        is_stated = quantity.before and slot in quantity.before.columns
        is_band = self.scales[slot].is_whole and self.scales[slot].high <= 5
        is_exact = is_stated or is_band or "exactly" in quantity.manners
        return "budget" in quantity.manners or not is_exact

    def _note_unit(self, number: Number, slot: str) -> None:
        own, label = self._unit(slot, number.unit), self.columns.label(slot)
        is_assumed = own not in ("", number.unit) or number.unit in _RIVALLED
        if own in CURRENCIES and number.unit in CURRENCIES and own != number.unit:
            self.reading.notes.append(Note("other_currency", {"column": label, "unit": own}))
        elif is_assumed and not self.scales[slot].unit:
            unit = own or number.unit
            unit = {"min": "minutes", "hour": "hours", "mile": "miles"}.get(unit, unit)
            self.reading.notes.append(Note("assumed_unit", {"column": label, "unit": unit}))


def _on(scale: Scale, bound: Bound | None) -> Bound | None:
    return bound and bound._replace(limit=scale.limit(bound.limit))  # type: ignore[arg-type]


def _equal(scale: Scale, first: float, last: float) -> Condition:
    if first == last and scale.spans is None and not scale.is_date:
        return Condition(any_of=(quantities.spell(first),))
    return Condition(low=_on(scale, Bound(first)), high=_on(scale, Bound(last)))
