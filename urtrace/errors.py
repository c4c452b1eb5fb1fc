class UrtraceError(Exception):
    """Bad input or a failure that the user can act on. The message is one line."""


class UrtraceWarning(UserWarning):
    """Something that the user asked for will be missing from the trace."""
