"""The wishes that values and bare columns make: "red", "with parking", "any price"."""

import re
from collections.abc import Iterator

import numpy as np

from dialrl.acts import Bound, Condition
from dialrl.assistant import english
from dialrl.assistant.columns import Scale, Wish
from dialrl.assistant.concepts import CONCEPTS, Degree
from dialrl.assistant.reading import Note, Reading, either, values_of
from dialrl.assistant.understanding.adjectives import direction
from dialrl.assistant.understanding.lexicon import PART
from dialrl.assistant.understanding.logic import goes_on, negation_of
from dialrl.assistant.understanding.parts import ENTITY, Line, Part
from dialrl.domains.domain import NAME

_RARE = 0.15  # beside another column's rows, the share below which a column is not asked about
_MOST_SPELT_OUT = 3  # the values that a keyword is replaced by
_AFTER_ANY = {"of", "kind of", "sort of", "type", "kind", "number", "amount", "the"}
_NEEDS = {"needed", "required", "necessary", "essential", "require"}
_LACKING = re.compile(r".free$|^(is )?non? ")
_ABSENT = ("no", "none", "0", "not available", "without")


def read_values(line: Line, reading: Reading) -> None:
    for part in line:
        if part.degree and not part.values:
            _read_as_word(part, part.degree, line)
        if not part.values or part.number:
            continue
        is_beside = part.degree and any(slot in line.columns.scales for slot in part.after.columns)
        is_beside = is_beside and part.after.columns.keys().isdisjoint(s for s, _ in part.values)
        named = _named_beside(part)
        is_title = max(part.columns.values(), default=0) >= max(part.values.values())
        if is_beside or (is_title and not named and line.asked not in dict(part.values.keys())):
            part.values = {}
            continue
        if not named and _is_stray(part, line):
            part.values, part.is_keyword = {(NAME, part.text.lower()): 1.0}, True
        slots = named or _meant(part, line)
        wishes = [_wish(part, slot, line) for slot in slots]
        if _is_spread(slots, line) or (
            part.is_keyword and all(_is_prose(slot, line) for slot in slots)
        ):
            wishes = [either(wishes)]
        columns = [line.columns[slot] for slot in slots]
        is_in_text = all(c.kind == "text" or len(c.cells) > 0.9 * len(c.typed) for c in columns)
        is_in_text = is_in_text and slots != [NAME] and part.text.islower()
        is_meant = named or part.before.has("about", "called") or "with" in part.lead
        if part.is_keyword and is_in_text and not (is_meant or f'"{part.text}"' in line.text):
            reading.guesses[wishes[0]] = part.text
        is_entity = part.word.replace(" ", "") in line.lexicon.own_entities
        if (
            is_entity
            and not named
            and line.asked not in slots
            and not part.before.has("not", "no", "instead")
        ):
            wishes = [wishes[0]._replace(soft=True)]  # among hotels, "a hotel" may be any of them
        if part.meant:
            meant = next(value for slot, value in part.values if slot == slots[0])
            meant = line.columns[slots[0]].spelling(meant)
            reading.notes.append(Note("misspelt", {"typed": part.text, "value": meant}))
        if len(wishes) == 1 and (scale := line.columns.scales.get(slots[0])) and scale.is_levels:
            wishes = [_from_level(part, wishes[0], scale, line)]
        part.become(wishes)


def _read_as_word(part: Part, degree: Degree, line: Line) -> None:
    """An adjective that grades no column may be part of a value, as in `modern european`."""
    is_graded = any(line.columns.of_concept(concept) for concept, _ in degree.senses)
    is_graded = is_graded or not line.columns.scales.keys().isdisjoint(part.after.columns)
    if degree.form == "plain" and not (is_graded or degree.is_praise):
        found = line.lexicon.containing(part.text).items()
        part.values = {item: p for item, p in found if line.lexicon.is_category(item[0])}
        part.is_keyword = bool(part.values)


