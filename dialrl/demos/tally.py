"""Counts of what an import left out or had to decide, and how they are shown."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

SKIPPED = "Dialogues skipped"
DROPPED = "Turns dropped"
RULES = "Decided by a rule"
UNKNOWN_ACTS = "Unknown user acts, heard as noise"
UNKNOWN_SLOTS = "Unknown slots, left out"
UNKNOWN_VALUES = "Unknown values, left out"
_HEADINGS = (SKIPPED, DROPPED, RULES, UNKNOWN_ACTS, UNKNOWN_SLOTS, UNKNOWN_VALUES)
_SHOWN = 8  # causes under one heading


class Tally(defaultdict[str, Counter[str]]):
    """For each heading, how often each cause was met."""

    def __init__(self) -> None:
        super().__init__(Counter)


def table(tally: Mapping[str, Mapping[str, int]]) -> Iterator[str]:
    for heading in filter(tally.get, _HEADINGS):
        counts = Counter(tally[heading])
        yield f"{heading}: {counts.total()}"
        yield from (f"{count:>7}  {cause:.80}" for cause, count in counts.most_common(_SHOWN))
        if rest := counts.most_common()[_SHOWN:]:
            yield f"{sum(n for _, n in rest):>7}  {len(rest)} others, listed in summary.json"


def commonest(counts: Counter[str]) -> str:
    """Short enough for an error message."""
    return "; ".join(f"{cause:.60} ({count})" for cause, count in counts.most_common(3))
