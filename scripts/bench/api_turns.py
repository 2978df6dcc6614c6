"""python -m scripts.bench.api_turns CHECKPOINT: the CPU time of a turn, in acts and in words."""

import sys
import time
from collections.abc import Iterator

import numpy as np

from dialrl import api
from dialrl.domains.domain import Domain

DIALOGUES = 100


def acts(domain: Domain, number: int) -> Iterator[object]:
    for slot in domain.search_slots:
        first, last = (domain.informable[slot][at] for at in (0, -1))
        yield [(api.Act("inform", ((slot, value),)), p) for value, p in ((first, 0.8), (last, 0.1))]
    yield from ("request(name)", "reqalts()")


def lines(domain: Domain, number: int) -> Iterator[str]:
    """Each dialogue has values and bounds of its own, so that no cache answers for it."""
    random = np.random.default_rng(number)
    words = [slot for slot in domain.search_slots if domain.column(slot).kind == "words"]
    numbers = [column for column in domain.columns.values() if column.kind == "number"]
    wanted, refused = (
        f"{domain.label(slot)} {random.choice(domain.informable[slot])}"
        for slot in random.choice(words, 2, replace=False)
    )
    yield f"I would like {wanted}, but not {refused}"
    for column in numbers[:2]:
        yield f"{column.title} under {np.nanquantile(column.numbers, random.uniform(0.5, 1)):.2f}"
    yield f"tell me about {random.choice(domain.cells['name'])}"
    yield from ("how many are there?", "the cheapest one", "show three more", "with a flurbix")


def main(checkpoint: str) -> None:
    assistant, results = api.load(checkpoint), []
    for name, method, turns in (("acts", "respond", acts), ("words", "say", lines)):
        milliseconds = []
        for number in range(DIALOGUES + 1):  # the first compiles, and builds the indexes
            take_turn = getattr(assistant.start(), method)
            for turn in turns(assistant.domain, number):
                before = time.process_time()
                take_turn(turn)
                milliseconds += [1000 * (time.process_time() - before)] * (number > 0)
        mean, slow = np.mean(milliseconds), np.percentile(milliseconds, 99)
        results.append(f"{mean:.1f} ms a turn in {name}, 99% within {slow:.1f}")
    print("; ".join(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
