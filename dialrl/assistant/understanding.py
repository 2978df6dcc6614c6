"""From a typed phrase to an n-best list of user acts, by matching words. There is no parser."""

import math
import re
from collections import Counter
from collections.abc import Collection

from dialrl.acts import Act, Heard, Item
from dialrl.assistant import english
from dialrl.assistant.amounts import Scale, number_in
from dialrl.assistant.lexicon import RELATED, Lexicon, Match, tokens
from dialrl.domains.domain import DONTCARE, NAME, NOT_AVAILABLE, Domain

MOST_WORDS = 100
MOST_READINGS = 5
NEAR = 2  # the most words between a column's name and what is said of it

Options = dict[Item, float]  # the rival readings of one phrase, with the confidence in each


class Understanding:
    def __init__(self, domain: Domain) -> None:
        self.domain = domain
        self.lexicon = Lexicon(domain)
        self.scales = {s: scale for s in domain.search_slots if (scale := Scale.of(domain, s))}
        self.yes_no = {
            slot: pair
            for slot in domain.search_slots
            if (pair := english.yes_and_no(domain.informable[slot]))
        }
        self.rows_with = Counter[Item](
            (slot, cell.lower()) for slot in domain.search_slots for cell in domain.cells[slot]
        )

    def read(
        self, text: str, after: Act | None = None, held: Collection[Item] = ()
    ) -> tuple[Heard, ...]:
        """Best first, and empty if nothing was understood.

        `after` is the system's last act, and `held` is what it believes that the user wants.
        """
        return _Reading(self, text, after or Act("hello"), held).n_best()

    def topic(self, text: str, after: Act | None = None) -> str:
        """The search slot that a phrase was most likely about, if it was not understood."""
        reading = _Reading(self, text, after or Act("hello"), ())
        named = [meaning.slot for match in reading.matches for meaning in match.of("slot")]
        likely = (*named, reading.asked, *self.domain.search_slots)
        return next(slot for slot in likely if slot and slot in self.domain.search_slots)

    def shares(self, rivals: Options) -> Options:
        """The best reading's confidence, shared by their rows among the readings as good."""
        best = max(rivals.values())
        tied = Counter(
            {item: self.rows_with[item] or 1 for item, p in rivals.items() if math.isclose(p, best)}
        )
        return {item: best * rows / tied.total() for item, rows in tied.most_common(MOST_READINGS)}


