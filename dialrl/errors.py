"""The one exception that users see."""


class UserError(Exception):
    """A mistake in a command, a config or a file. Its message names the cause and the mend."""
