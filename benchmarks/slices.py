"""Times whole programs against each other on a machine whose speed drifts.

The programs take turns of a fraction of a second, so each meets the same drift. One after another,
runs of the same program differ several times as much.
"""

import os
import select
import signal
import subprocess
import time

SLICE_SECONDS = 0.1


def seconds_in_slices(contenders):
    """How long each `(command, env)` runs, not counting the time that it is stopped."""
    waiting, running, seconds = dict(contenders), {}, dict.fromkeys(contenders, 0.0)
    try:
        while names := [*waiting, *running]:
            name = min(names, key=seconds.get)
            began = time.perf_counter()
            if name in waiting:
                command, env = waiting.pop(name)
                quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
                running[name] = subprocess.Popen(command, env=env, process_group=0, **quiet)
            if _run_a_slice(running[name]):
                assert running.pop(name).returncode == 0, f"{name} failed"
            seconds[name] += time.perf_counter() - began
    finally:
        for process in running.values():
            os.killpg(process.pid, signal.SIGKILL)
    return seconds


def _run_a_slice(process):
    """Whether it has ended."""
    ending = os.pidfd_open(process.pid)
    os.killpg(process.pid, signal.SIGCONT)
    ended = select.select([ending], [], [], SLICE_SECONDS)[0]
    os.close(ending)
    if ended:
        process.wait()
    else:
        os.killpg(process.pid, signal.SIGSTOP)
    return bool(ended)
