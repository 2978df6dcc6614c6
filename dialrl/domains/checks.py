"""What may keep a dialogue from finding a row, in any domain."""

from collections import Counter

import numpy as np

from dialrl.domains.domain import NAME, Domain
from dialrl.text import some


def find_problems(domain: Domain) -> list[str]:
    names = domain.cells[NAME]
    problems = []
    if repeated := [name for name, count in Counter(map(str.lower, names)).items() if count > 1]:
        problems.append(f"Questions about a repeated name get its first row: {some(repeated)}.")
    for slot, values in domain.informable.items():
        if unused := [values[at] for at in np.setdiff1d(range(len(values)), domain.codes(slot))]:
            problems.append(f"No row has these values of {slot}: {some(unused)}.")

    codes = np.stack([domain.codes(slot) for slot in domain.search_slots], axis=1)
    if blank := [names[row] for row in np.flatnonzero((codes < 0).all(axis=1))]:
        problems.append(f"These rows have nothing to be searched by: {some(blank)}.")
    _, group, sizes = np.unique(codes, axis=0, return_inverse=True, return_counts=True)
    if alike := int(sizes[sizes > 1].sum()):
        largest = [names[row] for row in np.flatnonzero(group == sizes.argmax())]
        problems.append(
            f"{alike:,} rows cannot be told apart from some other row by the search columns, so "
            f"users may have to ask for alternatives. The largest such group is {some(largest, 3)}."
        )
    return problems
