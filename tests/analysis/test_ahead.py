"""Reading on another core changes no result, and hides no failure."""

import sys
import threading

import pytest

from tests.support import run
from urtrace.analysis.ahead import read_ahead

APART = """
import os, signal
from urtrace.analysis.ahead import read_apart
from urtrace.errors import UrtraceError

def items():
    yield from (bytes(1 << 20), None)
    {ending}

seen = []
try:
    for item in read_apart(items()):
        seen.append(item and len(item))
except UrtraceError as error:
    seen.append(str(error))
print(seen)
"""


@pytest.mark.parametrize(
    ("ending", "told"),
    [
        ("pass", []),
        ("raise UrtraceError('forged')", ["forged"]),
        (
            "os.kill(os.getpid(), signal.SIGKILL)",
            ["a process that read the trace died: is memory short?"],
        ),
    ],
)
def test_a_forked_reader_ends_as_it_would_here(ending, told):
    done = run([sys.executable, "-c", APART.format(ending=ending)])
    assert done.stdout == f"{[1 << 20, None, *told]}\n"


def test_reading_ahead_can_be_ended_from_its_own_thread():
    left, ended, errors = threading.Event(), threading.Event(), []

    def items():
        yield 1
        left.wait()
        try:
            ahead.close()  # as the garbage collector may
        except RuntimeError as error:
            errors.append(error)
        ended.set()

    ahead = read_ahead(items())
    assert next(ahead) == 1
    left.set()
    ended.wait()
    assert errors == []
