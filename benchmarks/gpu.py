"""Whether timing is right on this machine's first OpenCL device, and whether it slows it."""

import os
import re
from difflib import ndiff

import numpy as np

import urtrace
from benchmarks.device import in_turns, on_cores, preloading, tiny_launch
from benchmarks.measuring import HERE, heading, recorded, report
from tests.support import compile_c, run

FLAGS = ("-DCL_TARGET_OPENCL_VERSION=300", "-lOpenCL")
CLPEAK = ("--global-bandwidth", "--compute-sp", "--compute-dp", "--compute-integer")
CORES = 4


def gpu(_lttng, count, rounds):
    drivers = {name: value for name, value in os.environ.items() if name.startswith("OCL_ICD_")}
    _against_own_queries(drivers)
    tiny_launch("this device", on_cores(CORES), FLAGS, drivers, count // 100, rounds)
    _clpeak("kernels", drivers, rounds, *CLPEAK, "--kernel-latency")
    # The host's memory bandwidth wanders by several percent, which only many runs average out.
    small = drivers | preloading("small_buffers", *FLAGS)
    _clpeak("transfers of 128 MiB", small, 5 * rounds, "--transfer-bandwidth")
    _clpeak("transfers", drivers, rounds, "--transfer-bandwidth")


def _against_own_queries(drivers):
    heading("Difference from the program's own event queries, in ns")
    scenes = compile_c(HERE.parent / "tests/device/opencl.c", *FLAGS)
    with recorded([scenes, "profiled"], drivers, 1) as (output, trace):
        ours = urtrace.open(trace).commands[["start_ns", "end_ns"]].to_numpy(np.int64)
    theirs = np.array(output.split(), np.int64).reshape(-1, 2)
    figures = f"{len(ours)} kernels of {np.diff(theirs).min()} to {np.diff(theirs).max()} ns"
    report("duration, at worst", figures, abs(np.diff(ours) - np.diff(theirs)).max(), " ns")
    starts = ours[:, 0] - ours[0, 0] - (theirs[:, 0] - theirs[0, 0])
    report("start, at worst", "counted from the first kernel's", abs(starts).max(), " ns")
    untraced = run([scenes, "queries"], env=drivers).stdout.splitlines()
    with recorded([scenes, "queries"], drivers, 1) as (output, _):
        changed = sum(line[0] == "-" for line in ndiff(untraced, output.splitlines()))
    report("answers that differ from bare", f"of {len(untraced)}", changed, "", at_most=0)


def _clpeak(title, env, rounds, *tests):
    command = [*on_cores(CORES), "clpeak", "-p", "0", "-d", "0", *tests]

    def untraced():
        return _results(run(command, env=env).stdout)

    def traced():
        with recorded(command, env, 1, prepare=lambda: None) as (output, _):
            return _results(output)

    runs = in_turns(rounds, bare=untraced, again=untraced, ours=traced)
    heading(f"clpeak's {title}, {rounds} rounds: median change, beside that of a second bare run")
    for name in runs["bare"][0]:
        before, again, ours = (np.array([each[name] for each in runs[who]]) for who in runs)
        noise, change = (100 * np.median(after / before - 1) for after in (again, ours))
        figures = f"{np.median(before):g}; urtrace {change:+.2f}%, bare {noise:+.2f}%"
        label = name.removeprefix("Transfer ").replace("enqueue", "")
        report(label, figures, abs(change), " %", at_most=2)


def _results(output):
    results, section = {}, ""
    for line in output.splitlines():
        if title := re.fullmatch(r" {4}(\w+)[^:]*\(G\w+\)", line):
            section = title[1]
        elif (found := re.fullmatch(r" +(.*?) +: ([\d.]+)( us)?", line)) and (section or found[3]):
            results[found[1] if found[3] else f"{section} {found[1]}"] = float(found[2])
    return results
