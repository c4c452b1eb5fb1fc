"""How fast a trace is read, against babeltrace2 on LTTng's trace of the same calls."""

import subprocess
import sys
import time

from benchmarks.measuring import heading, medians, recorded, report, workload
from tests.support import URTRACE, run, runtimes

_LOAD = """
import sys, time, urtrace
urtrace.open(sys.argv[2]).calls  # a tiny trace first, for the imports
start = time.perf_counter()
urtrace.open(sys.argv[1]).calls
print(time.perf_counter() - start)
"""


def seconds(*command):
    def measure():
        start = time.perf_counter()
        run(command, stdout=subprocess.DEVNULL, timeout=None)
        return time.perf_counter() - start

    return measure


def reading(lttng, count, rounds):
    count *= 5
    heading(f"Reading {count:,} calls, in millions a second")
    pocl = runtimes.pocl()
    program = workload("cl_calls", *pocl.flags)
    with (
        recorded([program, "setarg", count], pocl.env, count) as (_, ours),
        recorded([program, "setarg", 1], pocl.env, 1) as (_, tiny),
        lttng.recorded([program, "setarg", count], pocl.env, count) as (_, peer),
    ):
        load = (sys.executable, "-c", _LOAD, ours, tiny)
        taken = medians(
            min(rounds, 3),
            calls=lambda: float(run(load).stdout),
            process=seconds(*load),
            decode=seconds("babeltrace2", "--output-format=dummy", peer),
            log=seconds(URTRACE, "log", ours),
            text=seconds("babeltrace2", peer),
        )
    for name, mine, theirs, target in [
        ("trace.calls", "calls", "decode", 5),
        ("  with Python's start-up", "process", "decode", None),
        ("urtrace log", "log", "text", 5),
    ]:
        rates = [count / taken[contender] / 1e6 for contender in (mine, theirs)]
        figures = f"urtrace {rates[0]:.2f}, babeltrace2 {rates[1]:.2f}"
        report(name, figures, rates[0] / rates[1], "x", at_least=target)
