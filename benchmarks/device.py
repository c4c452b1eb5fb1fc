"""What timing the device costs the program, and how fast its commands are read."""

import os
import sys
import time

import numpy as np

from benchmarks.measuring import HERE, heading, recorded, report, workload
from benchmarks.recording import HOST_ONLY, bare, empty_subscriber, under
from tests.support import compile_c, runtimes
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
    pocl, intel = runtimes.pocl(), runtimes.intel_opencl()
    # Bare, a launch takes from 1.2 to 6 us as the driver's threads meet. On one core, with one
    # worker that does not preempt the program, it is steady, and the shortest that there is.
    steady = ["chrt", "--batch", 0, *on_cores(1)]
    for name, runtime, placement, env in [
        ("PoCL, one core", pocl, steady, {"POCL_MAX_PTHREAD_COUNT": 1}),
        ("PoCL, threads as they fall", pocl, [], {}),
        ("Intel CPU, one core", intel, steady, {}),
        ("Intel CPU, threads as they fall", intel, [], {}),
    ]:
        flags, launches = runtime.flags, count // 20
        tiny_launch(name, placement, flags, runtime.env | env, launches, 2 * rounds, at_most=1.4)
    _heat(rounds)
    _reading(count)


def on_cores(count):
    return ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[-count:]))]


def preloading(peer, *flags):
    return {"LD_PRELOAD": compile_c(HERE / f"peers/{peer}.c", "-O2", "-shared", "-fPIC", *flags)}


def in_turns(rounds, **contenders):
    """Each contender's result in every round. Who goes first changes from round to round."""
    names = list(contenders)
    results = {name: [] for name in names}
    for turn in range(rounds):
        for name in np.roll(names, turn):
            results[name].append(contenders[name]())
    return results


def tiny_launch(name, placement, flags, env, launches, rounds, **target):
    """Each ratio is the median of those within a round, where the machine changes least."""
    command = [*placement, workload("cl_calls", *flags), "launch", launches]
    ns = in_turns(
        rounds,
        bare=bare(command, env),
        driver=bare(command, env | preloading("own_timing", *flags)),
        host=under(recorded, command, env | HOST_ONLY, launches),
        ours=under(recorded, command, env, launches),
    )
    low, middle, high = np.percentile(ns["bare"], [0, 50, 100])
    heading(f"A tiny launch on {name}: bare {middle:.0f} ns, from {low:.0f} to {high:.0f}")
    for contender, label, goal in [
        ("driver", "timing itself, untraced", {}),
        ("host", "urtrace, no device timing", {}),
        ("ours", "urtrace", target),
    ]:
        low, middle, high = np.percentile(np.divide(ns[contender], ns["bare"]), [25, 50, 75])
        figures = f"{np.median(ns[contender]):.0f} ns; quartiles {low:.2f} to {high:.2f}x"
        report(label, figures, middle, "x", **goal)


def _heat(rounds):
    heading(f"The {STEPS:,} steps of heat.py, in seconds")
    command, sycl = [sys.executable, "-c", TIMED_HEAT], runtimes.dpnp()
    seconds = in_turns(
        rounds,
        bare=bare(command, sycl.env, field=-1),
        xpti=bare(command, sycl.env | empty_subscriber(sycl), field=-1),
        ours=under(recorded, command, sycl.env, STEPS, field=-1),
    )
    added = {name: 100 * (np.divide(seconds[name], seconds["bare"]) - 1) for name in seconds}
    xpti, ours = np.median(added["xpti"]), np.median(added["ours"])
    figures = f"bare {np.median(seconds['bare']):.1f}; XPTI {xpti:+.1f}%; ours from"
    figures += f" {added['ours'].min():+.0f} to {added['ours'].max():+.0f}%"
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
