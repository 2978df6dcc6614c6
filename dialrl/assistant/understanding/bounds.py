"""The grammar of a line's numbers: "under 300", "4 stars or more", "between 2 and 3 hours"."""

import re
from dataclasses import dataclass, field

from dialrl.assistant.amounts import Number
from dialrl.assistant.concepts import Degree
from dialrl.assistant.understanding.parts import Line, Part

_SIGNS = {"<": (-1, True), "<=": (-1, False), ">": (1, True), ">=": (1, False)}
_SIGNS |= {f"time {sign}": meaning for sign, meaning in _SIGNS.items()}
_CLOSING_MANNERS = ("ish", "or so", "give or take", "more or less", "exactly", "budget")
_MANNERS = ("around", "exactly", "budget", "between")


@dataclass(eq=False)
class Quantity:
    """Numbers with what is said of them, before their column is known."""

    part: Part
    numbers: list[Number]  # a bound, the two ends of an interval, or values of which one will do
    way: int = 0  # 1 for a lower bound and -1 for an upper one
    strict: bool = False
    is_interval: bool = False
    is_denied: bool = False  # as in "no more than"
    degree: Degree | None = None  # the comparative that makes it a bound
    manners: set[str] = field(default_factory=set)
    concepts: list[str] = field(default_factory=list)  # that its words point to
    before: Part | None = None  # the column that is named before it
    after: Part | None = None

    @property
    def is_bare(self) -> bool:
        is_plain = all(number.is_plain for number in self.numbers)
        return is_plain and not (self.way or self.is_interval or self.manners or self.concepts)

    @property
    def is_single(self) -> bool:
        return len(self.numbers) == 1 and not (self.way or self.manners)

    @property
    def is_pronoun(self) -> bool:
        """Whether it may be the "one" of "the red one"."""
        return self.part.word == "one" and self.is_bare

    def take_sign(self, part: Part, is_suffix: bool) -> None:
        if cue := next((cue for cue in _SIGNS if part.has(cue)), None):
            self.way, self.strict = _SIGNS[cue]
            self.concepts += ["time"] * cue.startswith("time") + ["rank"] * part.word.endswith(
                "top"
            )
        elif degree := part.degree:
            self.way, self.strict, self.degree = degree.direction, True, degree
            self.concepts += [concept for concept, _ in degree.senses]
        else:
            self.way = 1
        self.strict &= not is_suffix
        self.part.absorb(part)


def quantities_in(line: Line) -> list[Quantity]:
    """Each takes the words of its bound out of the line, and leaves the columns beside it."""
    found = []
    for part in line:
        if part.number:
            quantity = Quantity(part, [part.number], part.number.way)
            _read_before(quantity, line)
            _read_more_numbers(quantity, line)
            _read_after(quantity, line)
            found.append(quantity)
    return found


def _is_measure(part: Part, line: Line) -> bool:
    return not part.number and any(slot in line.columns.scales for slot in part.columns)


def _is_unit(part: Part, number: Part) -> bool:
    """Whether an unknown word looks like a unit, as in "7 nm process"."""
    is_short = re.fullmatch("[b-df-hj-np-tv-z]{2,3}", part.word) and not part.lead
    return part.is_unknown and bool(is_short) and part.start == number.stop + 1


def _is_comparative(part: Part) -> bool:
    return bool(part.degree and part.degree.form == "comparative")


def _read_before(quantity: Quantity, line: Line) -> None:
    part, cursor, has_than = quantity.part, quantity.part.before, False
    if part.word == "one" and not cursor.has("than", "between", *_SIGNS):
        return
    while not cursor.number:
        earlier = cursor.before
        if cursor.has("than"):
            has_than = True
            part.absorb(cursor)
        elif not quantity.way and (cursor.has(*_SIGNS) or (has_than and _is_comparative(cursor))):
            if quantity.before and cursor.has("<", ">") and not cursor.lead and earlier.number:
                break  # in "4 or over, price 300", the sign is the last number's
            quantity.take_sign(cursor, is_suffix=False)
        elif quantity.way and not quantity.is_denied and cursor.word in ("no", "not", "nothing"):
            quantity.is_denied = True
            part.absorb(cursor)
        elif cursor.word == "no more" and has_than and not quantity.way:
            quantity.way, quantity.strict, quantity.is_denied = 1, True, True
            part.absorb(cursor)
        elif cursor.has(*_MANNERS):
            quantity.manners |= cursor.cues.intersection(_MANNERS)
            if _is_measure(cursor, line) and not quantity.before:
                quantity.before = cursor
            else:
                part.absorb(cursor)
        elif _is_measure(cursor, line) and not quantity.before:
            quantity.before = cursor
        elif (
            cursor.has("colon")
            or (cursor.has("to") and earlier.has(*_SIGNS))
            or (quantity.way and cursor.has("<=", ">=") and not earlier.number)
        ):
            part.absorb(cursor)
        else:
            break
        cursor = earlier


