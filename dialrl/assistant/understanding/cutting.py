"""Cutting a line into its parts: the longest known phrases first, then keywords, then typos."""

import re
from collections.abc import Iterator
from datetime import date

import numpy as np

from dialrl.assistant import english
from dialrl.assistant.amounts import numbers_in
from dialrl.assistant.understanding.lexicon import (
    PART,
    Lexicon,
    Values,
    key_of,
    known_english,
    spaced,
)
from dialrl.assistant.understanding.parts import Part
from dialrl.domains.domain import NAME

_LONGEST_PHRASE = 24  # tokens
_LONGEST_ENGLISH = 5
_WIDE = "\u3040-\u30ff\u3400-\u9fff\u0e00-\u0e7f"  # scripts that put no spaces between words
_LETTERS = rf"(?:[^\W\d_{_WIDE}]|[\u0300-\u036f\u0900-\u0dff])+"
_TOKEN = re.compile(
    rf"\d+(?:[.,]\d+)*|{_LETTERS}(?:['\u2019]{_LETTERS})*|[<>!]=|(?<!\w)-|-(?![^\W\d])|[^\s_'\"-]"
)
_QUOTED = re.compile(r"""(?<!\w)["'\u201c\u2018]([^"\u201c\u201d]{1,200}?)["'\u201d\u2019](?!\w)""")
_ARTICLES = {"a", "an", "some", "any", "with", "without", "no"}
_PERIODS = {"night", "day", "week", "month", "year"}  # as in "500 a month"
_PRONOUNS = {"someone", "somebody", "anyone", "something", "anything", "somewhere", "one", "those"}
_PREPOSITIONS = {"with", "for", "in", "by", "from"}
_AROUND_A_TYPO = ((-1, 1), (0, 2), (-1, 0), (0, 1), (0, 0))  # runs of parts, the longest first
_BEFORE_A_NAME = {"of", "is", "does", "was", "did", "than", "about", "for", "has"}


