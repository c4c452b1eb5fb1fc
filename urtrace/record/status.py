"""Exit statuses, as a shell would give them for the bare program."""

import errno
import os
import resource
import signal

from urtrace.errors import UrtraceError


class CannotRunError(UrtraceError):
    """The command was not found (127) or could not be executed (126)."""

    def __init__(self, name: str, number: int, missing: str = "command") -> None:
        reason = f"{missing} not found" if number == errno.ENOENT else os.strerror(number)
        super().__init__(f"{name}: {reason}")
        self.status = 127 if number == errno.ENOENT else 126


def die_of(number: int) -> int:
    """Die of a signal. Process 1 of a container cannot, and gets a shell's status for it."""
    # A core of ours would overwrite the program's. A limit of 1 also turns off piped cores.
    _, most = resource.getrlimit(resource.RLIMIT_CORE)
    resource.setrlimit(resource.RLIMIT_CORE, (1 if most else 0, most))
    if number in signal.valid_signals() - {signal.SIGKILL}:
        signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [number])
    os.kill(os.getpid(), number)
    return 128 + number
