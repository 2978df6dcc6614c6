"""When two pieces of a table's text are the same, and what is safe to show of them."""

import re
import unicodedata

_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff\ud800-\udfff]")
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def tidy(text: str) -> str:
    """One line, singly spaced, with nothing in it that a terminal would obey."""
    if not text.isprintable():
        text = _CONTROLS.sub(" ", _INVISIBLE.sub("", _TERMINAL_CODES.sub("", text)))
    return unicodedata.normalize("NFC", " ".join(text.split()))


def fold(text: str) -> str:
    """Equal for spellings that differ only in case, in width or in a closing full stop."""
    folded = unicodedata.normalize("NFKC", text).upper().casefold().replace("i\u0307", "i")
    return folded.removesuffix(".") or folded


def words(text: str) -> list[str]:
    """Runs of letters and digits, in lower case. Unlike `\\w`, this keeps combining marks."""
    kept = (c if unicodedata.category(c)[0] in "LMN" else " " for c in text.lower())
    return "".join(kept).split()


def some(items: list[str], shown: int = 4) -> str:
    more = f" and {len(items) - shown:,} more" if len(items) > shown else ""
    return ", ".join(items[:shown]) + more
