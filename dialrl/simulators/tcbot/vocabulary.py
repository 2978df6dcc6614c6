"""The code of each value in a domain. Strings go no further than this."""

from collections.abc import Mapping

import numpy as np
from jaxtyping import ArrayLike, Int

from dialrl.simulators.tcbot.acts import ABSENT, SLOT, SPECIAL_VALUES
from dialrl.simulators.tcbot.domain import MovieDomain
from dialrl.simulators.tcbot.files import SLOTS


class Vocabulary:
    """A code for each exact spelling in each slot, in order of slot and then of bytes."""

    def __init__(self, domain: MovieDomain) -> None:
        records = (*domain.rows, *(goal.constraints for goal in domain.goals))
        pairs = {pair for record in records for pair in record.items()}
        pairs |= {(slot, text) for slot, texts in domain.dictionary.items() for text in texts}
        ordered = sorted((SLOT[slot], text) for slot, text in pairs if text not in SPECIAL_VALUES)

        self.texts = (*SPECIAL_VALUES, *(text for _, text in ordered))
        self._codes = {pair: code for code, pair in enumerate(ordered, len(SPECIAL_VALUES))}
        first_spelling: dict[tuple[int, bytes], int] = {}
        folded = [
            # TC-Bot lowers the case of bytes, so of ASCII letters alone.
            first_spelling.setdefault((slot, text.encode().lower()), code)
            for (slot, text), code in self._codes.items()
        ]
        self.folded = np.array([*range(len(SPECIAL_VALUES)), *folded], np.int32)

    def code(self, slot: str, text: str) -> int:
        if text in SPECIAL_VALUES:
            return SPECIAL_VALUES.index(text)
        return self._codes[SLOT[slot], text]

    def encode(self, record: Mapping[str, str]) -> Int[np.ndarray, "slots"]:
        values = np.full(len(SLOTS), ABSENT, np.int32)
        for slot, text in record.items():
            values[SLOT[slot]] = self.code(slot, text)
        return values

    def decode(self, values: Int[ArrayLike, "slots"]) -> dict[str, str]:
        texts = (self.texts[code] for code in np.asarray(values))
        return {slot: text for slot, text in zip(SLOTS, texts, strict=True) if text is not None}
