"""The rows of all domains in one table, and the query. The rows that pass a pair are a bit set."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Int

from dialrl.simulators.arrays import Flag, Index, one_of, table
from dialrl.simulators.multiwoz.acts import (
    WORD,
    SlotValues,
    at,
    lowest,
    pack_words,
    words_for,
)
from dialrl.simulators.multiwoz.domain import MultiWOZDomain
from dialrl.simulators.multiwoz.ontology import CONSTRAINT_SLOTS, NO_TIME, Domain, Slot
from dialrl.simulators.multiwoz.values import (
    ASKED,
    CAR_PHONE,
    CAR_TYPE,
    DONTCARE,
    EMPTY,
    HOSPITAL_ADDRESS,
    MISSPELT_SPORTS,
    UNLISTED,
    Values,
    lexicon_of,
    ref,
)

T = TypeVar("T")

NO_ROW = -1


def is_time_slot(slot: Any) -> Any:
    return one_of(slot, Slot.LEAVE_AT, Slot.ARRIVE_BY)


def is_in_time(slot: Any, offered: Any, limit: Any) -> Any:
    """Whether a time to leave or to arrive meets a limit. Whatever is no time does."""
    in_order = (offered == limit) | ((offered > limit) == (slot == Slot.LEAVE_AT))
    return in_order | (offered == NO_TIME) | (limit == NO_TIME)


def passes(values: Values, slot: Any, cell: Any, value: Any) -> Any:
    """Whether a row with this cell passes the pair slot = value."""
    anything_goes = (value == EMPTY) | (value == DONTCARE) | (cell == EMPTY) | (cell == ASKED)
    in_time = is_in_time(slot, values.time[cell], values.time[value])
    is_equal = values.lower[cell] == values.lower[value]
    return anything_goes | (is_time_slot(slot) & in_time) | (~is_time_slot(slot) & is_equal)


class Database(NamedTuple):
    """Each domain's rows start at a whole word."""

    cells: Int[Array, "rows slots"]  # EMPTY where a row lacks the slot
    first_word: Int[Array, "domains+1"]
    size: Int[Array, "domains"]
    passing: Int[Array, "sets words"]
    set_for: Int[Array, "constraint_slots values"]

    def first_row(self, domain: Index) -> Index:
        return WORD * at(self.first_word, domain)

    def scan(
        self,
        domain: Any,
        query: SlotValues,
        visit: Callable[[T, Index], T],
        goes_on: Callable[[T], Flag],
        carry: T,
    ) -> T:
        """Visit the rows that match, in order, for as long as `goes_on`."""
        sets = self.set_for[np.arange(CONSTRAINT_SLOTS), query[:CONSTRAINT_SLOTS]]
        stop = at(self.first_word, domain + 1)

        def scan_word(both: tuple[Index, T]) -> tuple[Index, T]:
            word, carry = both

            def scan_row(both: tuple[Index, T]) -> tuple[Index, T]:
                rows, carry = both
                return rows & (rows - 1), visit(carry, WORD * word + lowest(rows))

            rows = lax.reduce(self.passing[sets, word], np.int32(-1), lax.bitwise_and, (0,))
            _, carry = lax.while_loop(
                lambda both: (both[0] != 0) & goes_on(both[1]), scan_row, (rows, carry)
            )
            return word + 1, carry

        start = at(self.first_word, domain), carry
        return lax.while_loop(lambda both: (both[0] < stop) & goes_on(both[1]), scan_word, start)[1]

    def any(
        self, domain: Any, query: SlotValues, test: Callable[[Index], Any] = lambda row: True
    ) -> Flag:
        """Whether a row matches, and meets `test` too."""
        return self.scan(
            domain, query, lambda _, row: jnp.bool_(test(row)), jnp.logical_not, jnp.bool_(False)
        )


@lru_cache(4)
def databases_of(domain: MultiWOZDomain) -> tuple[Database, Database]:
    """The judge's copy, which is the files as they are, and the tracker's."""
    lexicon = lexicon_of(domain)
    blocks, sizes = [], []
    for each in Domain:
        rows = domain.rows.get(each, [])
        sizes.append(1 if each == Domain.TAXI else len(rows))
        blocks.append(block := np.zeros((WORD * words_for(sizes[-1]), len(Slot)), np.int32))
        for index, row in enumerate(rows):
            block[index, [*row, Slot.REF]] = list(map(lexicon.number, [*row.values(), ref(index)]))
    blocks[Domain.TAXI][0, [Slot.TYPE, Slot.PHONE]] = CAR_TYPE, CAR_PHONE
    judges = _indexed(blocks, sizes, lexicon.values)

    types = blocks[Domain.ATTRACTION][:, Slot.TYPE]
    types[types == lexicon.number("multiple sports")] = MISSPELT_SPORTS
    blocks[Domain.HOSPITAL][:, Slot.ADDRESS] = HOSPITAL_ADDRESS
    return judges, _indexed(blocks, sizes, lexicon.values)


def _indexed(blocks: list[Any], sizes: list[int], values: Any) -> Database:
    cells = np.concatenate(blocks)
    is_row = np.concatenate([np.arange(len(b)) < n for b, n in zip(blocks, sizes, strict=True)])
    passing, set_for = list[Any](), []
    for slot in map(np.int32, range(CONSTRAINT_SLOTS)):
        column, cell_of_row = np.unique(cells[:, slot], return_inverse=True)
        # Values that pass the same rows share a set.
        may_pass = np.isin(values.lower, [EMPTY, DONTCARE, *values.lower[column]])
        may_pass |= is_time_slot(slot) & (values.time != NO_TIME)
        alike = np.where(may_pass, np.arange(len(may_pass)), UNLISTED)
        distinct, sets = np.unique(alike, return_inverse=True)
        set_for.append(sum(map(len, passing)) + sets)
        passed = passes(values, slot, column, distinct[:, None])[:, cell_of_row] & is_row
        passing.append(pack_words(passed, np))
    first_word = np.cumsum([0, *map(words_for, sizes)])
    return Database(*map(table, (cells, first_word, sizes, np.concatenate(passing), set_for)))
