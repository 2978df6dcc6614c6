"""The order in which Python 2 walks a dictionary.

PyDial lays out its belief vector, and breaks its ties, in this order.
"""

from collections.abc import Iterable

_WORD = (1 << 64) - 1


def python2_order(keys: Iterable[str]) -> list[str]:
    """The keys of a dictionary into which they were put one by one."""
    table: list[str | None] = [None] * 8
    for used, key in enumerate(dict.fromkeys(keys), start=1):
        _insert(table, key)
        if used * 3 >= len(table) * 2:
            kept = [key for key in table if key is not None]
            table = [None] * (1 << (used * (2 if used > 50_000 else 4)).bit_length())
            for old in kept:
                _insert(table, old)
    return [key for key in table if key is not None]


def _insert(table: list[str | None], key: str) -> None:
    place = perturbation = _hash(key)
    while table[place % len(table)] is not None:
        place = (5 * place + perturbation + 1) & _WORD
        perturbation >>= 5
    table[place % len(table)] = key


def _hash(text: str) -> int:
    value = ord(text[0]) << 7 if text else 0
    for character in text:
        value = (1_000_003 * value & _WORD) ^ ord(character)
    return value ^ len(text)
