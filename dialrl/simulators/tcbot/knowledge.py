"""The knowledge base. A set of rows is a bitset, so a query is a few dozen ANDs."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Int, UInt32

from dialrl.errors import UserError
from dialrl.simulators.tcbot.acts import (
    ABSENT,
    DONTCARE,
    NOMATCH,
    SLOT,
    SPECIAL_VALUES,
    TICKET,
    Slot,
    Values,
)
from dialrl.simulators.tcbot.domain import MovieDomain
from dialrl.simulators.tcbot.files import SLOTS

Rows = UInt32[Array, "words"]

MAX_VALUES = 100_000

_WORD = 32
_NOT_SEARCHED = np.isin(SLOTS, ("ticket", "numberofpeople", "taskcomplete", "closing"))
_NOT_COUNTED = np.arange(len(SLOTS)) == TICKET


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


vocabulary_of = lru_cache(maxsize=4)(Vocabulary)


class KnowledgeBase(NamedTuple):
    """The showings, indexed by the codes of their values."""

    folded: Int[Array, "values"]  # the same for values that differ only in case
    agreeing: UInt32[Array, "values words"]  # whatever the case; all rows for ABSENT and DONTCARE
    frequency: Int[Array, "values"]  # rows that hold the value, whatever the case
    spellings: Int[Array, "slots most"]  # each column's values in byte order, padded with NOMATCH
    cells: Int[Array, "slots words bits"]  # indices into `spellings`

    @classmethod
    def build(cls, domain: MovieDomain, vocabulary: Vocabulary) -> Self:
        folded = vocabulary.folded
        if len(folded) > MAX_VALUES:
            raise UserError(
                f"{domain.name} has {len(folded):,} distinct values, over the limit of "
                f"{MAX_VALUES:,}. Drop some rows or a column of free text."
            )
        words = math.ceil(len(domain.rows) / _WORD)
        codes = np.full((len(SLOTS), words * _WORD), ABSENT, np.int32)
        codes[:, : len(domain.rows)] = np.transpose([vocabulary.encode(row) for row in domain.rows])

        word, bit = np.divmod(np.arange(len(domain.rows), dtype=np.uint32), _WORD)
        agreeing = np.zeros((len(folded), words), np.uint32)
        for column in folded[codes[:, : len(domain.rows)]]:
            np.bitwise_or.at(agreeing, (column, word), np.uint32(1) << bit)
        agreeing[[ABSENT, DONTCARE]] = np.bitwise_or.reduce(agreeing)
        frequency = np.bincount(folded[codes].ravel(), minlength=len(folded)).astype(np.int32)
        frequency[[ABSENT, DONTCARE]] = 0

        held = [np.unique(column[column != ABSENT]) for column in codes]
        most = max(map(len, held))
        spellings = np.full((len(SLOTS), most), NOMATCH, np.int32)
        cells = np.empty_like(codes)
        for slot, (column, values) in enumerate(zip(codes, held, strict=True)):
            spellings[slot, : len(values)] = values
            cells[slot] = np.where(column == ABSENT, most, np.searchsorted(values, column))
        by_word = cells.reshape(len(SLOTS), words, _WORD)
        tables = (folded, agreeing[folded], frequency[folded], spellings, by_word)
        return cls(*map(jnp.asarray, tables))

    def matching(self, belief: Values) -> Rows:
        return self._agreeing_with_all(jnp.where(_NOT_SEARCHED, ABSENT, belief))

    def matching_rows(self, belief: Values) -> list[int]:
        """`matching` on the host, as the numbers of the rows."""
        agreeing = np.asarray(self.agreeing)[np.where(_NOT_SEARCHED, ABSENT, belief)]
        words = np.bitwise_and.reduce(agreeing).astype("<u4")
        return np.flatnonzero(np.unpackbits(words.view(np.uint8), bitorder="little")).tolist()

    def any_match(self, belief: Values) -> Bool[Array, ""]:
        return jnp.any(self.matching(belief) != 0)

    def tally(self, slot: Slot, belief: Values) -> Int[Array, "most"]:
        """How many matching rows hold each of the slot's `spellings`."""
        rows = self.matching(belief)

        def count_word(word: Int[Array, ""], tally: Array) -> Array:
            def count_lowest_row(carry: tuple[Array, Array]) -> tuple[Array, Array]:
                bits, tally = carry
                bit = lax.population_count(~bits & (bits - 1)).astype(jnp.int32)
                cell = self.cells[slot, word, bit]
                return bits & (bits - 1), lax.dynamic_update_index_in_dim(
                    tally, tally[cell] + 1, cell, 0
                )

            return lax.while_loop(lambda c: c[0] != 0, count_lowest_row, (rows[word], tally))[1]

        # The place after the last spelling counts the rows that lack the slot.
        zeros = jnp.zeros(self.spellings.shape[1] + 1, jnp.int32)
        return lax.fori_loop(0, len(rows), count_word, zeros)[:-1]

    def commonest(self, slot: Slot, belief: Values) -> Int[Array, ""]:
        """The slot's most frequent spelling in the matching rows, or NOMATCH.

        A tie goes to the first in byte order, where TC-Bot follows Python 2's hash order.
        """
        tally = self.tally(slot, belief)
        return jnp.where(tally.max() > 0, self.spellings[slot, jnp.argmax(tally)], NOMATCH)

    def counts(self, belief: Values) -> tuple[Int[Array, "slots"], Int[Array, ""]]:
        """The rows that agree with each entry alone, and with all of them.

        As in TC-Bot, `numberofpeople` counts here though no row has it, so the total falls to
        zero once it is known.
        """
        counted = jnp.where(_NOT_COUNTED, ABSENT, belief)
        total = jnp.sum(lax.population_count(self._agreeing_with_all(counted)), dtype=jnp.int32)
        return jnp.where(belief != ABSENT, self.frequency[counted], total), total

    def _agreeing_with_all(self, values: Values) -> Rows:
        return lax.reduce_and(self.agreeing[values], axes=(0,))