def _from_level(part: Part, wish: Wish, scale: Scale, line: Line) -> Wish:
    """A level may be a bound, as in "at least medium" and "good or better"."""
    before, after, way, strict = part.before, part.after, 0, True
    if not (step := (scale.spans or {}).get("".join(values_of(wish)))):
        return wish
    if before.has("<", "<=", ">", ">="):
        way, strict, words = 1 if before.has(">", ">=") else -1, before.has("<", ">"), [before]
    elif before.has("than") and before.before.degree:
        way, words = (
            direction(before.before.degree, wish.slot, line.columns),
            [before, before.before],
        )
    elif after.has("or", "and") and after.after.has("<", ">") and not after.after.after.wishes:
        way, strict, words = 1 if after.after.has(">") else -1, False, [after, after.after]
    elif after.has("or") and after.after.degree and after.after.degree.form == "comparative":
        way, strict = direction(after.after.degree, wish.slot, line.columns), False
        words = [after, after.after]
    if not way:
        return wish
    part.absorb(*words)
    bound = Bound(step[0], strict)
    return Wish(wish.slot, scale.between(bound if way > 0 else None, bound if way < 0 else None))


def _is_stray(part: Part, line: Line) -> bool:
    """Whether a value is in a cell or two by mistake, as `Swift` is among the makers of cars."""
    if part.is_keyword or part.meant or line.columns.domain.rows < 100:
        return False
    own = max(line.columns[slot].counts.get(value, 0) for slot, value in part.values)
    return 0 < own <= 2 and int(line.columns[NAME].rows_with(part.text).sum()) > 10 * own


def _named_beside(part: Part) -> list[str]:
    """The value's columns that are named next to it. Their names are taken out of the line."""
    slots, before = {slot for slot, _ in part.values}, part.before
    while before.has("colon", "not", "no", "any", "but", "about") and not before.columns:
        before = before.before
    if before.has("called") and NAME in slots:
        return [NAME]
    sides = [
        side for side in (before, part.after) if slots & side.columns.keys() and not side.values
    ]
    if not sides:
        return []
    # In "a red roof and a blue door" a column follows its value, and in "roof red" it leads.
    is_next_ones = (
        sides[-1] is part.after
        and part.after.columns.keys() & dict(part.after.after.values.keys()).keys()
    )
    side = sides[0] if is_next_ones or sides[-1].lead else sides[-1]
    named = {slot: p for slot, p in side.columns.items() if slot in slots}
    if side is part.after or side is part.before:
        part.absorb(side)
    elif not side.before.has("any", "relax"):
        side.remove()
    return [slot for slot, p in named.items() if p == max(named.values())]


def _meant(part: Part, line: Line) -> list[str]:
    """The columns that a value may be of, when none is named."""
    columns, best = line.columns, max(part.values.values())
    slots = list(dict.fromkeys(slot for (slot, _), p in part.values.items() if p == best))
    if line.asked in dict(part.values.keys()) and (line.asked in slots or not part.is_keyword):
        return [str(line.asked)]
    rows = {slot: columns.rows(_wish(part, slot, line)) for slot in slots}
    counts = {slot: np.count_nonzero(each) for slot, each in rows.items()}
    prose = [slot for slot in slots if _is_prose(slot, line)]
    slots = [slot for slot in slots if slot not in prose]
    if prose and not any(line.lexicon.is_category(slot) for slot in slots):
        # "Zombie" is in one director's name, and in many descriptions.
        held, told = (sum(counts[slot] for slot in each) for each in (slots, prose))
        if part.before.has("about") or (not slots and negation_of(part)):
            return prose
        if not slots or (part.text.islower() and held <= 3 and told > 2 * held):
            return [NAME] if counts.get(NAME, 0) > 3 else prose
    earlier = part.before.before if part.before.has("or", "and", "comma") else part.before
    if part.before.has("or") and (same := [w.slot for w in earlier.wishes if w.slot in slots]):
        return same
    word = "from" if part.after.lead[:1] == ("to",) else "".join(part.lead[-1:])  # "Leeds to York"
    for concept, ranks in columns.concepts.items():
        if word in english.listed(CONCEPTS[concept].after):
            slots = [slot for slot in ranks if slot in slots] or slots
    if _is_spread(slots, line):
        return slots
    # A language that many rows share comes before a tag or a user of the same name.
    fewest, *others = sorted(slots, key=lambda slot: len(columns[slot].values))
    if all(
        len(columns[other].values) >= 5 * len(columns[fewest].values)
        and counts[fewest] > _RARE * counts[other]
        for other in others
    ):
        return [fewest]
    slots.sort(key=lambda slot: (slot not in columns.asked_as, -counts[slot]))
    for slot in slots:  # it is plain which is meant if each rival is rare, or nearly the same rows
        if all(
            counts[other] <= _RARE * counts[slot]
            or np.count_nonzero(rows[slot] ^ rows[other]) <= 2 * _RARE * counts[slot]
            for other in slots
        ):
            return [slot]
    return slots[:4]


