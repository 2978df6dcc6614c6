"""The mistakes that users see, and how each is put into words."""

import sysconfig
import traceback
from pathlib import Path

# The top-level packages that users' presets name. Those that are installed lie among libraries.
user_packages: set[str] = set()

_MOST_FRAMES = 8


class UserError(Exception):
    """A mistake in a command, a config or a file. Its message names the cause and the mend."""


class Notice(UserWarning):
    """A choice that dialrl made for the user, who may want another."""


def is_out_of_memory(error: BaseException) -> bool:
    from_jax = isinstance(error, RuntimeError) and "out of memory" in str(error).lower()
    return from_jax or isinstance(error, MemoryError)


def is_foreseen(error: BaseException) -> bool:
    """Whether `explain` says all that a user needs. Anything else is a bug in dialrl."""
    is_plain = isinstance(error, UserError | OSError | SyntaxError) or is_out_of_memory(error)
    return is_plain or bool(_user_frames(error))


def explain(error: BaseException) -> str:
    """A mistake in plain words. One in the user's own code comes with their part of the stack."""
    if isinstance(error, UserError):
        return str(error)
    if is_out_of_memory(error):
        return "Out of memory. Free some, or use smaller sizes or fewer cores."
    if (frames := _user_frames(error)) or isinstance(error, SyntaxError):
        stack = traceback.format_list(frames[-_MOST_FRAMES:])
        text = "".join(stack + traceback.format_exception_only(error))
        lines = text.partition("-" * 20 + "\nFor simplicity, JAX")[0].splitlines()
        kept = [line[:300] for line in lines if line.strip()]
        return "\n".join(["Traceback of your code (most recent call last):", *kept[:40]])
    if isinstance(error, OSError) and error.strerror:
        where = f"Cannot use {error.filename}" if error.filename else "Cannot go on"
        return f"{where}: {error.strerror.lower()}."
    return f"{type(error).__name__}: {error}"


def _user_frames(error: BaseException) -> list[traceback.FrameSummary]:
    """The frames that are neither dialrl's, nor Python's, nor an installed library's."""
    libraries = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
    frames = traceback.walk_tb(error.__traceback__)
    kept = []
    for (frame, _), summary in zip(frames, traceback.extract_tb(error.__traceback__), strict=False):
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        file = Path(summary.filename)
        is_library = "site-packages" in file.parts or any(map(file.is_relative_to, libraries))
        if package in user_packages or (package != "dialrl" and not is_library and file.is_file()):
            kept.append(summary)
    return kept
