"""What timing the device costs the program, and how fast its commands are read."""

import sys
import time

from benchmarks.measuring import HERE, heading, medians, recorded, report, workload
from benchmarks.recording import HOST_ONLY, bare, empty_subscriber, under
from tests.support import runtimes
from urtrace.analysis.batch import batches
from urtrace.analysis.commands import command_table

STEPS = 2000
# Times the loop inside the process: starting Python and building kernels would hide the cost.
TIMED_HEAT = f"""
import runpy, sys, time
for steps in (1, {STEPS}):
    sys.argv[1:], began = [str(steps)], time.perf_counter()
    runpy.run_path({str(HERE / "workloads/heat.py")!r})
print(time.perf_counter() - began)
"""


def device(_lttng, count, rounds):
    heading("A tiny launch with its device times, in ns")
    launches = count // 10
    for name, runtime in (("PoCL", runtimes.pocl()), ("Intel CPU", runtimes.intel_opencl())):
        command, env = [workload("cl_calls", *runtime.flags), "launch", launches], runtime.env
        ns = medians(
            rounds,
            bare=bare(command, env),
            host=under(recorded, command, env | HOST_ONLY, launches),
            ours=under(recorded, command, env, launches),
        )
        figures = f"bare {ns['bare']:.0f}, host only {ns['host']:.0f}, urtrace {ns['ours']:.0f}"
        report(f"cl_calls launch, {name}", figures, ns["ours"] / ns["bare"], "x", at_most=1.4)
    _heat(rounds)
    _reading(count)


def _heat(rounds):
    heading(f"The {STEPS:,} steps of heat.py, in seconds")
    command, sycl = [sys.executable, "-c", TIMED_HEAT], runtimes.dpnp()
    seconds = medians(
        rounds,
        bare=bare(command, sycl.env, field=-1),
        xpti=bare(command, sycl.env | empty_subscriber(sycl), field=-1),
        ours=under(recorded, command, sycl.env, STEPS, field=-1),
    )
    xpti, ours = (100 * (seconds[name] / seconds["bare"] - 1) for name in ("xpti", "ours"))
    figures = ", ".join(f"{name} {value:.2f}" for name, value in seconds.items())
    report("added", figures, ours, " %", at_most=max(3, xpti + 1))


def _reading(launches):
    heading("Reading commands")
    pocl = runtimes.pocl()
    command = [workload("cl_calls", *pocl.flags), "launch", launches]
    with recorded(command, pocl.env, launches) as (_, trace):
        began = time.perf_counter()
        rows = len(command_table(batches(trace)))
        seconds = time.perf_counter() - began
    report("commands a second", f"{rows:,} in {seconds:.2f} s", rows / seconds / 1e6, " M")