class Cutter:
    """Cuts one line. `asked` is the column of the open question."""

    def __init__(self, text: str, lexicon: Lexicon, asked: str | None) -> None:
        self.text, self.lexicon, self.columns, self.asked = text, lexicon, lexicon.columns, asked
        self._tokens = [found.span() for found in _TOKEN.finditer(text)]
        self._quoted = {found.span(1) for found in _QUOTED.finditer(text)}

    def parts(self, today: date) -> list[Part]:
        text, phrases = self.text, list(self._phrases())
        numbers = [Part(text[n.start : n.stop], *n[:2], number=n) for n in numbers_in(text, today)]
        numbers += filter(None, map(_without_unit, numbers[:]))
        parts = self._covered([*numbers, *(part for part in phrases if not part.named)])
        names = [part for part in phrases if part.named and self._is_name(part, parts)]
        parts = self._covered(parts, first=names) if names else parts
        self._read_titles(parts)
        parts = self._with_typos(self._with_keywords(parts))
        padded = [Part.stop_at(0), *parts, Part.stop_at(len(text))]
        for before, part, after in zip(padded, parts, padded[2:], strict=False):
            is_noun = before.has("entity") or before.values or before.word in _PRONOUNS
            if is_noun and part.word in ("who", "which", "where"):  # "someone who survived"
                part.cues, part.columns = frozenset({"function"}), {}
            if part.values and not self._may_be_value(before, part, after, len(parts)):
                part.values = {}
        return parts

    def _phrases(self) -> Iterator[Part]:
        """Every run of tokens that is known."""
        lexicon, (cues, degrees) = self.lexicon, known_english()
        texts = [self.text[start:stop] for start, stop in self._tokens]
        keys, words = list(map(key_of, texts)), list(map(spaced, texts))
        for first, (start, _) in enumerate(self._tokens):
            key, commas = "", False
            for last in range(first, min(first + _LONGEST_PHRASE, len(keys))):
                key, commas = key + keys[last], commas or texts[last] in ",;"
                word = " ".join(words[first : last + 1]) if last < first + _LONGEST_ENGLISH else ""
                stop = self._tokens[last][1]
                part = Part("", start, stop, cues.get(word, frozenset()), degree=degrees.get(word))
                part.text = self.text[start:stop]
                if keys[first] and (keys[last] or texts[last] in ")!"):
                    self._look_up(part, key, last - first + 1, commas)
                    if rows := lexicon.names.get(key) or lexicon.names.get(
                        _unowned(part.text, key)
                    ):
                        yield Part(part.text, start, stop, named=tuple(rows))
                is_idle = last > first and part.cues == {"function"} and keys[last] not in _PERIODS
                titles = lexicon.titles.get(keys[last], {}) if is_idle else {}
                if not part.is_unknown and 1.0 not in titles.values():  # "a lot" may be a column
                    yield part

    def _look_up(self, part: Part, key: str, tokens: int, commas: bool) -> None:
        lexicon, cues = self.lexicon, known_english().cues
        titles, values = lexicon.titles.get(key, {}), lexicon.values.get(key, {})
        if key in lexicon.entities and not commas:
            part.cues |= {"entity"}
        if tokens <= 4 and not (titles and values) and part.cues <= {"entity", "chatter"}:
            other_titles, other_values = lexicon.inflected(key, english.PLURALS)
            titles = titles or ({} if values or part.cues else other_titles)
            values = values or ({} if titles or part.degree else other_values)
        if not (titles or values):
            return
        # "To go" is not Togo, and "red, dragon" is not Red Dragon.
        words = spaced(part.text).split()
        if commas or (len(words) > 1 and (words[0] in cues or words[-1] in cues)):
            values = {
                (slot, value): p
                for (slot, value), p in values.items()
                if ("," in value if commas else " " in spaced(value) or key_of(value) != key)
            }
        exact = {item: p for item, p in values.items() if item[1] == part.text.lower()}
        values = {
            item: p for item, p in values.items() if item[0] not in dict(exact.keys())
        } | exact
        part.values = values
        part.columns = {} if commas or "function" in part.cues else dict(titles)

    def _covered(self, candidates: list[Part], first: list[Part] | None = None) -> list[Part]:
        """Parts that cover the line and do not overlap. The longest win, after those in `first`."""
        taken, kept = np.zeros(len(self.text) + 1, bool), dict[tuple[int, int], Part]()
        bounded = {part.stop + 1 for part in candidates if part.has("<", "<=", ">", ">=", "than")}
        for part in sorted(first or (), key=lambda part: part.start - part.stop) + sorted(
            candidates, key=lambda part: (part.start - part.stop, not part.number)
        ):
            same = kept.get((part.start, part.stop))
            if same and same.number:  # "2 hours" may be a value too, and "one" may say nothing
                same.cues, same.values, same.columns = part.cues, part.values, part.columns
            elif part.values and part.start in bounded and part.text[0].isdigit():
                continue  # in "at least 256GB SSD", the number is a bound and not the value's
            elif not taken[part.start : part.stop].any():
                taken[part.start : part.stop], kept[part.start, part.stop] = True, part
        unknown: list[Part] = []
        for start, stop in self._tokens:
            if not taken[start:stop].any() and key_of(self.text[start:stop]):
                if unknown and unknown[-1].stop == start:  # `i7` is one word
                    start = unknown.pop().start
                unknown.append(Part(self.text[start:stop], start, stop))
        return self._with_codes(sorted([*kept.values(), *unknown], key=lambda part: part.start))

    def _with_codes(self, parts: list[Part]) -> list[Part]:
        """Letters and digits that touch, as in `i7`, are one word if either is unknown."""
        joined: list[Part] = []
        for part in parts:
            last = joined[-1] if joined else None
            touches = last and last.stop == part.start and self.text[last.stop - 1 : part.start + 1]
            if last and touches and touches.isalnum() and re.search(r"\d", touches):
                letters = part if touches[0].isdigit() else last
                is_code = (last.is_unknown or part.is_unknown) and not letters.columns
                if is_code or (letters is part and len(part.text) == 1):
                    joined[-1] = Part(self.text[last.start : part.stop], last.start, part.stop)
                    continue
            joined.append(part)
        return joined

    def _is_name(self, name: Part, parts: list[Part]) -> bool:
        """Among thousands of titles, nearly any phrase is one. So a name needs some sign of it."""
        inside = [part for part in parts if part.start < name.stop and name.start < part.stop]
        earlier = [part for part in parts if part.stop <= name.start][-1:]
        later = [part for part in parts if part.start >= name.stop][:1]
        if not inside or inside[0].start < name.start or inside[-1].stop > name.stop:
            return False
        if (name.start, name.stop) in self._quoted or any(
            p.has("called", "details") for p in earlier
        ):
            return not (
                len(inside) == 1 and inside[0].values and earlier and earlier[0].has("details")
            )
        previous = earlier[0].word if earlier else ""
        if any(part.is_unknown for part in inside):
            is_kind = previous in _ARTICLES or any(part.has("entity") for part in later)
            return len(inside) > 1 or not is_kind
        as_spelt = self.columns.domain.cells[NAME][name.named[0]].startswith(name.text)
        is_capital = as_spelt and name.text[0].isupper() and (name.start > 0 or len(inside) > 1)
        if len(inside) > 1:
            is_numbered = inside[-1].number and inside[0].has("entity", "chatter")
            is_numbered = is_numbered and not any(part.columns for part in later)
            is_asked = previous in _BEFORE_A_NAME and any(part.values for part in inside)
            return bool(is_numbered or is_capital or (is_asked and "?" in self.text))
        return is_capital and previous in _BEFORE_A_NAME and not inside[0].values

    def _read_titles(self, parts: list[Part]) -> None:
        """Beside a value or a number, an unknown word may be another form of a title."""
        for at, part in enumerate(parts):
            if part.is_unknown and at:  # in "a secret identity", the value's column is `id`
                slots = {slot for slot, _ in parts[at - 1].values}
                titles = {slot: key_of(self.columns.title(slot)) for slot in sorted(slots)}
                part.columns = {s: PART for s in titles if part.word.startswith(titles[s] or " ")}
            if part.is_unknown and any(each.number for each in parts[max(at - 2, 0) : at + 6]):
                key = key_of(part.text)
                named = self.lexicon.inflected(key, english.ENDINGS)[0] or self.lexicon.shortened(
                    key
                )
                if named and not self._categories(self.lexicon.containing(part.text)):
                    part.columns = named

    def _with_keywords(self, parts: list[Part]) -> list[Part]:
        """Unknown words that occur within cells, each with as many neighbours as occur with it."""
        at = 0
        while at < len(parts):
            part, is_personal = parts[at], at > 0 and parts[at - 1].word in ("my", "our")
            found = (
                self.lexicon.containing(part.text) if part.is_unknown and len(part.text) > 1 else {}
            )
            if found and (self._categories(found) or not is_personal):
                first, last = at, at
                for step in (1, -1):
                    for other in self._neighbours(parts, at, step):
                        wider = min(first, other), max(last, other)
                        phrase = self.text[parts[wider[0]].start : parts[wider[1]].stop]
                        longer = self.lexicon.containing(phrase)
                        # "Beginner guitar" is in some titles, but it means a level and a subject.
                        own = parts[other].is_unknown and self.lexicon.containing(parts[other].text)
                        is_category = self._categories(found) or (own and self._categories(own))
                        if not longer or (is_category and not self._categories(longer)):
                            break
                        (first, last), found = wider, longer
                span = parts[first].start, parts[last].stop
                keyword = Part(self.text[slice(*span)], *span, values=found, is_keyword=True)
                parts[first : last + 1], at = [keyword], first
            at += 1
        return parts

    def _categories(self, values: Values) -> bool:
        return any(self.lexicon.is_category(slot) for slot, _ in values)

    def _neighbours(self, parts: list[Part], at: int, step: int) -> Iterator[int]:
        """The places, outwards from `at`, of words that may be part of the same title."""
        for other in range(at + step, len(parts) if step > 0 else -1, step)[:8]:
            part, following = parts[other], parts[other + 1 : other + 2]
            is_model = step > 0 and part.number and not any(each.columns for each in following)
            is_noun = (part.columns or part.degree) and not part.values
            if part.is_unknown or is_model or is_noun:
                yield other
            elif not part.has("function", "and") or part.word in _PREPOSITIONS:
                return

    def _with_typos(self, parts: list[Part]) -> list[Part]:
        at = 0
        while at < len(parts):
            for first, last in np.add(_AROUND_A_TYPO, at).tolist():
                run = parts[max(first, 0) : last + 1]
                is_run = len(run) == last - first + 1 and parts[at].is_unknown
                is_run = is_run and not any(
                    part.cues - {"chatter", "entity"} or part.number for part in run
                )
                if is_run and (part := self._mended(run[0].start, run[-1].stop, len(run) == 1)):
                    parts[first : last + 1], at = [part], first
                    break
            at += 1
        return parts

    def _mended(self, start: int, stop: int, is_one_word: bool) -> Part | None:
        """An unknown phrase as another form of a known one, or else as a typo."""
        part = Part(self.text[start:stop], start, stop)
        key = key_of(part.text)
        if is_one_word:
            self._read_as_derived(part, key)
        if part.is_unknown and (close := self.lexicon.misspelt(key)):
            self._read_as_typo(part, key, close)
        return None if part.is_unknown else part

    def _read_as_derived(self, part: Part, key: str) -> None:
        """Such as "hosted", "eggless", "carbs" and "Korean"."""
        lexicon = self.lexicon
        part.columns, part.values = lexicon.inflected(key, english.ENDINGS)
        if part.is_unknown and (stem := re.sub("^(un|non)|(less|free)$", "", key)) != key:
            part.columns, part.values = lexicon.inflected(stem, (("", ""), *english.PLURALS))
            part.is_denied = not part.is_unknown
        if part.is_unknown:
            part.columns, part.values = lexicon.abbreviated(key)
        if part.is_unknown and re.fullmatch(".{4,}(an|i)", key):
            places = self.columns.concepts["place"]
            part.values = {
                at: p for at, p in lexicon.containing(key[:-1]).items() if at[0] in places
            }
            part.is_keyword = bool(part.values)

    def _read_as_typo(self, part: Part, key: str, close: dict[str, float]) -> None:
        lexicon, (cues, degrees) = self.lexicon, known_english()
        meant = max(close, key=lambda key: (close[key], key in lexicon.values, key in cues))
        part.values = {item: p * close[meant] for item, p in lexicon.values.get(meant, {}).items()}
        # One changed letter often makes another word, as in "dairy" and "daily".
        is_slip = len(key) != len(meant) or sorted(key) == sorted(meant) or len(key) > 7
        if is_slip and not part.values:
            part.columns = dict(lexicon.titles.get(meant, {}))
            if " " not in part.text:
                part.cues, part.degree = cues.get(meant, frozenset()), degrees.get(meant)
                part.cues -= {"function", "chatter"} if len(key) < 7 else set()
        if part.is_unknown and (len(key) > 6 or self.columns.domain.rows < 1000):
            part.named = tuple(lexicon.names.get(meant, ()))
        part.meant = "" if part.is_unknown else meant

    def _may_be_value(self, before: Part, part: Part, after: Part, parts: int) -> bool:
        """A common word such as "all", or one letter, is a value only with some sign of it."""
        is_common = part.cues - {"chatter", "entity", "not after", "budget", "unparsed"}
        if not (is_common or len(part.text.encode()) < 2 or part.word in ("good", "great")):
            return True
        slots = {slot for slot, _ in part.values}
        is_beside = slots & {*before.columns} or (slots & {*after.columns} and part.word != "a")
        is_capital = part.start > 0 and part.text[0].isupper() and not self.text.isupper()
        is_place = before.word in ("in", "from") and len(part.text) > 3 and not part.has("not")
        if part.has("any", "not", "no", "or", "and", "<", ">", "<=", ">=") and not is_capital:
            return parts == 1 and self.asked in slots and not part.has("any")
        is_word = part.has("function") and len(part.text) < 4 and not is_capital and parts > 2
        return bool(
            (is_beside and (not is_word or after.has("stop", "comma")))
            or (is_capital and part.word not in ("i", "id", "im"))
            or is_place
            or (self.asked in slots and parts <= 2 and after.has("stop"))
            or (part.word in ("good", "great") and not self.columns.of_concept("rating"))
        )


def _without_unit(part: Part) -> Part | None:
    """The number alone, for when its unit begins a title, as in "5000 sqft living"."""
    number, digits = part.number, re.match(r"[\d.,]+(?= )", part.text)
    if not (number and digits and number.unit and number.magnitude == 1 and not number.way):
        return None
    stop = part.start + digits.end()
    return Part(digits[0], part.start, stop, number=number._replace(stop=stop, unit=""))


def _unowned(text: str, key: str) -> str:
    """The key of `Alder`, given "Alder's"."""
    return key[:-1] if text.endswith(("'s", "\u2019s")) else ""
