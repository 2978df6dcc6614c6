"""The one exception that users see."""


class UserError(Exception):
    """A mistake in a command, a config or a file. Its message names the cause and the mend."""


def is_foreseen(error: BaseException) -> bool:
    """Whether `explain` says all that a user needs. Anything else is a bug, with a traceback."""
    return isinstance(error, UserError | OSError) or _is_out_of_memory(error)


def _is_out_of_memory(error: BaseException) -> bool:
    from_jax = isinstance(error, RuntimeError) and "Out of memory" in str(error)
    return from_jax or isinstance(error, MemoryError)


def explain(error: BaseException) -> str:
    """A mistake, or a refusal by the operating system, in a plain line."""
    if isinstance(error, OSError) and error.strerror:
        where = f"Cannot use {error.filename}" if error.filename else "Cannot go on"
        return f"{where}: {error.strerror.lower()}."
    if _is_out_of_memory(error):
        return "Out of memory. Try a smaller algo.replay, algo.minibatch or cores."
    return str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
