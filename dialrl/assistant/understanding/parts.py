"""A line as parts: cues, columns, values, names, numbers, and words that are not known."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from dialrl.assistant.amounts import Number
from dialrl.assistant.columns import Wish
from dialrl.assistant.concepts import Degree
from dialrl.assistant.understanding.lexicon import Lexicon, Values, spaced

ENTITY = "<entity>"  # in a part's lead, any word for a row


@dataclass(eq=False)
class Part:
    """A phrase with all that it might mean."""

    text: str
    start: int  # in characters
    stop: int
    cues: frozenset[str] = frozenset()
    columns: dict[str, float] = field(default_factory=dict)
    values: Values = field(default_factory=dict)
    degree: Degree | None = None
    number: Number | None = None
    named: tuple[int, ...] = ()  # the rows of this name
    is_keyword: bool = False  # its values are words within cells
    meant: str = ""  # the key that it is taken to be a typo of
    is_denied: bool = False  # as "unfurnished" is
    lead: tuple[str, ...] = ()  # the words that say nothing, between the last part and this one
    wishes: list[Wish] = field(default_factory=list)  # once it is read: its rival readings
    is_gone: bool = False
    before: "Part" = field(init=False, repr=False)
    after: "Part" = field(init=False, repr=False)

    @classmethod
    def stop_at(cls, at: int) -> "Part":
        return cls("", at, at, frozenset({"stop"}))

    @property
    def word(self) -> str:
        return spaced(self.text)

    @property
    def is_unknown(self) -> bool:
        meanings = (self.cues, self.columns, self.values, self.degree, self.number, self.named)
        return not any(meanings) and not self.wishes

    def has(self, *cues: str) -> bool:
        return not self.cues.isdisjoint(cues)

    def absorb(self, *others: "Part") -> None:
        """Take parts that belong to this one out of the line."""
        for other in others:
            if other.start < self.start:
                self.lead = other.lead + self.lead
            self.start, self.stop = min(self.start, other.start), max(self.stop, other.stop)
            other.remove()

    def remove(self) -> None:
        self.before.after, self.after.before, self.is_gone = self.after, self.before, True

    def become(self, wishes: list[Wish]) -> None:
        self.wishes, self.cues, self.columns, self.values = wishes, frozenset(), {}, {}
        self.degree, self.number, self.named = None, None, ()


class Line:
    """A chain of the parts that mean something, between two empty ones that act as full stops."""

    def __init__(self, text: str, parts: list[Part], lexicon: Lexicon, asked: str | None) -> None:
        self.text, self.lexicon, self.columns, self.asked = text, lexicon, lexicon.columns, asked
        self.cues = frozenset().union(*(part.cues for part in parts))
        self.typos = [part for part in parts if part.meant and not part.values]
        self.first, self.last = Part.stop_at(0), Part.stop_at(len(text))
        self.first.before, self.last.after = self.first, self.last
        kept, lead = [self.first], list[str]()
        for part in [*parts, self.last]:
            is_idle = part.cues and part.cues <= {"function", "chatter", "entity"}
            if is_idle and not (part.values or part.columns or part.degree or part.number):
                lead.append(ENTITY if part.has("entity") else part.word)
            elif lead or not self._joins_title(kept[-1], part):
                part.lead, lead = tuple(lead), []
                kept.append(part)
        for before, after in pairwise(kept):
            before.after, after.before = after, before

    def _joins_title(self, title: Part, part: Part) -> bool:
        """Two words for one column, as in "cooking time", become one part."""
        shared = sorted(title.columns.keys() & part.columns.keys())
        if not shared or title.degree or any(each.values or each.number for each in (title, part)):
            return False
        title.columns = {s: min(title.columns[s] + part.columns[s] / 9, 1) for s in shared}
        title.text, title.stop = self.text[title.start : part.stop], part.stop
        title.cues &= {"budget"}
        return True

    def __iter__(self) -> Iterator[Part]:
        """The parts that are left. It is safe to remove some on the way."""
        part = self.first.after
        while part is not self.last:
            if not part.is_gone:
                yield part
            part = part.after

    def typed(self, part: Part) -> str:
        return self.text[part.start : part.stop]
