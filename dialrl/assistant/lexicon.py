"""A domain's own words, and where they occur in a sentence, typos allowed."""

import re
import unicodedata
from collections import defaultdict
from itertools import combinations
from typing import Literal, NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from dialrl.assistant import english
from dialrl.domains.domain import NAME, Domain

LONGEST_PHRASE = 12  # tokens
LONGEST_TYPO = 5  # tokens in a phrase that is matched loosely
RELATED = 0.9  # the confidence in another form of a word, or in a part of a longer value

_WIDE = "\u3040-\u30ff\u3400-\u9fff\u0e00-\u0e7f"  # scripts that put no spaces between words
_TOKEN = re.compile(
    rf"(?:(?<![\w.])-)?\d+(?:[.,]\d+)*|[{_WIDE}$£€¥₹%<>+#]|(?:[^\W\d_{_WIDE}]|[\u0900-\u0dff])+"
)


class Meaning(NamedTuple):
    kind: Literal["value", "slot", "cue"]
    slot: str  # of a cue, its name
    value: str = ""


class Match(NamedTuple):
    start: int  # in tokens
    stop: int
    meanings: dict[Meaning, float]  # with the confidence in each

    def of(self, kind: str) -> dict[Meaning, float]:
        return {meaning: p for meaning, p in self.meanings.items() if meaning.kind == kind}


def tokens(text: str) -> list[str]:
    """Words, numbers and a few signs, without case, accents or apostrophes."""
    bare = re.sub("[\u0300-\u036f'\u2019]", "", unicodedata.normalize("NFKD", text).casefold())
    spans = re.sub(r"(?<=\d)[-\u2013](?=\d)", " to ", bare)
    return _TOKEN.findall(unicodedata.normalize("NFC", spans))


class Lexicon:
    """Phrases are kept without their spaces, so that "price range" finds `pricerange`."""

    def __init__(self, domain: Domain) -> None:
        self._phrases: dict[str, dict[Meaning, float]] = defaultdict(dict)
        for cue, phrases in english.CUES.items():
            for phrase in phrases:
                self._add(phrase, Meaning("cue", cue))
        for slot in domain.requestable:
            self._add_slot(domain, slot)
        for slot, values in domain.informable.items():
            for value in values:
                self._add_value(slot, value, in_parts=slot not in domain.ranges)
            for phrase, value in domain.synonyms.get(slot, {}).items():
                self._add(phrase, Meaning("value", slot, value))
        self._add_price_words(domain)
        for word in (domain.entity, f"{domain.entity}s"):
            self._add(word, Meaning("cue", "entity"))
        self._by_initial = defaultdict[str, list[str]](list)
        for phrase in self._phrases:
            self._by_initial[phrase[0]].append(phrase)

    def _add(self, phrase: str, meaning: Meaning, confidence: float = 1.0) -> None:
        if key := _key(tokens(phrase)):
            self._phrases[key][meaning] = max(confidence, self._phrases[key].get(meaning, 0))

    def _add_slot(self, domain: Domain, slot: str) -> None:
        meaning = Meaning("slot", slot)
        self._add(slot, meaning)
        self._add(domain.label(slot), meaning)
        core = english.core_of(slot)
        related = [core, core.removesuffix("s"), *tokens(domain.label(slot))]
        for titles, phrases in english.SLOT_WORDS:
            if re.search(titles, slot):
                related += phrases
        for phrase in related:
            if phrase not in english.COMMON and len(phrase) > 2:
                self._add(phrase, meaning, RELATED)

    def _add_value(self, slot: str, value: str, in_parts: bool) -> None:
        meaning = Meaning("value", slot, value)
        self._add(value, meaning)
        if slot == NAME:
            if (short := re.sub(r"^the | #1$", "", value)) != value:
                self._add(short, meaning, RELATED)
        elif in_parts:
            parts = tokens(value)[:LONGEST_PHRASE]
            for start, stop in combinations(range(len(parts) + 1), 2):
                if _is_telling(parts[start:stop]):
                    self._add(" ".join(parts[start:stop]), meaning, RELATED**2)

    def _add_price_words(self, domain: Domain) -> None:
        for slot in filter(english.is_price, domain.search_slots):
            values = domain.informable[slot]
            places = (0, (len(values) - 1) // 2, -1)
            for phrases, place in zip(english.PRICE_WORDS, places, strict=True):
                listed = (value for value in values if value in phrases)
                if value := values[place] if slot in domain.ranges else next(listed, None):
                    # The plain price wins over a highest or a weekend price.
                    confidence = RELATED ** (1 + (english.core_of(slot) not in ("price", "cost")))
                    for phrase in phrases:
                        self._add(phrase, Meaning("value", slot, value), confidence)

    def find(self, words: list[str]) -> list[Match]:
        """Matches that do not overlap, in order. Those that explain the most letters win."""
        found = [
            Match(start, stop, meanings)
            for start in range(len(words))
            for stop in range(start + 1, min(start + LONGEST_PHRASE, len(words)) + 1)
            if (meanings := self._look_up(words[start:stop]))
        ]

        def explained(match: Match) -> float:
            letters = len("".join(words[match.start : match.stop]))
            return letters * max(match.meanings.values()) ** 2

        kept: list[Match] = []
        for match in sorted(found, key=explained, reverse=True):
            if all(match.stop <= other.start or other.stop <= match.start for other in kept):
                kept.append(match)
        return sorted(kept, key=lambda match: match.start)

    def _look_up(self, words: list[str]) -> dict[Meaning, float]:
        key = _key(words)
        exact = self._phrases.get(key, {})
        is_plain = words[-1] in english.COMMON or words[0] in english.COMMON - {"the"}
        if is_plain or len(words) > LONGEST_TYPO or len(key) < 4 or 1.0 in exact.values():
            return exact
        stems = [key.removesuffix(ending) for ending in english.ENDINGS] + [f"{key}s"]
        near = {stem: RELATED for stem in stems if len(stem) > 2 and stem in self._phrases}
        meanings = dict(exact)
        for phrase, closeness in (near or self._misspelt(key)).items():
            for meaning, confidence in self._phrases[phrase].items():
                if meaning.kind != "cue" or len(phrase) > 5:
                    meanings[meaning] = max(meanings.get(meaning, 0), closeness * confidence)
        return meanings

    def _misspelt(self, key: str) -> dict[str, float]:
        """One slip in a word, or two in a long one. Its initial and digits must be right."""
        close = process.extract(
            key, self._by_initial[key[0]], scorer=OSA.distance, score_cutoff=1 + (len(key) > 8)
        )
        return {
            phrase: 1 - slips / max(len(key), len(phrase))
            for phrase, slips, _ in close
            if re.findall(r"\d+", phrase) == re.findall(r"\d+", key)
            # Changing one letter of a short word mostly makes another word.
            and (len(phrase) > 4 or len(key) > 4 or sorted(phrase) == sorted(key))
            and len(phrase) > 3
        }


def _is_telling(words: list[str]) -> bool:
    """Whether a part of a value can stand for it, as "windows" and "i7" can, and "gb" cannot."""
    if len(words) == 2 and re.fullmatch(r"[b-z] \d+", " ".join(words)):
        return True
    is_whole = english.COMMON.isdisjoint((words[0], words[-1]))
    return is_whole and any(len(word) > 2 and word.isalpha() for word in words)


def _key(words: list[str]) -> str:
    """Only two numbers keep a space between them."""
    return re.sub(r"(?<!\d) | (?!\d)", "", " ".join(words))
