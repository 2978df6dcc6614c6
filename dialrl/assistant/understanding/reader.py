"""From a typed line to a `Reading`. Each step takes the parts that it explains out of the line."""

import re
from datetime import date

import numpy as np

from dialrl.acts import Condition
from dialrl.assistant import english
from dialrl.assistant.columns import AMONG_WORDS, Columns, Wish
from dialrl.assistant.reading import Context, Doubt, Note, Reading, denied, either
from dialrl.assistant.understanding.adjectives import read_degrees
from dialrl.assistant.understanding.cutting import Cutter
from dialrl.assistant.understanding.lexicon import Lexicon
from dialrl.assistant.understanding.logic import joined, negation_of, read_negations
from dialrl.assistant.understanding.measures import Measures
from dialrl.assistant.understanding.parts import ENTITY, Line, Part
from dialrl.assistant.understanding.values import read_bare_columns, read_values
from dialrl.domains.domain import NAME
from dialrl.errors import UserError
from dialrl.text import tidy

LONGEST_LINE = 5_000  # characters

_ABOUT_CHOICES = {"there", "you", "available", "offer", "choose", "options", "exist"}
_BEFORE_A_CHECK = {"is", "does", "was", "did", "has", "are", "do"}


class Understanding:
    """It holds nothing of any dialogue, so dialogues and threads share it."""

    def __init__(self, columns: Columns) -> None:
        self.columns, self.lexicon = columns, Lexicon(columns)

    def read(self, text: str, context: Context, today: date) -> Reading:
        if len(text) > LONGEST_LINE:
            raise UserError(
                f"That line has more than {LONGEST_LINE:,} characters. Say less at a time."
            )
        text = tidy(text)
        parts = Cutter(text, self.lexicon, context.asked).parts(today)
        return _Reader(Line(text, parts, self.lexicon, context.asked), context, today).reading