class _Reading:
    """One sentence. Each step uses up the words that it explains."""

    def __init__(self, known: Understanding, text: str, after: Act, held: Collection[Item]) -> None:
        self.known, self.domain, self.after = known, known.domain, after
        self.words = tokens(text[: 20 * MOST_WORDS])[:MOST_WORDS]
        self.matches = known.lexicon.find(self.words)
        self.cues = {meaning.slot for match in self.matches for meaning in match.of("cue")}
        self.asked = after.slots[0][0] if after.kind in ("request", "confirm", "select") else None
        self.is_question = "?" in text or bool(self.cues & {"question", "check"})
        self.offered = after.kind in ("inform", "reqmore")
        self.no_stands_alone = bool(re.search(r"\bno\s*[,.!;]", text, re.IGNORECASE))
        self.used: set[int] = set()
        self.wanted: list[Options] = []
        self.refused: list[Options] = []
        self._read_values()
        self._read_numbers()
        self._read_bare_slots()
        self._read_short_answer()
        self._want_what_is_not_refused(held)
        self._keep_one_value_a_slot()
        asked_for = dict(self._requested(m) for m in self._free("slot") if not m.of("cue"))
        # "Martian food" and "which areas are there?" do not ask about the row on offer.
        is_about_a_row = (
            self.is_question or all(map(self._is_known, range(len(self.words))))
        ) and (self.offered or any(slot == NAME for options in self.wanted for slot, _ in options))
        self.requested: list[Options] = [
            {(slot, None): p}
            for slot, p in asked_for.items()
            if is_about_a_row or not self._is_searched(slot)
        ]
        self.is_lost = bool(asked_for) and not (self.requested or self.wanted or self.refused)

    def n_best(self) -> tuple[Heard, ...]:
        kind = self._kind()
        if kind is None:
            return ()
        options = [*self.wanted, *self.requested] if kind == "request" else self.wanted
        readings = [(Act(kind), 1.0)]
        for rivals in options:
            longer = [
                (Act(kind, (*act.slots, item)), p * share)
                for act, p in readings
                for item, share in self.known.shares(rivals).items()
            ]
            readings = sorted(longer, key=lambda reading: -reading[1])[:MOST_READINGS]
        return tuple(
            Heard(Act(kind, tuple(dict.fromkeys(act.slots))), math.floor(p * 1e4) / 1e4)
            for act, p in readings
        )

    def _kind(self) -> str | None:
        cues, confirming = self.cues, self.after.kind == "confirm"
        only_a_name = all(slot == NAME for options in self.wanted for slot, _ in options)
        for applies, kind in (
            ("bye" in cues and not self.wanted and not self.requested, "bye"),
            ("reqalts" in cues, "reqalts"),
            (self.requested and (self.is_question or only_a_name), "request"),
            (self.wanted and "check" in cues and self.offered, "confirm"),
            (self.wanted and "yes" in cues and confirming, "affirm"),
            (self.wanted and "no" in cues and confirming, "negate"),
            (self.wanted, "inform"),
            (any(slot == NAME for options in self.refused for slot, _ in options), "reqalts"),
            (self.refused, "ack"),
            (self.is_lost, None),
            ("no" in cues and self.after.kind == "reqmore", "bye"),
            (cues & {"no", "not"} and self.offered, "reqalts"),
            (cues & {"no", "not"}, "negate"),
            ("yes" in cues or ("ack" in cues and confirming), "affirm"),
            *((cue in cues, cue) for cue in ("thankyou", "repeat", "ack", "hello")),
            (cues & {"entity", "dontcare"}, "hello"),
        ):
            if applies:
                return kind
        return None

    def _read_values(self) -> None:
        for match in self._free("value"):
            phrase = self.words[match.start : match.stop]
            options: Options = {(m.slot, m.value): p for m, p in match.of("value").items()}
            left = set(self.known.yes_no)  # to the later steps
            if len(phrase) == 1 and number_in(phrase[0]) is not None:
                left |= self.known.scales.keys()
            options = {item: p for item, p in options.items() if item[0] not in left}
            rivals = [p for meaning, p in match.meanings.items() if meaning.kind != "value"]
            in_own_right = rivals and max(rivals) >= max(options.values(), default=0)
            vague = english.COMMON.issuperset(phrase) or len("".join(phrase).encode()) < 2
            if self.cues == {"entity"} and english.COMMON.issuperset(set(self.words) - {*phrase}):
                in_own_right = False  # said alone, "a hotel" is one kind among the hotels
            self._take(options, match.start, match.stop, needs_context=bool(vague or in_own_right))

    def _read_numbers(self) -> None:
        for at, word in enumerate(self.words):
            number = number_in(word)
            if at in self.used or number is None or self._within_longer_match(at):
                continue
            stop = at + 1
            if self.words[stop : stop + 1] in (["to"], ["and"]) and stop + 1 < len(self.words):
                upper = number_in(self.words[stop + 1])
                if upper is not None and (self.words[stop] == "to" or "between" in self.words):
                    number, stop = (number + upper) / 2, stop + 2
            bounds = self._near("cue", at, stop, gap=1)
            bound = next((cue for cue in bounds if cue in ("below", "above")), None)
            beside = {*self.words[max(at - 1, 0) : at], *self.words[stop : stop + 1]}
            options, plausible, by_unit = Options(), Options(), Options()
            for slot, scale in self.known.scales.items():
                if slot not in self.known.yes_no and (value := scale.pick(number, bound)):
                    options[slot, value] = 1.0
                    if scale.unit in beside or (english.is_price(slot) and beside & _MONEY):
                        by_unit[slot, value] = 1.0
                    elif scale.is_near(number) and self._is_bare_number(at, stop):
                        plausible[slot, value] = RELATED if english.is_price(slot) else RELATED**2
            if not self._take(by_unit or options, at, stop, needs_context=not by_unit):
                self._take(plausible, at, stop, needs_context=False)

    def _read_bare_slots(self) -> None:
        """Such as "any area" and "without parking"."""
        for match in self._free("slot"):
            searched = {m.slot: p for m, p in match.of("slot").items() if self._is_searched(m.slot)}
            cues = self._near("cue", match.start, match.stop, gap=NEAR)
            before = self._near("cue", match.start, match.start, gap=1, only_before=True)
            # In "with parking, any price", the word belongs to the column that follows it.
            later_slots = {m.start for m in self._free("slot") if m.start > match.start}
            relaxes = "dontcare" in cues and cues["dontcare"].stop not in later_slots
            if searched and relaxes and "check" not in self.cues:
                options: Options = {(slot, DONTCARE): p for slot, p in searched.items()}
            elif "check" in self.cues or "question" in before:
                continue
            else:
                denied = "not" in before or ("no" in before and not self.no_stands_alone)
                denied |= self.words[match.stop :] == ["no"]
                options = {
                    (slot, self.known.yes_no[slot][denied]): p
                    for slot, p in searched.items()
                    if slot in self.known.yes_no
                }
                if self.is_question and len(self.words) == match.stop - match.start:
                    continue
            if options:
                self.wanted.append(options)
                self.used.update(range(match.start, match.stop))

    def _read_short_answer(self) -> None:
        """Such as "yes", "either" and "the second one", which lean on the system's question."""
        answered = any(slot == self.asked for options in self.wanted for slot, _ in options)
        if self.asked and not answered:
            relaxed = any(value == DONTCARE for options in self.wanted for _, value in options)
            pair = self.known.yes_no.get(self.asked) if self.after.kind != "confirm" else None
            is_short = not (self.wanted and len(self.words) > 3) or "but" in self.words
            if self.after.kind == "select" and self.cues & {"first", "second"}:
                self.wanted.append({self.after.slots[-("second" in self.cues)]: 1.0})
            elif "dontcare" in self.cues and is_short and not (relaxed or self.refused):
                self.wanted.append({(self.asked, DONTCARE): 1.0})
            elif pair and self.cues & {"yes", "no"} and not self.wanted:
                self.wanted.append({(self.asked, pair["no" in self.cues]): 1.0})

    def _want_what_is_not_refused(self, held: Collection[Item]) -> None:
        """The tracker ignores a denial, so "not north" is heard as the commonest other areas."""
        refused = {item: p for options in self.refused for item, p in options.items()}
        if self.after.kind == "confirm" and self.cues & {"no", "not"}:
            refused.setdefault(self.after.slots[0], 1.0)
        settled = {slot for options in self.wanted for slot, _ in options}
        settled |= {item[0] for item in held if item not in refused and item[1] != DONTCARE}
        for (slot, _), confidence in refused.items():
            others = [
                item
                for item, _ in self.known.rows_with.most_common()
                if item[0] == slot and item not in refused and item[1] != NOT_AVAILABLE
            ]
            if others and slot not in settled:
                self.wanted.append(dict.fromkeys(others[:MOST_READINGS], confidence))
                settled.add(slot)

    def _keep_one_value_a_slot(self) -> None:
        """In "north or south" they are rivals. In "north, I mean south" the last one stands."""
        by_slots: dict[frozenset[str | None], Options] = {}
        for options in self.wanted:
            slots = frozenset(slot for slot, _ in options)
            if slots in by_slots and "or" in self.words:
                confidence = min(max(options.values()), *by_slots[slots].values())
                options = dict.fromkeys([*by_slots[slots], *self.known.shares(options)], confidence)
            by_slots[slots] = options
        self.wanted = list(by_slots.values())

    def _take(self, options: Options, start: int, stop: int, needs_context: bool) -> bool:
        """A column named nearby settles whose value it is, and so does the system's question."""
        named = self._near(
            "slot", start, stop, gap=0 if needs_context and _is_word(self.words[start]) else NEAR
        )
        meant = next((slot for slot in named if any(slot == s for s, _ in options)), None)
        alone = len(self.words) <= stop - start + 3 and not self.wanted
        if meant:
            self.used.update(range(named[meant].start, named[meant].stop))
        elif any(slot == self.asked for slot, _ in options) and (alone or not needs_context):
            meant = self.asked
        elif needs_context or not options:
            return False
        options = {item: p for item, p in options.items() if meant in (None, item[0])}
        (self.refused if self._is_refused(options, start) else self.wanted).append(options)
        self.used.update(range(start, stop))
        return True

    def _is_refused(self, options: Options, start: int) -> bool:
        """After "You would like north?", "no south" is a correction. Elsewhere it refuses."""
        before = self._near("cue", start, start, gap=2, only_before=True)
        corrects = self.after.kind == "confirm" and self.after.slots[0] not in options
        said_no = "no" in before and before["no"].stop == start and not self.no_stands_alone
        return "not" in before or (said_no and not corrects)

    def _is_bare_number(self, start: int, stop: int) -> bool:
        """Unlike those in "for 2 people", "an i7" and "that one"."""
        after_a_letter = start and re.fullmatch("[b-z]", self.words[start - 1])
        counts_something = stop < len(self.words) and not self._is_known(stop)
        return not (after_a_letter or counts_something or self.words[start] == "one")

    def _is_known(self, at: int) -> bool:
        return self.words[at] in english.COMMON or any(m.start <= at < m.stop for m in self.matches)

    def _near(
        self, kind: str, start: int, stop: int, gap: int, only_before: bool = False
    ) -> dict[str, Match]:
        """The slots or cues said around some words, nearest first, with no value in between."""
        found: list[tuple[float, str, Match]] = []
        for match in self._free(kind):
            before = match.stop <= start
            between = range(match.stop, start) if before else range(stop, match.start)
            beside = before or (match.start >= stop and not only_before)
            parted = any(at in self.used or self.words[at] in _JOINTS for at in between)
            if beside and len(between) <= gap and not parted:
                for meaning, confidence in match.of(kind).items():
                    found.append((len(between) + before / 2 - confidence / 4, meaning.slot, match))
        nearest: dict[str, Match] = {}
        for _, name, match in sorted(found, key=lambda each: each[0]):
            nearest.setdefault(name, match)
        return nearest

    def _free(self, kind: str) -> list[Match]:
        return [m for m in self.matches if m.of(kind) and m.start not in self.used]

    def _within_longer_match(self, at: int) -> bool:
        return any(m.start <= at < m.stop and m.stop - m.start > 1 for m in self.matches)

    def _is_searched(self, slot: str) -> bool:
        return slot in self.domain.search_slots

    def _requested(self, match: Match) -> tuple[str, float]:
        """A question about a price wants the number rather than its range."""
        slots = match.of("slot")
        best = max(slots, key=lambda m: (slots[m], m.slot not in self.domain.ranges, -len(m.slot)))
        return best.slot, slots[best]


_MONEY = {"$", "£", "€", "¥", "₹", "dollars", "pounds", "euros", "usd", "eur", "gbp"}
_JOINTS = {"and", "but", "with"}


def _is_word(token: str) -> bool:
    return not token[-1].isdigit()
