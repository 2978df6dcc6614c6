"""Every phrase that means something in a domain: its columns, values and names, and English."""

import re
import unicodedata
from collections import defaultdict
from functools import cache, cached_property
from itertools import combinations
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from dialrl.assistant import english
from dialrl.assistant.amounts import numbers_in
from dialrl.assistant.columns import Columns, core_of
from dialrl.assistant.concepts import CONCEPTS, Degree, degrees
from dialrl.domains.domain import NAME
from dialrl.domains.quantities import title_words, unit_of

RELATED = 0.9  # the confidence in another form of a word, or in a synonym
PART = 0.81  # the confidence in a part of a longer value

Values = dict[tuple[str, str], float]  # a slot and a value, with the confidence in them

_MOST_LISTED = 20_000  # different cells. A larger column is searched by its words alone
_UNKEYED = re.compile(r"[^\w+#$£€%.\u0900-\u0e7f]|_|(?<!\d)\.|\.(?!\d)")


def key_of(text: str) -> str:
    """Without case, accents, spaces or punctuation, so that "price range" finds `pricerange`."""
    if not text.isascii():
        bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
        text = unicodedata.normalize("NFC", bare)
    return _UNKEYED.sub("", text.casefold().replace("&", "and"))


class English(NamedTuple):
    """By a phrase's words with one space between them, so that "i d" and "a men" stay apart."""

    cues: dict[str, frozenset[str]]
    degrees: dict[str, Degree]


def spaced(phrase: str) -> str:
    plain = re.sub("['\u2019]", "", phrase.lower())
    return " ".join(re.findall(r"[^\W_]+|[<>!]=|\S", re.sub(r"(?<=\w)-(?=\w)", " ", plain)))


@cache
def known_english() -> English:
    cues = defaultdict[str, set[str]](set)
    lists = {**english.CUES, "function": english.FUNCTION_WORDS, "chatter": english.CHATTER}
    for cue, phrases in lists.items():
        for phrase in map(spaced, phrases):
            cues[phrase].add(cue)
            if cue not in ("function", "chatter") and len(phrase) > 5:  # as in "atleast"
                cues[phrase.replace(" ", "")].add(cue)
    compared = {spaced(phrase): degree for phrase, degree in reversed(list(degrees()))}
    return English({phrase: frozenset(names) for phrase, names in cues.items()}, compared)


