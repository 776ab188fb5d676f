"""The one kind of error that users are meant to see."""


class DarkcatError(Exception):
    """A usage or set-up problem. The message names the cause and the fix in one or two lines."""
