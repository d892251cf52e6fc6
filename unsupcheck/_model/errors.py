"""The one error that users are meant to see."""


class UsageError(Exception):
    """The subject, an option or a file cannot be used. The message says why; the exit code is 2."""
