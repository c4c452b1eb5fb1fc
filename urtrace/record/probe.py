"""Loads a library in a child process under the collector, which notes what it makes of it."""

import os
import subprocess
import sys
from typing import NamedTuple

from urtrace.record import activation
from urtrace.record.settings import Settings

_TIMEOUT_S = 60
_PROGRAM = os.path.join(os.path.dirname(__file__), "probe_program.py")


class Outcome(NamedTuple):
    loaded: bool
    text: str
    """What a driver calls itself, or why the library did not load."""


def probe(library: str, trace: str, *, is_driver: bool) -> Outcome:
    environment = activation.activated(Settings(output=trace), os.environ)
    environment["URTRACE_EAGER"] = "1"
    # An installation's libraries find each other only once its set-up script has run.
    search = [environment.get("LD_LIBRARY_PATH"), os.path.dirname(library)]
    environment["LD_LIBRARY_PATH"] = ":".join(filter(None, search))
    command = [sys.executable, "-IS", _PROGRAM, library, "driver" if is_driver else "runtime"]
    try:
        done = subprocess.run(
            command, env=environment, capture_output=True, timeout=_TIMEOUT_S, check=False
        )
    except subprocess.TimeoutExpired:
        return Outcome(loaded=False, text=f"it hung for {_TIMEOUT_S} s")
    if done.returncode < 0:
        return Outcome(loaded=False, text=f"it died of signal {-done.returncode}")
    said = (done.stderr if done.returncode else done.stdout).decode(errors="replace")
    return Outcome(loaded=not done.returncode, text=said.strip().rpartition("\n")[2])
