"""Every value as a number. Those that the rules name have the same number in any domain."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Array, Int

from dialrl.simulators.arrays import table
from dialrl.simulators.multiwoz.domain import MultiWOZDomain
from dialrl.simulators.multiwoz.ontology import COUNTS, WEEKDAYS, Domain, time_of

_NAMED: list[str] = []


def _named(*texts: str) -> int:
    """The number of the first. The others follow it."""
    _NAMED.extend(texts)
    return len(_NAMED) - len(texts)


EMPTY, NONE, ASKED, DONTCARE = map(_named, ("", "none", "?", "dontcare"))
YES, NO, ANY, NOT_AVAILABLE, CAMBRIDGE = map(
    _named, ("yes", "no", "any", "not available", "cambridge")
)
ZERO = _named(*COUNTS)
MONDAY = _named(*WEEKDAYS)
SAME, SAME_DAY = map(_named, ("the same", "the same day"))
SAME_AREA, SAME_PRICE_RANGE, THE_VENUE = (  # add a domain to each
    _named(*(f"{words} {domain.text}" for domain in Domain))
    for words in ("same area as the", "in the same price range as the", "the")
)
# Stand-ins for a value that no row has, and for the taxi's, which affect nothing but their text.
UNLISTED, CAR_TYPE, CAR_PHONE = map(_named, ("(unlisted)", "(car type)", "(car phone)"))
MISSPELT_SPORTS, HOSPITAL_ADDRESS = map(_named, ("mutliple sports", "Hills Rd, Cambridge"))


class Values(NamedTuple):
    """What the rules need to know of each value."""

    lower: Int[Array, "values"]  # the same in lower case
    time: Int[Array, "values"]  # 100 * hours + minutes, or NO_TIME


class Lexicon:
    """On the host: the text of each number."""

    def __init__(self, domain: MultiWOZDomain) -> None:
        listed = (v for odds in domain.odds.values() for each in odds.values.values() for v in each)
        cells = (cell for rows in domain.rows.values() for row in rows for cell in row.values())
        refs = map(ref, range(max(map(len, domain.rows.values()))))
        texts = dict.fromkeys([*_NAMED, *listed, *cells, *refs])
        self.texts = list(texts | dict.fromkeys(map(str.lower, texts)))
        self._numbers = {text: number for number, text in enumerate(self.texts)}
        self.values = Values(
            table([self._numbers[text.lower()] for text in self.texts]),
            table(list(map(time_of, self.texts))),
        )

    def number(self, text: str) -> int:
        return self._numbers.get(text, UNLISTED)

    def among(self, texts: Any) -> Any:
        """A flag for each value."""
        return np.isin(np.arange(len(self.texts)), [self._numbers.get(text, -1) for text in texts])


@lru_cache(4)
def lexicon_of(domain: MultiWOZDomain) -> Lexicon:
    return Lexicon(domain)


def ref(index: int) -> str:
    return f"{index:08d}"