def _read_more_numbers(quantity: Quantity, line: Line) -> None:
    """The other end of an interval, or the rest of "2, 3 or 4"."""
    part = quantity.part
    while not quantity.is_interval:
        repeated = [part.after] if _is_measure(part.after, line) else []  # "2 stars to 4 stars"
        joint = repeated[0].after if repeated else part.after
        if joint.number and joint.lead == ("to",):
            joints, other, is_interval = [], joint, True
        else:
            joints, other = [joint], joint.after
            is_interval = joint.has("to") or (joint.has("and") and "between" in quantity.manners)
            if joint.has("comma") and other.has("or"):
                joints, other = [joint, other], other.after
        if not other.number or (quantity.way and not (is_interval and quantity.way > 0)):
            break
        first, last = quantity.numbers[-1], other.number
        is_named = repeated and _is_measure(other.after, line)
        if is_named and repeated[0].columns.keys().isdisjoint(other.after.columns):
            break
        if first.unit and last.unit and first.unit != last.unit and not is_interval:
            break
        if joint.word == "/" and first.unit:
            break  # "8GB/128GB"
        if not (is_interval or _is_listed(joints[-1], other, repeated)):
            break
        if repeated and is_interval and joint.word == "up to":
            break  # "2 bedrooms up to 900"
        quantity.numbers = [number.sharing(last) for number in quantity.numbers]
        quantity.numbers.append(last._replace(unit=last.unit or first.unit))
        quantity.is_interval = is_interval
        quantity.way = 0 if is_interval else quantity.way
        part.absorb(*joints, other, *(repeated if _is_measure(other.after, line) else ()))


def _is_listed(joint: Part, other: Part, repeated: list[Part]) -> bool:
    """A comma lists numbers only on the way to an "or": "2, 3 or 4", but not "2015, 4 stars"."""
    if other.word == "one" and other.lead:
        return False
    while joint.has("comma") and other.number and not repeated:
        joint, other = other.after, other.after.after
        joint, other = (other, other.after) if other.has("or") else (joint, other)
    return joint.has("or") and other.number is not None


def _read_after(quantity: Quantity, line: Line) -> None:
    part, cursor = quantity.part, quantity.part.after
    while not cursor.number:
        later = cursor.after
        is_open = not (quantity.way or quantity.is_interval)
        is_titled = re.match("m(in|ax)imum", line.typed(part))  # "minimum stay of 2 or less"
        if (is_open or is_titled) and cursor.has("or", "and") and _ends_a_bound(later, cursor):
            part.absorb(cursor)
            quantity.take_sign(later, is_suffix=True)
            later = later.after
        elif is_open and cursor.has("plus") and (cursor.word != "plus" or not _opens_a_wish(later)):
            quantity.take_sign(cursor, is_suffix=True)
        elif cursor.has("<=", ">=", "time <=", "time >=") and not _opens_a_bound(cursor, line):
            if is_open:
                quantity.take_sign(cursor, is_suffix=True)
            else:
                part.absorb(cursor)
        elif cursor.word in _CLOSING_MANNERS and not later.number:
            quantity.manners |= cursor.cues.intersection(_MANNERS)
            part.absorb(cursor)
        elif cursor.degree and cursor.word in ("old", "long", "tall", "wide", "high"):
            if cursor.lead or quantity.is_bare or _is_measure(later, line):
                break
            quantity.concepts += [concept for concept, _ in cursor.degree.senses]
            part.absorb(cursor)
        elif _is_unit(cursor, part) and (quantity.before or _is_measure(later, line)):
            part.absorb(cursor)
        elif _is_measure(cursor, line) and not quantity.after:
            if not set(cursor.lead) <= {"of", "in", "on", "the", "for", "to", "total"}:
                break
            quantity.after = cursor
        else:
            break
        cursor = later


def _ends_a_bound(sign: Part, joint: Part) -> bool:
    """As in "300 or less" and "2010 and later", but not "4 stars and under 300"."""
    if sign.after.number or sign.after.has("than") or sign.lead:
        return False
    if _is_comparative(sign) and sign.degree:
        concepts = {concept for concept, _ in sign.degree.senses}
        return joint.has("or") or concepts <= {"time", "age"}
    return sign.has(*_SIGNS) and (joint.has("or") or not sign.after.after.number)


def _opens_a_bound(sign: Part, line: Line) -> bool:
    """Whether "max" belongs to the next number, as in "4 stars max price 100"."""
    following = sign.after.after if _is_measure(sign.after, line) else sign.after
    is_alone = sign.after.has("stop", "comma", "and", "but")
    return bool(following.number) or not (is_alone or not sign.lead)


def _opens_a_wish(part: Part) -> bool:
    return bool(part.values or part.number or part.lead)
