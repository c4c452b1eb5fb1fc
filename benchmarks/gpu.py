"""Whether timing is right on this machine's first OpenCL device, and whether it slows it."""

import os
import re
import statistics

import numpy as np

import urtrace
from benchmarks.measuring import HERE, heading, medians, recorded, report, workload
from benchmarks.recording import bare, under
from tests.support import compile_c, run

FLAGS = ("-DCL_TARGET_OPENCL_VERSION=300", "-lOpenCL")
CLPEAK = ("--global-bandwidth", "--compute-sp", "--compute-dp", "--compute-integer")


def gpu(_lttng, count, rounds):
    drivers = {name: value for name, value in os.environ.items() if name.startswith("OCL_ICD_")}
    _against_own_queries(drivers)
    heading("A tiny launch, in ns")
    launches = count // 20
    command = [workload("cl_calls", *FLAGS), "launch", launches]
    ns = medians(
        rounds, bare=bare(command, drivers), ours=under(recorded, command, drivers, launches)
    )
    figures = f"bare {ns['bare']:.0f}, urtrace {ns['ours']:.0f}"
    report("cl_calls launch", figures, ns["ours"] / ns["bare"], "x")
    _clpeak(drivers, rounds, *CLPEAK, "--kernel-latency")
    _clpeak(drivers, rounds, "--transfer-bandwidth")


def _against_own_queries(drivers):
    heading("Difference from the program's own event queries, in ns")
    command = [compile_c(HERE.parent / "tests/device/opencl.c", *FLAGS), "profiled"]
    with recorded(command, drivers, 1) as (output, trace):
        ours = urtrace.open(trace).commands[["start_ns", "end_ns"]].to_numpy(np.int64)
    theirs = np.array(output.split(), np.int64).reshape(-1, 2)
    figures = f"{len(ours)} kernels of {np.diff(theirs).min()} to {np.diff(theirs).max()} ns"
    report("duration, at worst", figures, abs(np.diff(ours) - np.diff(theirs)).max(), " ns")
    starts = ours[:, 0] - ours[0, 0] - (theirs[:, 0] - theirs[0, 0])
    report("start, at worst", "counted from the first kernel's", abs(starts).max(), " ns")


def _clpeak(drivers, rounds, *tests):
    command = ["clpeak", "-p", "0", "-d", "0", *tests]
    without, traced = [], []
    for _ in range(rounds):
        without.append(_results(run(command, env=drivers).stdout))
        with recorded(command, drivers, 1) as (output, _):
            traced.append(_results(output))
    heading(f"clpeak on {re.search('Device: (.*)', output)[1]}: change, and the bare runs' range")
    for name in without[0]:
        before, after = ([results[name] for results in runs] for runs in (without, traced))
        old, new = statistics.median(before), statistics.median(after)
        figures = f"bare {old:g}, urtrace {new:g}, range {100 * np.ptp(before) / old:.1f}%"
        report(
            name.removeprefix("Transfer ").replace("enqueue", ""),
            figures,
            abs(100 * (new / old - 1)),
            " %",
            at_most=2,
        )


def _results(output):
    results, section = {}, ""
    for line in output.splitlines():
        if title := re.fullmatch(r" {4}(\w+)[^:]*\(G\w+\)", line):
            section = title[1]
        elif (found := re.fullmatch(r" +(.*?) +: ([\d.]+)( us)?", line)) and section:
            results[found[1] if found[3] else f"{section} {found[1]}"] = float(found[2])
    return results
