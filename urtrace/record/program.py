"""Runs a program as a child that cannot tell: same descriptors, signals and process group."""

import contextlib
import errno
import os
import signal
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import NoReturn

from urtrace.record.status import CannotRunError
from urtrace.record.witness import Witness

_CATCHABLE = signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}
_STOPS = (signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU)


def find(name: str, environment: Mapping[str, str]) -> str:
    """The file that a shell would execute for a command's name."""
    directories = [""] if "/" in name else os.get_exec_path(environment)
    paths = [os.path.join(directory or os.curdir, name) for directory in directories]
    for path in paths:
        if os.path.isfile(path) and os.access(path, os.X_OK):
            return name if "/" in name else path
    there = os.path.exists(name) if "/" in name else any(map(os.path.isfile, paths))
    raise CannotRunError(name, errno.EACCES if there else errno.ENOENT)


class Program:
    """A running child. Signals are blocked here until it ends, and `wait` passes them on.

    Start it before any thread, so that every thread inherits the blocked signals.
    """

    def __init__(self, path: str, command: Sequence[str], environment: Mapping[str, str]) -> None:
        self._status: int | None = None
        self._stopped = False
        self._stop_signal: int | None = None
        self._mask = signal.pthread_sigmask(signal.SIG_BLOCK, _CATCHABLE)
        # With SIGCHLD ignored, the kernel would throw the exit status away.
        on_child = signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        failure, report = os.pipe()
        self.pid = os.fork()
        if self.pid == 0:
            signal.signal(signal.SIGCHLD, on_child)
            _become(path, command, environment, self._mask, report)
        os.close(report)
        number = os.read(failure, 1)
        os.close(failure)
        if number:
            os.waitpid(self.pid, 0)
            self._unblock()
            raise CannotRunError(command[0], number[0], missing="its interpreter is")
        _drop_inherited_descriptors()
        self._witness = Witness(self.pid, command)

    def wait(self, timeout: float | None = None) -> int | None:
        """The exit status, -N for death by signal N, or None if it runs on after `timeout`."""
        deadline = None if timeout is None else time.monotonic() + timeout
        while self._status is None:
            if deadline is None:
                received = signal.sigwaitinfo(_CATCHABLE)
            elif got := signal.sigtimedwait(_CATCHABLE, max(0, deadline - time.monotonic())):
                received = got
            else:
                return None
            if received.si_signo != signal.SIGCHLD:
                self._pass_on(received.si_signo, received.si_pid)
            self._follow_state()
        return self._status

    def _pass_on(self, number: int, sender: int) -> None:
        if sender == os.getpid():  # our own SIGPIPE or SIGXFSZ
            return
        if number in _STOPS:
            self._stop_signal = number
        elif number == signal.SIGCONT:
            self._stop_signal = None
        to_group = self._witness.also_got(number, sender)
        # The witness merges repeats that come quickly, so we must too.
        while to_group and signal.sigtimedwait([number], 0):
            self._witness.also_got(number, sender)
        # Bare, a program in our place at the head of the group could not have left it.
        slipped_away = os.getpgid(self.pid) != os.getpgrp() == os.getpid()
        if to_group and not slipped_away:
            return
        for_parent = sender == self.pid and not to_group
        with contextlib.suppress(PermissionError):
            os.kill(os.getppid() if for_parent else self.pid, number)

    def _follow_state(self) -> None:
        pid, state = os.waitpid(self.pid, os.WNOHANG | os.WUNTRACED | os.WCONTINUED)
        if pid and (os.WIFEXITED(state) or os.WIFSIGNALED(state)):
            self._status = os.waitstatus_to_exitcode(state)
            self._witness.dismiss()
            self._unblock()
            return
        if pid:
            self._stopped = os.WIFSTOPPED(state)
        # Only when the whole job was asked to stop: whoever stops the program alone will wake
        # the program alone.
        if self._stopped and self._stop_signal:
            os.kill(os.getpid(), self._stop_signal)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [self._stop_signal])
            signal.pthread_sigmask(signal.SIG_BLOCK, [self._stop_signal])
            self._stop_signal = None

    def _unblock(self) -> None:
        while signal.sigtimedwait(_CATCHABLE, 0):
            pass  # meant for the program, which is gone
        signal.pthread_sigmask(signal.SIG_SETMASK, self._mask)


def _become(
    path: str,
    command: Sequence[str],
    environment: Mapping[str, str],
    mask: Iterable[int],
    report: int,
) -> NoReturn:
    try:
        # Undo what Python did to itself at start-up.
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        if callable(signal.getsignal(signal.SIGINT)):
            signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        try:
            os.execve(path, list(command), environment)
        except OSError as error:
            if error.errno != errno.ENOEXEC or _is_binary(path):
                raise
            os.execve("/bin/sh", ["sh", path, *command[1:]], environment)
    except OSError as error:
        os.write(report, bytes([error.errno or errno.EINVAL]))
    finally:
        os._exit(126)


def _is_binary(path: str) -> bool:
    with open(path, "rb") as file:
        return b"\0" in file.readline(80)


def _drop_inherited_descriptors() -> None:
    """A pipe or a lock that the program closes must not stay open here."""
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        with contextlib.suppress(OSError):  # the listing's own is closed by now
            if descriptor > 2 and os.get_inheritable(descriptor):
                os.close(descriptor)