class _Reader:
    """Reads one line. The constructor lists the steps."""

    def __init__(self, line: Line, context: Context, today: date) -> None:
        self.line, self.context, self.columns = line, context, line.columns
        self.reading = reading = Reading()
        self.is_question = "?" in line.text or bool(line.cues & {"question", "check", "count"})
        for part in line.typos:
            meant = self.columns.domain.cells[NAME][part.named[0]] if part.named else part.meant
            reading.notes.append(Note("misspelt", {"typed": part.text, "value": meant}))
        self._settle_doubt()
        Measures(line, reading, today, context.bound).read()
        self._read_names()
        read_values(line, reading)
        read_degrees(line, reading, context.has_offer)
        read_bare_columns(line, reading, self.is_question)
        read_negations(
            line, context.options[0] if context.kind == "confirm" and context.options else None
        )
        self._read_wishes()
        self._read_requests()
        reading.cues = frozenset().union(*(part.cues for part in line))
        reading.cues |= {"widens"} if line.first.after.has("or") else set()
        reading.place = reading.place or (-1 if reading.has("last") else None)
        self._read_short_answer()
        self._read_leftovers()
        reading.kind = self._kind()

    def _settle_doubt(self) -> None:
        """The answer to "Which column do you mean?"."""
        if not (doubt := self.context.doubt):
            return
        for part in self.line:
            place = int(part.number.value) if part.number and part.number.is_ordinal else 0
            named = {
                wish: part.columns[wish.slot] for wish in doubt.wishes if wish.slot in part.columns
            }
            if part.word == "both":
                chosen = doubt.wishes
            elif part.has("any", "either", "relax", "show") and not part.after.columns:
                chosen = [
                    either(doubt.wishes),
                    *(wish._replace(soft=True) for wish in doubt.wishes),
                ]
            elif named and not (
                part.before.has("any", "relax", "not")
                or part.after.has("<", ">", "<=", ">=")
                or part.after.number
            ):
                chosen = [max(named, key=named.__getitem__)]
            else:
                chosen = doubt.wishes[place - 1 : place] if place else []
            if chosen:
                self.reading.wishes += chosen
                return part.remove()

    def _read_names(self) -> None:
        """A name is what the line asks about, or else one wish among the others."""
        line, column = self.line, self.columns[NAME]
        has_wishes = any(part.wishes or part.values or part.degree for part in line)
        for part in line:
            before = part.before
            is_owner = before.columns and {"of", *_BEFORE_A_CHECK} & {*part.lead}
            is_subject: object = before.has("details") or (self.is_question and is_owner)
            if part.is_keyword and is_subject and NAME in dict(part.values.keys()):
                part.named = tuple(np.flatnonzero(column.rows_with(part.text)).tolist())
                part.values = {}
            if not part.named or before.has("than"):
                continue
            is_subject = is_subject or is_owner or _BEFORE_A_CHECK & {*part.lead[:1]}
            is_subject = is_subject or part.after.columns or self.reading.named
            is_one = len(part.named) == 1 or self.is_question
            is_compared = any(each.named for each in line if each is not part) and self.is_question
            if part.lead[-1:] == ("like",) and {ENTITY, "something", "one"} & {*part.lead}:
                part.start -= len("like ") * line.text[: part.start].endswith("like ")
            elif not negation_of(part) and (
                is_subject or is_compared or (is_one and not has_wishes)
            ):
                self.reading.named += part.named
                part.named, part.cues = (), frozenset({"check"})
            else:
                words = part.text.lower() + AMONG_WORDS
                names = tuple(column.typed[row].lower() for row in part.named)
                is_spelt = column.rows_with(words)[list(part.named)].all()
                is_exact = not is_spelt or (len(names) == 1 and part.text[0].isupper())
                part.become([Wish(NAME, Condition(any_of=names if is_exact else (words,)))])

    def _read_wishes(self) -> None:
        reading, checked = self.reading, set[Part]()
        is_check = False
        for part in self.line:
            is_about_a_row = self.context.has_offer or bool(reading.named)
            opens = part.has("check") or (reading.place and _BEFORE_A_CHECK & {*part.lead[:1]})
            is_check = bool(
                (is_check or (opens and is_about_a_row)) and not part.has("stop", "instead", "show")
            )
            checked |= {part} if is_check else set()
        for part, wishes in joined(self.line):
            if len(part.wishes) > 1 and part in checked:
                reading.requested += [wish.slot for wish in wishes]
            elif len(part.wishes) > 1 and not self._are_alike(wishes):
                reading.doubts.append(Doubt(self.line.typed(part), wishes))
            elif part in checked:
                reading.checks += [wish for wish in wishes if not wish.soft]
            else:
                reading.wishes += wishes
        is_sorted = any(order.firm for order in reading.orders)
        if reading.named or (checked and not is_sorted):  # "is it cheap?", "is A or B cheaper?"
            graded = reading.graded
            reading.requested += graded
            reading.wishes = [wish for wish in reading.wishes if wish.slot not in graded]
            reading.orders, reading.steps = [], []

    def _are_alike(self, rivals: list[Wish]) -> bool:
        """Whether rival readings leave nearly the same rows, so that all can be kept."""
        shared = self.columns.rows_of_all(rivals).sum()
        return bool(shared > 0.9 * self.columns.rows(either(rivals)).sum())

    def _read_requests(self) -> None:
        """A column that is left over is asked about, unless the line has a wish on it."""
        reading = self.reading
        spoken = {*reading.graded, *(wish.slot for wish in reading.checks)}
        spoken |= {option.slot for wish in reading.wishes for option in wish.options}
        spoken |= {wish.slot for doubt in reading.doubts for wish in doubt.wishes}
        has_row = self.context.has_offer or reading.named or reading.place or reading.searches
        for part in [part for part in self.line if part.columns and not part.wishes]:
            is_exact = {slot: self.columns[slot].kind == "number" for slot in part.columns}
            slot = max(part.columns, key=lambda slot: (part.columns[slot], is_exact[slot]))
            is_asked = self.is_question or {"the", "its"} & {*part.lead} or not reading.searches
            is_of_offer = self.is_question and self.context.has_offer and "the" in part.lead[-1:]
            if (part.before.is_unknown or part.after.is_unknown) and not is_of_offer:
                reading.topic = slot  # "martian food"
            elif spoken & part.columns.keys() or self._is_idle(part):
                reading.requested += [slot] * part.before.has("question")
            elif self._wants_choices(part) or (not has_row and slot in self.columns.asked_as):
                reading.topic = slot
            elif not is_asked:
                continue
            elif not (part.has("question") and any(e.columns for e in self.line if e is not part)):
                reading.requested.append(slot)
            if part.before.has("count") and not reading.topic:  # "how many bedrooms?"
                part.before.cues = frozenset({"question"})
            part.columns, part.cues = {}, frozenset({"subject"})
        reading.requested = list(dict.fromkeys(reading.requested))

    def _is_idle(self, part: Part) -> bool:
        """Whether a column's name only leans on a wish, as in "a 4K display"."""
        reading, before, after = self.reading, part.before, part.after
        says_more = reading.searches or reading.requested or reading.named
        is_common = part.has("chatter", "entity", "called", "question", "budget") and says_more
        if is_common and not before.has("question", "count"):
            return True
        leads = after.wishes and not after.lead and "with" not in part.lead and not self.is_question
        return bool(leads or (before.wishes and not part.lead))

    def _wants_choices(self, part: Part) -> bool:
        """Whether a question is for a column's values, as "which colours do you have?" is."""
        rest = {*part.after.lead, *part.after.word.split()}
        is_open = not rest.isdisjoint(_ABOUT_CHOICES) or part.before.has("show", "all", "reqalts")
        is_of_a_row = self.reading.named or ("the" in part.lead[-1:] and part.text[-1] != "s")
        return is_open and not is_of_a_row

    def _read_short_answer(self) -> None:
        """Such as "yes", "either" and "the second one", which lean on the system's question."""
        reading, (kind, asked, options, *_) = self.reading, self.context
        answered = (*reading.graded, *(wish.slot for wish in (*reading.wishes, *reading.withdrawn)))
        if not asked or asked in answered:
            return
        flag = self.columns.flags.get(asked) if kind != "confirm" else None
        says_no = any(part.has("no") and not part.after.is_unknown for part in self.line)
        says_all = reading.has("all") and not (reading.has("show") or reading.wishes)
        if kind == "select" and reading.place and reading.place <= len(options):
            reading.wishes.append(options[max(reading.place - 1, -1)]._replace(p=1.0))
            reading.place = None
        elif says_all or any(map(self._is_indifferent, self.line)):
            reading.wishes.append(Wish(asked, None))
            reading.cues -= {"all"}
        elif flag and (says_no or reading.has("yes")):
            reading.wishes.append(Wish(asked, Condition(any_of=(flag[says_no],))))
        elif kind == "confirm" and options and reading.has("no", "not"):
            reading.wishes += denied(options[0], self.columns)
        elif kind == "request" and not reading.searches and (says_no or self.line.text == "none"):
            reading.wishes.append(Wish(asked, None))

    def _is_indifferent(self, part: Part) -> bool:
        """Unlike the "any" of "any red bike"."""
        stands_alone = (
            part.after.has("but", "comma", "stop", "and") and ENTITY not in part.after.lead
        )
        is_any = part.has("any", "either") and (stands_alone or not self.reading.wishes)
        return is_any or part.has("relax")

    def _read_leftovers(self) -> None:
        """Whatever has not been explained is kept as it was typed, so that the user can be told."""
        reading, run = self.reading, list[Part]()
        for part in (*self.line, self.line.last):
            is_lost = self._is_lost(part)
            if run and not (is_lost and set(part.lead) <= {"of", "the", "a", "to"}):
                phrase = self.line.text[run[0].start : run[-1].stop]
                (reading.asides if _is_aside(run, phrase) else reading.unknown).append(phrase)
                run = []
            run += [part] * is_lost
        if any(part.word == "more" for part in self.line):
            reading.cues |= {"reqalts"}

    def _is_lost(self, part: Part) -> bool:
        after = part.after
        if part.has("not"):  # alone, it refuses the offer
            says_more = self.reading.searches or self.reading.checks
            is_alone = after.has("stop", "comma", "but") or self.context.kind == "confirm"
            return after.is_unknown or bool(after.columns or (says_more and not is_alone))
        if part.cues & english.BINDING:
            return not (part.has("than") and after.has("stop"))
        is_graded = part.degree and part.word != "more"
        return part.is_unknown or bool(part.columns or part.named or is_graded)

    def _kind(self) -> str | None:
        reading, context = self.reading, self.context
        is_confirming, has = context.kind == "confirm", reading.has
        is_lost = bool(reading.unknown or reading.topic) and not has("yes", "ack", "thankyou")
        is_empty = not reading.unknown and any(
            ENTITY in part.lead for part in (*self.line, self.line.last)
        )
        for applies, kind in (
            (has("restart") and not reading.searches, "restart"),
            (has("bye") and not reading.searches and not reading.requested, "bye"),
            (reading.checks, "confirm"),
            (has("reqalts") and not reading.requested and not reading.topic, "reqalts"),
            (reading.requested and (self.is_question or not reading.searches), "request"),
            (reading.searches and is_confirming and has("yes"), "affirm"),
            (reading.searches and is_confirming and has("no", "not"), "negate"),
            (reading.searches or reading.named, "inform"),
            (is_lost, None),
            (
                reading.place or reading.count or has("back", "show", "all", "count", "details"),
                "inform",
            ),
            (has("no") and context.kind == "reqmore", "bye"),
            (has("no", "not") and context.kind == "inform" and context.has_offer, "reqalts"),
            (has("no", "not"), "negate"),
            (has("yes") or (has("ack") and is_confirming), "affirm"),
            *((has(cue), cue) for cue in ("thankyou", "repeat", "ack", "hello")),
            (has("any", "either", "relax", "help") or is_empty, "hello"),
        ):
            if applies:
                return kind
        return None


def _is_aside(run: list[Part], phrase: str) -> bool:
    """Whether an offer can do without it: "for my daughter", or the mauve of "teal or mauve"."""
    first, last = run[0], run[-1]
    is_purpose = {"my", "our", "for"} & {*first.lead[-2:]} and re.fullmatch(
        r"(\d+ )?[a-z' ]+", phrase
    )
    joints = (first.before, first.before.before), (last.after, last.after.after)
    is_choice = any(
        joint.has("or") and other.wishes and not other.is_denied for joint, other in joints
    )
    return first.is_unknown and bool(is_purpose or is_choice)
