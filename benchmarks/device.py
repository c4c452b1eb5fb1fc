"""What timing the device costs the program, and how fast its commands are read."""

import os
import sys
import tempfile
import time

import numpy as np

import urtrace
from benchmarks.measuring import HERE, heading, recorded, report, workload
from benchmarks.recording import HOST_ONLY, bare, empty_subscriber, under
from benchmarks.slices import seconds_in_slices
from tests.support import command_for, compile_c, runtimes
from urtrace.analysis.batch import batches
from urtrace.analysis.commands import command_table

STEPS = 2000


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
    heading(f"heat.py with {STEPS:,} steps, from start to exit")
    added = np.array([_added_to_heat(turn) for turn in range(rounds)])
    xpti, ours = added.mean(axis=0)
    error = np.std(added[:, 1] - added[:, 0], ddof=min(1, rounds - 1)) / rounds**0.5
    figures = f"XPTI alone {xpti:+.1f}%; the gap's standard error {error:.1f}"
    report("added", figures, ours, " %", at_most=max(3, xpti + 1))


def _added_to_heat(turn):
    """The percentages that XPTI alone and urtrace add."""
    command, sycl = [sys.executable, HERE / "workloads/heat.py", STEPS], runtimes.dpnp()
    with tempfile.TemporaryDirectory() as trace:
        contenders = {
            "bare": command_for(command, env=sycl.env),
            "xpti": command_for(command, env=sycl.env | empty_subscriber(sycl)),
            "ours": command_for(command, trace, way="preload", env=sycl.env),
        }
        seconds = seconds_in_slices({n: contenders[n] for n in np.roll([*contenders], turn)})
        recorded = urtrace.open(trace)
        assert len(recorded.commands) > STEPS
        assert recorded.losses.empty, recorded.losses
    return [100 * (seconds[name] / seconds["bare"] - 1) for name in ("xpti", "ours")]


def _reading(launches):
    heading("Reading commands")
    pocl = runtimes.pocl()
    command = [workload("cl_calls", *pocl.flags), "launch", launches]
    with recorded(command, pocl.env, launches) as (_, trace):
        began = time.perf_counter()
        rows = len(command_table(batches(trace)))
        seconds = time.perf_counter() - began
    report("commands a second", f"{rows:,} in {seconds:.2f} s", rows / seconds / 1e6, " M")
