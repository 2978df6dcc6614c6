"""A seed's separate random streams, so that testing never changes what is learned."""

from enum import IntEnum

from jaxtyping import Array, ArrayLike, Int, UInt32

from dialrl.backend.draws import Key, fold

Keys = UInt32[Array, "dialogues 2"]


class Stream(IntEnum):
    WEIGHTS = 0
    WARM_START = 1
    TRAINING = 2
    UPDATES = 3
    TESTS = 4
    DEMONSTRATIONS = 5


def dialogue_keys(root: Key, stream: Stream, numbers: Int[ArrayLike, "dialogues"]) -> Keys:
    """The keys of a stream's numbered dialogues. A dialogue's key decides all its draws."""
    return fold(fold(root, int(stream)), numbers)
