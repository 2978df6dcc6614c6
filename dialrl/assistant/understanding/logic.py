"""Negations, alternatives and corrections: which wishes they cover, and what is left of those."""

from collections.abc import Iterator

from dialrl.assistant.columns import Wish
from dialrl.assistant.reading import denied, either, values_of
from dialrl.assistant.understanding.parts import Line, Part
from dialrl.domains.domain import NAME

_SEEN_THROUGH = ("any", "either", "about", "also", "budget", "colon", "called", "show", "question")
# After a "no" without its comma, these begin what the user does want: "no I want thai".
_OWN_CLAUSE = {"i", "id", "im", "we", "it", "its", "that", "thats", "the", "in", "just", "want"}
_OWN_CLAUSE |= {"need", "please", "something", "looking", "find", "give", "should", "must"}
_AFRESH = {"with", "want", "in", "like", "has", "have"}  # these end a list of what is refused


def negation_of(part: Part) -> Part | None:
    """The word that denies a part, if there is one."""
    before = part.before
    while before.has(*_SEEN_THROUGH) and not before.has("not"):
        before = before.before
    is_no = before.word == "no" and before is part.before and _OWN_CLAUSE.isdisjoint(part.lead)
    return before if before.has("not") or is_no else None


def read_negations(line: Line, confirmed: Wish | None) -> None:
    """A negation covers the wish after it, and the rest of a list: "no peanuts, eggs or milk"."""
    for part in line:
        if part.is_unknown and (negation := negation_of(part)):
            # In "no fresh tomatoes", the negation reaches past the word that is not known.
            is_modifier = part.after.wishes and not part.after.lead
            first = part.after if is_modifier else part
            for each in (*[first] * bool(is_modifier), *_scope(first, negation, line)):
                each.is_denied = not each.is_denied
        if not part.wishes:
            continue
        negations = list[Part]()
        while (negation := negation_of(part)) and not _corrects(negation, part, confirmed):
            negations.append(negation)
            part.absorb(negation)
        scope = [part, *(_scope(part, negations[0], line) if negations else ())]
        if refusal := _refusal_after(part, line):
            negations.append(refusal)
            part.absorb(refusal)
            earlier = part.before.before  # "peanut and egg free"
            is_listed = part.before.has("and", "or") and earlier.wishes and not earlier.is_denied
            scope += [earlier] * bool(is_listed and earlier.wishes[0].slot == part.wishes[0].slot)
        for each in scope * (len(negations) % 2):
            each.is_denied = not each.is_denied


def _refusal_after(part: Part, line: Line) -> Part | None:
    """As in "sugar free", "parking: no" and "horror I can't stand"."""
    after = part.after.after if part.after.has("colon") else part.after
    ends = after.after.has("stop", "comma", "but") and not {"it", "that", "this"} & {
        *after.after.lead
    }
    is_no = after.word == "no" and not after.lead and part.wishes[0].slot in line.columns.flags
    is_not = after.has("not") and not after.has("no")
    return after if after.has("not after") or (ends and (is_no or is_not)) else None


def _corrects(negation: Part, part: Part, confirmed: Wish | None) -> bool:
    """After "You would like north?", "no south" is a correction. Elsewhere it refuses."""
    wish = part.wishes[0]
    is_other = confirmed and confirmed.slot == wish.slot and confirmed.condition != wish.condition
    return negation.word == "no" and bool(is_other) and negation.before.has("stop")


def _scope(first: Part, negation: Part, line: Line) -> Iterator[Part]:
    """The wishes that are listed after a denied phrase."""
    part, slots = first, {wish.slot for wish in first.wishes}
    is_without = negation.word in ("without", "allergic", "except", "excluding")
    while part.after.has("or", "and", "comma"):
        joint, part = part.after, part.after.after
        if joint.has("comma") and part.has("or", "and"):
            joint, part = part, part.after
        if part.has("any", "either"):
            part = part.after
        if part.is_unknown:  # the user is told of it, and the list goes on
            continue
        if not part.wishes or _AFRESH.intersection(part.lead).difference(first.lead):
            return
        own = {wish.slot for wish in part.wishes}
        is_list = line.columns[part.wishes[0].slot].kind in ("list", "text")
        is_same = (bool(own & slots) or (is_list and not slots)) and not _is_bound(part)
        if joint.has("comma"):
            is_listed = goes_on(part) and (is_same or not slots)
            covers = is_listed or (is_same and is_list and is_without)
        else:
            are_flags = is_without and own | slots <= line.columns.flags.keys()
            covers = joint.has("or") or is_same or are_flags
        if not covers:
            return
        yield part


