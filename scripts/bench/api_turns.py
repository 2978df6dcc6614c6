"""python -m scripts.bench.api_turns CHECKPOINT: the CPU time of a turn through the API."""

import sys
import time

import numpy as np

from dialrl import api

DIALOGUES = 100


def main(checkpoint: str) -> None:
    assistant = api.load(checkpoint)
    slots, values = assistant.domain.search_slots, assistant.domain.informable
    turns = [
        [(api.Act("inform", ((slot, values[slot][at]),)), p) for at, p in ((0, 0.8), (-1, 0.1))]
        for slot in slots
    ]
    assistant.start().respond(turns[0])
    milliseconds = []
    for dialogue in [assistant.start() for _ in range(DIALOGUES)]:
        for n_best in (*turns, "request(name)", "reqalts()"):
            before = time.process_time()
            dialogue.respond(n_best)
            milliseconds.append(1000 * (time.process_time() - before))
    print(
        f"{np.mean(milliseconds):.1f} ms a turn; 99% within {np.percentile(milliseconds, 99):.1f}"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