def _is_spread(slots: list[str], line: Line) -> bool:
    """Whether columns are one list, as `Type 1` and `Type 2` are."""
    return len({re.sub(r"\d+$", "", line.columns.title(slot)) for slot in slots}) == 1


def _is_prose(slot: str, line: Line) -> bool:
    return slot == NAME or line.columns[slot].kind == "text"


def _wish(part: Part, slot: str, line: Line) -> Wish:
    column = line.columns[slot]
    meant = {value: p for (own, value), p in part.values.items() if own == slot}
    p = max(meant.values())
    values, unlike = tuple(value for value in meant if meant[value] == p), tuple[str, ...]()
    if part.is_keyword and not _is_prose(slot, line):
        rows = column.rows_with(values[0])
        # "Smoking" is a word of "non smoking", and says the opposite.
        opposites = (f"{no} {values[0]}" for no in ("non", "not", "no", "without"))
        unlike = tuple(each for each in opposites if column.rows_with(each).any())
        if column.kind == "words" and not unlike and len(column.cells) < 1000:
            found = dict.fromkeys(
                value for row in np.flatnonzero(rows)[:500] for value in column.values_of(row)
            )
            whole = np.logical_or.reduce(
                [column.rows_with(value) for value in list(found)[:_MOST_SPELT_OUT]]
            )
            values = tuple(found)[:_MOST_SPELT_OUT] if (whole == rows).all() else values
    return Wish(slot, Condition(any_of=values, none_of=unlike), p if part.meant else 1.0)


def read_bare_columns(line: Line, reading: Reading, is_question: bool) -> None:
    """Such as "any area", "with parking" and "no balcony"."""
    for part in line:
        is_spared = part.word == "no" and _NEEDS & {*part.after.after.lead[:1]}
        if is_spared or (part.has("not") and _NEEDS & {*part.after.lead}):
            part.cues = frozenset({"relax"})  # "no balcony needed", "parking isn't necessary"
        if part.has("any", "relax") and not part.is_gone:
            _read_indifference(part, line, reading)
    price = line.columns.of_concept("price")
    for part in line:
        if (
            part.word == "free"
            and not part.before.wishes
            and not (part.before.columns and not part.lead)
        ):
            if paid := [
                slot for slot in line.lexicon.titles.get("paid", ()) if slot in line.columns.flags
            ]:
                part.become([Wish(paid[0], Condition(any_of=line.columns.flags[paid[0]][1:]))])
            elif part.after.columns and part.after.columns.keys() & line.columns.flags.keys():
                reading.asides.append(part.text)  # "free parking"
                part.remove()
            elif price and line.columns.scales[price].low == 0 and not part.before.is_unknown:
                part.become([Wish(price, Condition(any_of=("0",)))])
        elif part.columns and not part.values and not (is_question and _is_asked_about(part)):
            best = [slot for slot, p in part.columns.items() if p == max(part.columns.values())]
            if wishes := [wish for slot in best if (wish := _having(slot, part, line))]:
                part.become(wishes)


def _is_asked_about(part: Part) -> bool:
    """Whether a column is the point of a question, as in "how many balconies?"."""
    while part.before.has("and", "comma") or part.before.columns:
        part = part.before
    is_alone = part.before.has("stop") and part.after.has("stop") and not part.lead
    return is_alone or (
        part.before.has("question", "count") and not {"with", "has", "have", ENTITY} & {*part.lead}
    )