def _is_bound(part: Part) -> bool:
    return any(w.condition and (w.condition.low or w.condition.high) for w in part.wishes)


def goes_on(part: Part) -> bool:
    """Whether a list that has reached this part by a comma ends with "and" or "or"."""
    while part.after.has("comma") and (part.after.after.wishes or part.after.after.columns):
        part = part.after.after
    joint = part.after.after if part.after.has("comma") else part.after
    return joint.has("or", "and") and bool(
        joint.after.wishes or joint.after.columns or joint.after.is_unknown
    )


def joined(line: Line) -> Iterator[tuple[Part, list[Wish]]]:
    """Each phrase that wishes, with its wishes once "not", "or" and corrections are applied."""
    groups: list[tuple[Part, list[Wish]]] = []
    for part in line:
        if not part.wishes:
            continue
        if part.is_denied:  # what is refused is refused in every column that it may be of
            opposites = [denied(wish, line.columns) for wish in part.wishes]
            if _is_bound(part) and len(opposites) > 1:
                part.wishes = [each[0] for each in opposites]
            else:
                groups.append((part, [wish for each in opposites for wish in each]))
                part.wishes = part.wishes[:1]
                continue
        if len(part.wishes) > 1:
            yield part, part.wishes
            continue
        wish = part.wishes[0]
        rivals = [
            group
            for group in groups
            if group[1] and group[1][0].slot == wish.slot and not group[0].is_denied
        ]
        last = groups[-1] if groups else None
        if rivals and _is_correction(rivals[-1][0], part):
            groups = [group for group in groups if group not in rivals]
        elif last and not last[0].is_denied and _is_alternative(last[0], part, line):
            groups[-1] = part, [either([*last[1], wish])]
            continue
        elif rivals and _is_one_of(rivals[-1][1][0], wish, line):
            groups[groups.index(rivals[-1])] = part, [either([*rivals[-1][1], wish])]
            continue
        groups.append((part, [wish]))
    for part, wishes in groups:
        part.wishes = part.wishes[:1]
        yield part, wishes


def _between(first: Part, last: Part) -> Iterator[Part]:
    while (first := first.after) is not last:
        yield first


def _is_correction(first: Part, last: Part) -> bool:
    """As in "north, no wait, south" and "north. South, I mean"."""
    cues = [part for part in _between(first, last) if not part.after.is_unknown]
    is_closed = last.after.word in ("instead", "i mean", "i meant")
    return is_closed or any(part.has("instead", "no") for part in cues)


def _is_alternative(first: Part, last: Part, line: Line) -> bool:
    """Whether "or" joins two wishes, perhaps later on, as in "comedy, drama or horror"."""
    joints = list(_between(first, last))
    if not all(part.has("or", "comma", "any", "either") or part.is_unknown for part in joints):
        return False
    if any(part.word == "/" for part in joints) and first.wishes[0].slot != last.wishes[0].slot:
        return False
    if any(part.has("or") for part in joints):
        return not (joints[-1].has("comma") or joints[-1].is_unknown) or joints[-1].has("or")
    slot, part = first.wishes[0].slot, last
    while joints and [wish.slot for wish in part.wishes] == [slot]:
        joint = part.after.after if part.after.after.has("or") else part.after
        if joint.has("or") or not joint.has("comma"):
            return joint.has("or")
        part = joint.after
    return False


def _is_one_of(old: Wish, new: Wish, line: Line) -> bool:
    """A cell has one value, so "red and blue" wants either. A list can have both."""
    is_single = line.columns[new.slot].kind not in ("list", "text") and new.slot != NAME
    are_values = values_of(old) and values_of(new) and not (old.soft or new.soft)
    return bool(
        is_single and are_values and not (line.columns.rows(old) & line.columns.rows(new)).any()
    )