class Lexicon:
    """Titles, values and names by their `key_of`, each with the confidence in it."""

    def __init__(self, columns: Columns) -> None:
        self.columns, self.domain = columns, columns.domain
        self.entities = self._entities()
        self.own_entities = {key_of(self.domain.entity + ending) for ending in ("", "s", "es")}
        self.titles: dict[str, dict[str, float]] = defaultdict(dict)
        self.values: dict[str, Values] = defaultdict(dict)
        self.names: dict[str, list[int]] = defaultdict(list)
        for slot, column in self.domain.columns.items():
            self._add_titles(slot)
            is_listed = column.kind in ("words", "list") and len(column.cells) <= _MOST_LISTED
            if slot != NAME and (is_listed or (slot in columns.asked_as and column.kind == "list")):
                self._add_values(slot)
        self._add_synonyms()
        for row, name in enumerate(self.domain.cells[NAME]):
            shorter = re.sub(r"^the | #\d+$", "", name.lower())
            for key in {key_of(name), key_of(shorter), key_of(re.sub(r" #\d+$", "", name))}:
                self.names[key].append(row)
        self.names.pop("", None)

    def _entities(self) -> set[str]:
        """What people may call a row. If the table does not say, every such word is taken."""
        own = {self.domain.entity.lower(), *title_words(self.domain.name)}
        own |= {word.removesuffix("s") for word in own}
        groups = [group for group in english.ENTITIES if own.intersection(group)]
        words = {self.domain.entity, self.domain.name}.union(*(groups or english.ENTITIES))
        plurals = {re.sub("y$", "ie", word) + "s" for word in words}
        return {key_of(word + ending) for word in words | plurals for ending in ("", "s", "es")}

    def _add_titles(self, slot: str) -> None:
        title = (
            " ".join(title_words(self.columns[slot].title))
            if slot == NAME
            else self.columns.title(slot)
        )
        label, cues = self.columns.label(slot), known_english().cues
        phrases = {
            " ".join(words[start:stop]): PART
            for words in (title.split()[:8], label.split()[:8])
            for start, stop in combinations(range(len(words) + 1), 2)
            if len(last := words[stop - 1]) > 2 and cues.get(last, {"chatter"}) <= {"chatter"}
            if stop - start > 1 or not (last in self.entities or numbers_in(last))
        }
        for concept, ranks in self.columns.concepts.items():
            if slot in ranks:
                # "Built" is any time's noun, unless one of the times is called so.
                titled = {word for other in ranks for word in self.columns.title(other).split()}
                taken = titled - {*title.split()} if concept == "time" else set()
                nouns = [n for n in english.listed(CONCEPTS[concept].nouns) if n not in taken]
                phrases |= dict.fromkeys(nouns, RELATED - ranks[slot] / 200)
        if (unit := self.columns[slot].unit).isalpha() and not unit_of(unit):  # such as employees
            phrases[unit] = RELATED
        bare = re.sub(r"\(.*\)|\[.*\]", "", self.columns[slot].title)
        phrases |= dict.fromkeys((core_of(title), bare, *[NAME, "called"] * (slot == NAME)), 0.95)
        phrases |= dict.fromkeys((slot, label, title), 1.0)
        if self.columns.asked_as.get(slot, slot) != slot:
            phrases[self.columns.asked_as[slot]] = 1.0
        for phrase, p in phrases.items():
            key = key_of(phrase)
            if (
                key
                and not key.isdigit()
                and not (slot == NAME and key in self.entities - {"title"})
            ):
                self.titles[key][slot] = max(p, self.titles[key].get(slot, 0))

    def _add_values(self, slot: str) -> None:
        for value in self.columns.values(slot):
            self.values[key_of(value)][slot, value] = 1.0
            if self.is_category(slot):  # `Condo/Townhouse` is each of the two
                for piece in re.split(r" ?[/&] ?| and ", value):
                    if piece != value and len(piece) > 2 and not piece[0].isdigit():
                        self.values[key_of(piece)].setdefault((slot, value), PART)
            if denied := re.match(r"(?:not |non[ -]?|un)(.{4,})", value):
                for prefix in ("un", "non", "not"):
                    self.values[prefix + key_of(denied[1])].setdefault((slot, value), RELATED)
        self.values.pop("", None)

    def _add_synonyms(self) -> None:
        exact = set(self.values)
        for group in english.SAME_VALUES:
            keys = [key_of(phrase) for phrase in group]
            meant = {item for key in exact.intersection(keys) for item in self.values[key]}
            for key in keys:
                own = {slot for slot, _ in self.values.get(key, ())}
                for slot, value in sorted(meant):
                    if slot not in own and key_of(value) in keys:
                        self.values[key][slot, value] = RELATED
        for slot, synonyms in self.domain.synonyms.items():
            for phrase, value in synonyms.items():
                self.values[key_of(phrase)][slot, value] = 1.0

    def inflected(
        self, key: str, endings: tuple[tuple[str, str], ...]
    ) -> tuple[dict[str, float], Values]:
        """The columns and values that a word is another form of."""
        titles, values = dict[str, float](), Values()
        for ending, instead in endings:
            stem = key.removesuffix(ending) + instead
            if key.endswith(ending) and min(len(key), len(stem)) > 2:
                titles |= {slot: p * RELATED for slot, p in self.titles.get(stem, {}).items()}
                values |= {item: p * RELATED for item, p in self.values.get(stem, {}).items()}
        return titles, values

    def containing(self, phrase: str) -> Values:
        """The columns in whose cells a phrase occurs, such as `i7` in `Intel Core i7 8550U`."""
        return {
            (slot, phrase.lower()): PART
            for slot in self._worded
            if self.columns[slot].rows_with(phrase).any()
        }

    def is_category(self, slot: str) -> bool:
        """Whether a column has a few values, which its rows share."""
        return (
            slot != NAME and self.columns[slot].kind != "text" and not self.columns.is_varied(slot)
        )

    @cached_property
    def _worded(self) -> list[str]:
        return [
            slot
            for slot, column in self.domain.columns.items()
            if column.kind in ("words", "list", "text")
            and not re.match(r"https?:|www\.|\S+@", next(iter(column.cells), ""))
        ]

    def abbreviated(self, key: str) -> tuple[dict[str, float], Values]:
        """The one column that a word is short for, or the one value of a small column."""
        stem, slots = key.removesuffix("s"), self.domain.columns
        titles = {
            s: PART for s in slots if len(stem) > 2 and self.columns.title(s).startswith(stem)
        }
        values = {
            (slot, value): PART
            for slot in filter(self.is_category, self._worded)
            for value in self.columns[slot].values
            if len(key) > 4 and value.startswith(key)
        }
        is_short = len(titles) == 1 and len(self.columns.title(*titles).split()[0]) > len(stem) + 4
        return titles if is_short else {}, values if len(values) == 1 else {}

    def shortened(self, key: str) -> dict[str, float]:
        """The columns of numbers whose titles shorten a word, as `ncyl` and `horsepwr` do."""
        found = {}
        for slot in self.columns.scales:
            words = self.columns.title(slot).split()
            for short in {*words, *(re.sub("^(num|no|n)", "", word) for word in words)}:
                is_spelt = short[:1] == key[:1] and re.match(".*".join(map(re.escape, short)), key)
                is_clipped = len(short) > 0.7 * len(key) or not re.search("[aeiou]", short[1:])
                if 2 < len(short) < len(key) and is_spelt and (is_clipped or key.startswith(short)):
                    found[slot] = PART
        return found

    def misspelt(self, key: str) -> dict[str, float]:
        """Keys one slip away, or two from a long word. The initial and the digits must be right."""
        if len(key) < 4:
            return {}
        close = process.extract(
            key,
            self._by_initial.get(key[0], ()),
            scorer=OSA.distance,
            score_cutoff=1 + (len(key) > 8),
        )
        return {
            phrase: 1 - slips / max(len(key), len(phrase))
            for phrase, slips, _ in close
            if re.findall(r"\d+", phrase) == re.findall(r"\d+", key)
            # Changing one letter of a short word mostly makes another word.
            and (
                min(len(phrase), len(key)) > 4
                or sorted(phrase) == sorted(key)
                or _doubles(key, phrase)
            )
            and len(phrase) > 3
        }

    @cached_property
    def _by_initial(self) -> dict[str, list[str]]:
        cues, compared = known_english()
        long_words = (word for word in (*cues, *compared) if len(word) > 4 and " " not in word)
        long_names = (name for name in self.names if len(name) > 4)
        by_initial = defaultdict(list)
        for key in dict.fromkeys((*self.values, *self.titles, *long_words, *long_names)):
            by_initial[key[:1]].append(key)
        return by_initial


def _doubles(typed: str, known: str) -> bool:
    """Whether a word only drops or doubles a letter, as "gren" and "bluue" do."""
    return len(typed) < len(known) or re.sub(r"(.)\1", r"\1", typed) == known
