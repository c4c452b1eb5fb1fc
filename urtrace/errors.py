class UrtraceError(Exception):
    """Bad input or a failure that the user can act on. The message is one line."""