def _having(slot: str, part: Part, line: Line) -> Wish | None:
    """The wish that a column's name makes alone, if a row can have it or lack it."""
    column, scale = line.columns[slot], line.columns.scales.get(slot)
    if pair := line.columns.flags.get(slot):
        # Of a column `gluten free`, the word "gluten" means the opposite.
        title = line.columns.title(slot)
        is_turned = bool(re.search(_LACKING, title)) != bool(re.search(_LACKING, part.word))
        return Wish(slot, Condition(any_of=(pair[is_turned and title.count(" ") > 0],)))
    is_wanted = {"with", "a", "an", "has", "have", "need", "want"} & {*part.lead} or negation_of(
        part
    )
    if not (is_wanted or part.after.has("not after")) or slot == NAME:
        return None
    if (
        scale
        and scale.low == 0
        and scale.spans is None
        and not line.columns.is_concept(slot, "price", "rating")
    ):
        return Wish(slot, Condition(low=Bound(0.0, strict=True)))
    absent = tuple(
        value for value in _ABSENT if column.kind in ("words", "list") and value in column.counts
    )
    return Wish(slot, Condition(none_of=absent)) if absent else None


def _read_indifference(cue: Part, line: Line, reading: Reading) -> None:
    """Of the columns or values after a cue such as "any", or else of those before it."""
    is_article = cue.has("any") and (cue.after.wishes or ENTITY in cue.after.lead)
    for step in ("after",) if is_article else ("after", "before"):
        listed = list(_listed(cue, step, line))
        if columns := [part for part in listed if part.columns and not part.wishes]:
            return _relax(cue, listed, columns, line, reading)
        if cue.has("relax") and any(part.wishes for part in listed):
            return _withdraw(cue, listed, line, reading)
    return None


def _relax(
    cue: Part, listed: list[Part], columns: list[Part], line: Line, reading: Reading
) -> None:
    following, asked_about = listed[-1].after, line.columns.asked_as
    is_wish = cue.before.has("not", "no") or ENTITY in following.lead[:1]
    if cue.has("any") and is_wish and columns[0].columns.keys() & line.columns.flags.keys():
        return  # "without any parking", "any Netflix show"
    slots = [
        slot
        for part in columns
        for slot, p in part.columns.items()
        if p == max(part.columns.values()) or (p > PART and slot in asked_about)
    ]
    reading.wishes += [Wish(slot, None) for slot in slots]
    excepted = following.after.wishes if following.has("but") else []
    if any(wish.slot in slots and values_of(wish) for wish in excepted):  # "any colour but red"
        following.cues = frozenset({"not"})
    cue.absorb(*listed)
    cue.remove()


def _withdraw(cue: Part, listed: list[Part], line: Line, reading: Reading) -> None:
    """Takes back earlier wishes, as "I don't mind peanuts" does."""
    wishes = [wish for part in listed for wish in part.wishes]
    are_values = all(map(values_of, wishes))
    # These are wishes after all: "I don't mind red or blue", "I don't mind paying up to 300".
    is_wish = any(part.has("or") for part in listed) or cue.word in ("no matter", "regardless")
    is_wish = is_wish or ("mind" in cue.word and not are_values)
    # To "Which area?", "don't care, cheap" answers first and then wishes, comma or not.
    is_followed = cue.after.wishes and "if" not in cue.after.lead
    is_answer = line.asked and is_followed and re.search("care|matter", cue.word)
    if are_values and cue.word in ("forget", "ignore", "remove", "drop") and cue.after.wishes:
        cue.cues = frozenset({"not"})
    elif not (is_wish or is_answer):
        reading.withdrawn += wishes
        cue.absorb(*listed)
        cue.remove()


def _listed(cue: Part, step: str, line: Line) -> Iterator[Part]:
    """The columns or values next to a cue on one side, with the joints between them."""
    part, joints, is_forward = getattr(cue, step), list[Part](), step == "after"
    while part.has("about", "colon", "question") or (
        is_forward and part.has("<=", "budget") and not part.columns
    ):
        joints, part = [*joints, part], getattr(part, step)
    if is_forward and cue.has("any") and not _AFTER_ANY.issuperset(part.lead):
        return
    is_value = bool(part.wishes)
    while part.wishes if is_value else part.columns and not part.wishes:
        yield from (*joints, part)
        joint = getattr(part, step)
        joints, part = [joint], getattr(joint, step)
        if is_forward and joint.has("<=") and part.has("stop", "comma", "and"):
            yield joint  # "forget the price limit"
        # "Any price and parking" wants parking.
        is_flag = cue.has("any") and joint.has("and") and part.columns.keys() & line.columns.flags
        is_listed = joint.has("or", "and") or (is_forward and joint.has("comma") and goes_on(part))
        if is_flag or not is_listed or set(part.lead) - {"the"}:
            return
