"""Adjectives as wishes: "cheap" is a soft one, "cheapest" an order, "cheaper" a step from a row."""

import math

from dialrl.acts import Bound
from dialrl.assistant.columns import Columns, Order, Wish
from dialrl.assistant.concepts import Degree
from dialrl.assistant.reading import Reading, Step
from dialrl.assistant.understanding.logic import negation_of
from dialrl.assistant.understanding.parts import Line, Part
from dialrl.domains.domain import NAME

_BEFORE_ITS_COLUMN = {"of", "number", "amount", "in", "the", "possible", "total"}


def read_degrees(line: Line, reading: Reading, has_offer: bool) -> None:
    for part in line:
        if not (degree := part.degree) or (part.has("<=", ">=") and part.before.has("no")):
            continue
        if not (slot := _graded(part, degree, line)):
            if degree.is_praise and degree.form == "plain" and degree.direction > 0:
                part.remove()  # "a good one", where nothing is rated
            continue
        way, form = direction(degree, slot, line.columns), degree.form
        if negation := negation_of(part):
            part.absorb(negation)
            way, form = (-way, "plain") if form != "superlative" else (way, "how")
            if form == "how":
                reading.unknown.append(line.typed(part))
        elif form == "too":
            way, form = -way, "comparative"
        than = part.after if part.after.has("than") else None
        row = than.after.named[0] if than and than.after.named else None
        if than and (row is not None or than.after.has("stop", "comma", "and", "but", "unparsed")):
            part.absorb(than, *[than.after] * (row is not None))
        part.remove()
        if form == "how":
            reading.requested += [slot] * (degree.form == "how")
        elif form == "superlative" and way:
            reading.orders.append(Order(slot, way * math.inf))
        elif form == "comparative" and (has_offer or row is not None):
            reading.steps.append(Step(slot, way, row))
        else:
            reading.wishes.append(_vague(slot, way, line, is_denial=negation is not None))
            middle = line.columns.scales[slot].thirds[1]
            reading.orders.append(Order(slot, way * math.inf if way else middle, firm=False))


def _graded(part: Part, degree: Degree, line: Line) -> str | None:
    """The column that an adjective is about."""
    columns, scales = line.columns, line.columns.scales
    implied = [slot for concept, _ in degree.senses if (slot := columns.of_concept(concept))]
    if "age" in dict(degree.senses) and (columns.of_concept("sex") or columns.of_concept("birth")):
        implied.reverse()  # the oldest person is found by age, and the oldest film by year
    is_general = (
        not degree.senses
        or degree.is_praise
        or degree.senses[0][0] in ("size", "duration", "speed")
    )
    for side in (part.after, part.before):
        named = {slot: p for slot, p in side.columns.items() if slot in scales and not side.values}
        if side is part.after and not _BEFORE_ITS_COLUMN.issuperset(side.lead):
            continue
        if side is part.before and (
            side.before.has("any", "relax") or {"a", "an", "with"} & {*part.lead}
        ):
            continue
        related = {
            slot: p for slot, p in named.items() if columns.is_concept(slot, *dict(degree.senses))
        }
        is_free = (is_general or not implied) and (
            side is part.after or not implied or bool(part.lead)
        )
        if fitting := related or (named if is_free else {}):
            part.absorb(side)
            return max(fitting, key=lambda slot: (fitting[slot], slot in columns.asked_as))
    if part.after.is_unknown and not part.after.lead and (not degree.senses or degree.is_praise):
        return None  # "good brakes"
    is_answer = line.asked in scales and part.after.has("stop") and part.word not in ("more", "top")
    if is_answer and (not implied or columns.is_concept(str(line.asked), *dict(degree.senses))):
        return line.asked
    return implied[0] if implied else None


def _vague(slot: str, way: int, line: Line, is_denial: bool) -> Wish:
    """The lowest, middle or highest of a column's ranges, thirds or levels."""
    columns, scale = line.columns, line.columns.scales[slot]
    ranges = columns.domain.ranges.get(columns.asked_as.get(slot, ""))
    if scale.is_levels:
        step = {-1: scale.low, 0: scale.known[len(scale.known) // 2], 1: scale.high}
        limit = Bound(step[-way], strict=True) if is_denial else Bound(step[way])
        return Wish(slot, scale.between(limit if way >= 0 else None, limit if way <= 0 else None))
    low, middle, high = (Bound(scale.limit(third)) for third in scale.thirds)
    if is_denial and way:
        low = high = middle
    elif ranges and len(ranges.edges) > 1:
        low, high = (
            Bound(scale.limit(ranges.edges[0]), way < 0),
            Bound(scale.limit(ranges.edges[-1]), way == 0),
        )
    bounds = {-1: (None, low), 0: (low, high), 1: (high, None)}[way]
    return Wish(slot, scale.between(*bounds), soft=True)


def direction(degree: Degree, slot: str, columns: Columns) -> int:
    """Which way an adjective points on a column."""
    if slot == NAME:
        return degree.direction
    if degree.is_praise:
        return degree.direction * columns.best_way(slot)
    ways = (way for concept, way in degree.senses if columns.is_concept(slot, concept))
    return next(ways, degree.direction)
