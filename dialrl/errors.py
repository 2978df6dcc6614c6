"""The one exception that users see."""


class UserError(Exception):
    """A mistake in a command, a config or a file. Its message names the cause and the mend."""


def explain(error: BaseException) -> str:
    """A mistake, or a refusal by the operating system, in a plain line."""
    if isinstance(error, OSError) and error.strerror:
        where = f"Cannot use {error.filename}" if error.filename else "Cannot go on"
        return f"{where}: {error.strerror.lower()}."
    return str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
