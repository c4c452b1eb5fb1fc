"""Records programs that hang. The trace says when they do, so no timer has to guess."""

import contextlib
import subprocess
import time

import urtrace
from tests.support.running import command_for


def wait_inside(function, process, trace):
    """Until the trace shows a call of `function` that has not returned."""
    while process.poll() is None:
        with contextlib.suppress(urtrace.UrtraceError):  # it is no trace until the program starts
            calls = urtrace.open(trace).calls
            if function in set(calls["function"][calls["duration_ns"].isna()]):
                return
        time.sleep(0.02)
    raise AssertionError(f"it ended with status {process.returncode}, and not in {function}")


def kill_inside(function, command, trace, env):
    command, environment = command_for(command, trace, way="env", env=env)
    with subprocess.Popen(command, env=environment) as process:
        try:
            wait_inside(function, process, trace)
        finally:
            process.kill()
