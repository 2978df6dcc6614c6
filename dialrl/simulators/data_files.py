"""Reading the JSON and the pickles that simulators come with, without running anything in them."""

import io
import json
import pickle
from pathlib import Path
from typing import Any

from dialrl.errors import UserError
from dialrl.files import read_regular

MAX_BYTES = 32 * 2**20


# The pure-Python reader, because the C one allocates a table as large as any index in the file.
class _DataUnpickler(pickle._Unpickler):
    """Builds lists, dicts, strings and numbers. Every other object needs `find_class`."""

    takes_counters = False

    def find_class(self, module: str, name: str) -> Any:
        dotted = f"{module}.{name}"
        if self.takes_counters and dotted == "collections.Counter":
            return lambda counts=(): dict(counts)  # a pickle could alter the class itself
        if not dotted.replace(".", "").isidentifier():  # text that happens to start with c or i
            raise pickle.UnpicklingError
        raise UserError(f"names the class or function {dotted[:200]!r}")


def read_bytes(path: Path) -> bytes:
    try:
        content = read_regular(path, MAX_BYTES)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if not content.strip():
        raise UserError(f"{path} is empty. Copy or fetch it again.")
    return content


def read_data(path: Path, *, counters: bool = False) -> Any:
    """A Python 2 or 3 pickle of plain data, or JSON, whatever the file is called.

    With `counters`, each `collections.Counter` in a pickle is read as a dict.
    """
    content = read_bytes(path)
    try:
        if content.lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"{", b"[")):
            return json.loads(content)
        if content.startswith(b"("):  # the text protocol, which a Windows checkout rewrites
            content = content.replace(b"\r\n", b"\n")
        unpickler = _DataUnpickler(io.BytesIO(content), encoding="utf-8")
        unpickler.takes_counters = counters
        return unpickler.load()
    except UserError as refusal:
        raise UserError(
            f"{path} {refusal}, and loading that could run code. "
            f"Save it with only lists, dicts{', Counters' * counters} and strings."
        ) from None
    except UnicodeDecodeError:
        raise UserError(f"{path} holds text that is not UTF-8. Save it as UTF-8.") from None
    except json.JSONDecodeError as error:
        raise UserError(
            f"{path} is cut off or not valid JSON: {error}. Copy or fetch it again."
        ) from None
    except Exception:  # a damaged pickle may raise anything
        raise UserError(
            f"{path} is cut off, damaged, or neither a pickle nor JSON. Copy or fetch it again."
        ) from None
