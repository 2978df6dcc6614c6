"""From a typed phrase to an n-best list of user acts, by matching words. There is no parser."""

import itertools
import math
import re

from dialrl.chat import english
from dialrl.chat.amounts import Scale, number_in
from dialrl.chat.lexicon import RELATED, Lexicon, Match, tokens
from dialrl.demos.records import Act, Heard, Item
from dialrl.domains.domain import DONTCARE, NAME, Domain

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

    def read(self, text: str, after: Act | None = None) -> tuple[Heard, ...]:
        """Best first, and empty if nothing was understood. `after` is the system's last act."""
        return _Reading(self, text, after or Act("hello")).n_best()


class _Reading:
    """One sentence. Each step uses up the words that it explains."""

    def __init__(self, known: Understanding, text: str, after: Act) -> None:
        self.known, self.domain, self.after = known, known.domain, after
        self.words = tokens(text[: 20 * MOST_WORDS])[:MOST_WORDS]
        self.matches = known.lexicon.find(self.words)
        self.cues = {meaning.slot for match in self.matches for meaning in match.of("cue")}
        self.asked = after.slots[0][0] if after.kind in ("request", "confirm", "select") else None
        self.is_question = "?" in text or bool(self.cues & {"question", "check"})
        self.opens_with_no = bool(re.match(r"\W*no\s*[,.!;]", text, re.IGNORECASE))
        self.used: set[int] = set()
        self.wanted: list[Options] = []
        self.refused: list[Options] = []
        self._read_values()
        self._read_numbers()
        self._read_bare_slots()
        asked_for = dict(self._requested(m) for m in self._free("slot") if not m.of("cue"))
        self.requested: list[Options] = [{(slot, None): p} for slot, p in asked_for.items()]

    def n_best(self) -> tuple[Heard, ...]:
        kind = self._kind()
        if kind is None:
            return ()
        options = self.refused if kind == "deny" else self.wanted
        if kind == "request":
            options = [*options, *self.requested]
        readings = [(Act(kind), 1.0)]
        for rivals in options:
            longer = [
                (Act(kind, (*act.slots, item)), p * share)
                for act, p in readings
                for item, share in _shares(rivals).items()
            ]
            readings = sorted(longer, key=lambda reading: -reading[1])[:MOST_READINGS]
        return tuple(
            Heard(Act(kind, tuple(dict.fromkeys(act.slots))), math.floor(p * 1e4) / 1e4)
            for act, p in readings
        )

    def _kind(self) -> str | None:
        cues, confirming = self.cues, self.after.kind == "confirm"
        only_a_name = all(slot == NAME for options in self.wanted for slot, _ in options)
        offered = self.after.kind in ("inform", "reqmore")
        for applies, kind in (
            ("bye" in cues and not self.wanted and not self.requested, "bye"),
            ("reqalts" in cues, "reqalts"),
            (self.requested and (self.is_question or only_a_name), "request"),
            (self.wanted and "check" in cues and offered, "confirm"),
            (self.wanted and "yes" in cues and confirming, "affirm"),
            (self.wanted and "no" in cues and confirming, "negate"),
            (self.wanted, "inform"),
            (self.refused, "deny"),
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
            options = {(m.slot, m.value): p for m, p in match.of("value").items()}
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
            options, plausible, by_unit = {}, {}, {}
            for slot, scale in self.known.scales.items():
                if slot not in self.known.yes_no and (value := scale.pick(number, bound)):
                    options[slot, value] = 1.0
                    if scale.unit in beside or (english.is_price(slot) and beside & _MONEY):
                        by_unit[slot, value] = 1.0
                    elif scale.is_near(number) and word != "one":
                        plausible[slot, value] = RELATED if english.is_price(slot) else RELATED**2
            if not self._take(by_unit or options, at, stop, needs_context=not by_unit):
                self._take(plausible, at, stop, needs_context=False)

    def _read_bare_slots(self) -> None:
        """Such as "any area" and "without parking", and such answers as "yes" and "either"."""
        for match in self._free("slot"):
            searched = {m.slot: p for m, p in match.of("slot").items() if self._is_searched(m.slot)}
            cues = self._near("cue", match.start, match.stop, gap=NEAR)
            before = self._near("cue", match.start, match.start, gap=1, only_before=True)
            if searched and "dontcare" in cues and "check" not in self.cues:
                options: Options = {(slot, DONTCARE): p for slot, p in searched.items()}
            elif "check" in self.cues or "question" in before:
                continue
            else:
                denied = "not" in before or ("no" in before and not self.opens_with_no)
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

        answered = any(slot == self.asked for options in self.wanted for slot, _ in options)
        if self.asked and not answered:
            relaxed = any(value == DONTCARE for options in self.wanted for _, value in options)
            pair = self.known.yes_no.get(self.asked) if self.after.kind != "confirm" else None
            short_any = "dontcare" in self.cues and not (self.wanted and len(self.words) > 3)
            if short_any and not relaxed:
                self.wanted.append({(self.asked, DONTCARE): 1.0})
            elif pair and self.cues & {"yes", "no"} and not self.wanted:
                self.wanted.append({(self.asked, pair["no" in self.cues]): 1.0})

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
        negated = "not" in self._near("cue", start, start, gap=2, only_before=True)
        (self.refused if negated else self.wanted).append(options)
        self.used.update(range(start, stop))
        return True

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


def _shares(rivals: Options) -> Options:
    """The best reading's confidence, shared among the readings that are as good."""
    best = max(rivals.values())
    tied = [item for item, confidence in rivals.items() if math.isclose(confidence, best)]
    return dict.fromkeys(itertools.islice(tied, MOST_READINGS), best / len(tied))
