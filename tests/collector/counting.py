"""Drives counting.c, whose own counters say how many calls the trace must hold."""

import contextlib
import subprocess
import time

import numpy as np

import urtrace
from tests.collector.programs import lost, on_stand_in
from tests.support import command_for


def start(folder, threads, calls, env=None, wrapper=(), **options):
    """The running program, and a row of (begun, returned) for each of its threads."""
    counters = np.memmap(folder / "counters", np.int64, "w+", shape=(threads, 8))[:, :2]
    command = [*wrapper, on_stand_in("counting.c"), folder / "counters", threads, calls]
    command, environment = command_for(command, folder / "t", way="preload", env=env)
    return subprocess.Popen(command, env=environment, text=True, **options), counters


@contextlib.contextmanager
def on_cue(folder, env=None, **options):
    """Gives a function that has the program make that many calls."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    program, _ = start(folder, 1, -1, env, **pipes, **options)

    def call(count):
        print(count, file=program.stdin, flush=True)
        assert program.stdout.readline() == "done\n"

    with program:
        yield call
    assert program.returncode == 0


def kill_and_check(folder, after, number, threads=8):
    """Kill the program `after` seconds into its calls. Returns how many were recorded."""
    program, counters = start(folder, threads, 0)
    while not counters[:, 1].any():
        assert program.poll() is None
    time.sleep(after)
    program.send_signal(number)
    assert program.wait() == -number
    begun, returned = counters.sum(axis=0)
    trace = urtrace.open(folder / "t")
    assert returned <= trace.calls["duration_ns"].count() <= len(trace.calls) <= begun
    assert lost(trace) == 0
    return len(trace.calls)
