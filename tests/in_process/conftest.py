import json
import sys
import textwrap

import pytest

from tests.support import run, runtimes

# `ask(n)` makes one call that carries n. `seen(recording)` gives the numbers that were recorded.
PRELUDE = """
import ctypes, json, os, sys, threading, warnings
import urtrace
warnings.simplefilter("error", urtrace.UrtraceWarning)

def load():
    global ask
    function = ctypes.CDLL("libOpenCL.so.1").clGetPlatformIDs
    ask = lambda number: function(number, (ctypes.c_void_p * 1000)(), None)

def seen(recording):
    return recording.trace.args("clGetPlatformIDs")["num_entries"].tolist()

def losses(recording):
    return dict(recording.trace.losses.values.tolist())

def answer(*values):
    print(json.dumps(values), flush=True)
"""


@pytest.fixture
def python(tmp_path):
    """Runs a script in a new interpreter, and gives what it passed to `answer`."""
    (temporary := tmp_path / "temporary").mkdir()

    def run_script(text, trace=None, env=None, **options):
        (script := tmp_path / "script.py").write_text(PRELUDE + textwrap.dedent(text))
        env = (runtimes.pocl().env if env is None else env) | {"TMPDIR": temporary}
        command = [sys.executable, script]
        done = run(command, trace, env=env, cwd=tmp_path, **options)
        return json.loads(done.stdout.splitlines()[-1])

    return run_script
