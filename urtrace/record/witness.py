"""Tells a signal sent to the launcher alone from one sent to its whole process group.

The kernel does not say which it was, and the program must get each signal once. So a third
process of the group blocks every signal, and is asked whether it got the same one.
"""

import contextlib
import os
import signal
import sys
from collections.abc import Sequence

# How long a sender may take between two processes, as a batch system does. A signal for the
# launcher alone reaches the program this much later.
_SPREAD_S = 0.05
_WORDS_SHOWN = 32

_SCRIPT = f"""
import os, sys, _signal
while asked := os.read(0, 1):
    got = _signal.sigtimedwait(asked, {_SPREAD_S})
    os.write(1, b"%d" % (got.si_pid if got else -1))
os.kill(int(sys.argv[1]), _signal.SIGKILL)
"""


class Witness:
    """Start it with all signals blocked. If the launcher is killed, it kills the program."""

    def __init__(self, program: int, command: Sequence[str]) -> None:
        their_input, self._questions = os.pipe()
        self._answers, their_output = os.pipe()
        # With the program's words and none of ours, `pkill -f` finds both or neither.
        python = os.path.realpath(sys.executable)
        self._pid = os.posix_spawn(
            python,
            [python, "-ISc", _SCRIPT, str(program), *command[:_WORDS_SHOWN]],
            os.environ,
            file_actions=[
                (os.POSIX_SPAWN_DUP2, their_input, 0),
                (os.POSIX_SPAWN_DUP2, their_output, 1),
                (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0),
            ],
        )
        os.close(their_input)
        os.close(their_output)

    def also_got(self, number: int, sender: int) -> bool:
        with contextlib.suppress(BrokenPipeError):
            os.write(self._questions, bytes([number]))
        return os.read(self._answers, 32) == b"%d" % sender

    def dismiss(self) -> None:
        os.kill(self._pid, signal.SIGKILL)
        os.waitpid(self._pid, 0)
        os.close(self._questions)
        os.close(self._answers)
