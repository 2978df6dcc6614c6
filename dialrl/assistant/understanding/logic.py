""" "Not", "or" and corrections: which wishes they cover, and what is left of those."""

from collections.abc import Iterator

from dialrl.assistant.columns import Wish
from dialrl.assistant.reading import denied, either, values_of
from dialrl.assistant.understanding.parts import ENTITY, Line, Part
from dialrl.domains.domain import NAME


def negation_of(part: Part) -> Part | None:
    """The word that denies a part, if there is one."""
    before = part.before
    while before.has(
        "any", "either", "about", "also", "budget", "colon", "called", "show", "question"
    ) and not before.has("not"):
        before = before.before
    if before.has("not"):
        return before
    return (
        before
        if before.word == "no" and before is part.before and set(part.lead) <= {"a", ENTITY}
        else None
    )


def read_negations(line: Line, confirmed: Wish | None) -> None:
    """A negation covers the wish after it, and the rest of a list: "no peanuts, eggs or milk"."""
    for part in line:
        if not part.wishes:
            continue
        negations = list[Part]()
        while (negation := negation_of(part)) and not _corrects(negation, part, confirmed):
            negations.append(negation)
            part.absorb(negation)
        scope = [part, *(_scope(part, line) if negations else ())]
        after = part.after.after if part.after.has("colon") else part.after
        is_refused = after.has("not after") or (
            after.word == "no"
            and after.after.has("stop", "comma")
            and not after.lead
            and part.wishes[0].slot in line.columns.flags
        )
        if is_refused:
            part.absorb(after)
            earlier = part.before.before  # "peanut and egg free"
            if (
                part.before.has("and", "or")
                and earlier.wishes
                and not earlier.is_denied
                and earlier.wishes[0].slot == part.wishes[0].slot
            ):
                scope.append(earlier)
        if (len(negations) + is_refused) % 2:
            for each in scope:
                each.is_denied = not each.is_denied


def _corrects(negation: Part, part: Part, confirmed: Wish | None) -> bool:
    """After "You would like north?", "no south" is a correction. Elsewhere it refuses."""
    wish = part.wishes[0]
    is_other = confirmed and confirmed.slot == wish.slot and confirmed.condition != wish.condition
    return negation.word == "no" and bool(is_other) and negation.before.has("stop")


def _scope(first: Part, line: Line) -> Iterator[Part]:
    """The wishes that are listed after a denied one."""
    part, slots = first, {wish.slot for wish in first.wishes}
    while part.after.has("or", "and", "comma"):
        joint, other = part.after, part.after.after
        if joint.has("comma") and other.has("or", "and"):
            joint, other = other, other.after
        if other.has("any", "either"):
            other = other.after
        if other.is_unknown:  # the user is told of it, and the list goes on
            part = other
            continue
        if not other.wishes or {"with", "want", "in", "like", "has", "have"} & {*other.lead} - {
            *first.lead
        }:
            return
        is_bound = any(w.condition and (w.condition.low or w.condition.high) for w in other.wishes)
        is_same = not slots.isdisjoint(wish.slot for wish in other.wishes)
        is_list = line.columns[other.wishes[0].slot].kind in ("list", "text")
        is_without = (
            first.text.lower() != line.typed(first).lower()
            and "without" in line.typed(first).lower()
        )
        are_flags = is_without and {*slots, other.wishes[0].slot} <= line.columns.flags.keys()
        if joint.has("comma"):
            covers = (
                is_same and not is_bound and (goes_on(other, "after") or (is_list and is_without))
            )
        else:
            covers = joint.has("or") or (is_same and not is_bound) or are_flags
        if not covers:
            return
        yield (part := other)


def goes_on(part: Part, step: str) -> bool:
    """Whether a list that has reached this part by a comma ends with "and" or "or"."""
    if step == "before":
        return False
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
            is_bound = any(
                w.condition and (w.condition.low or w.condition.high) for w in part.wishes
            )
            opposites = [denied(wish, line.columns) for wish in part.wishes]
            if is_bound and len(opposites) > 1:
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
    return any(part.has("instead", "no") for part in (*_between(first, last), last.after))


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
