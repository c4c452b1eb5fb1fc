"""Whether timing is right on this machine's first OpenCL device, and whether it slows it."""

import os
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from difflib import ndiff
from functools import partial

import numpy as np

import urtrace
from benchmarks.device import in_turns, on_cores, preloading, tiny_launch
from benchmarks.measuring import HERE, heading, recorded, report
from tests.support import compile_c, run

FLAGS = ("-DCL_TARGET_OPENCL_VERSION=300", "-lOpenCL")
CLPEAK = ("clpeak", "-p", "0", "-d", "0")
KERNELS = ("--global-bandwidth", "--compute-sp", "--compute-dp", "--compute-integer")
CORES = 4


def gpu(_lttng, count, rounds):
    drivers = {name: value for name, value in os.environ.items() if name.startswith("OCL_ICD_")}
    _against_own_queries(drivers)
    tiny_launch("this device", on_cores(CORES), FLAGS, drivers, count // 100, rounds)
    _compare("kernels", _one_by_one(drivers, rounds, *KERNELS))
    _compare("launch latency", _one_by_one(drivers, 6 * rounds, "--kernel-latency"))
    _compare("transfers", _transfers_side_by_side(drivers, rounds))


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


def _bare(env, *tests, cores=CORES):
    return _results(run([*on_cores(cores), *CLPEAK, *tests], env=env).stdout)


def _traced(env, *tests, cores=CORES):
    command = [*on_cores(cores), *CLPEAK, *tests]
    with recorded(command, env, 1, prepare=lambda: None) as (output, trace):
        assert len(urtrace.open(trace).commands) > 0
        return _results(output)


def _one_by_one(env, rounds, *tests):
    runs = in_turns(rounds, bare=partial(_bare, env, *tests), ours=partial(_traced, env, *tests))
    return list(zip(runs["bare"], runs["ours"], strict=True))


def _transfers_side_by_side(env, rounds):
    """The host's memory bandwidth wanders by more within a run than runs differ."""
    env = env | preloading("taking_turns", *FLAGS)
    return [_pair_of_transfers(env, first=turn % 2) for turn in range(rounds)]


def _pair_of_transfers(env, first):
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        paths = [f"{folder}/bare", f"{folder}/ours"]
        for path in paths:
            os.mkfifo(path)
        pipes = [stack.enter_context(open(path, "r+b", buffering=0)) for path in paths]
        pipes[first].write(b"\0")
        pool = stack.enter_context(ThreadPoolExecutor())
        runs = []
        for way, own, other in (_bare, *paths), (_traced, *reversed(paths)):
            turns = {"OWN_TURN": own, "OTHER_TURN": other}
            # On more cores, transfers that do not block differ by 20% from process to process.
            runs.append(pool.submit(way, env | turns, "--transfer-bandwidth", cores=1))
        return [each.result() for each in runs]


def _compare(title, pairs):
    heading(f"clpeak's {title}, {len(pairs)} rounds: mean change, and its standard error")
    for name in pairs[0][0]:
        bare, ours = np.array([[each[name] for each in pair] for pair in pairs]).T
        changes = 100 * (ours / bare - 1)
        error = changes.std(ddof=min(1, len(pairs) - 1)) / len(pairs) ** 0.5
        figures = f"bare {np.median(bare):g}; {changes.mean():+.2f} ± {error:.2f}%"
        label = name.removeprefix("Transfer ").replace("enqueue", "")
        report(label, figures, abs(changes.mean()), " %", at_most=2)


def _results(output):
    results, section = {}, ""
    for line in output.splitlines():
        if title := re.fullmatch(r" {4}(\w+)[^:]*\(G\w+\)", line):
            section = title[1]
        elif (found := re.fullmatch(r" +(.*?) +: ([\d.]+)( us)?", line)) and (section or found[3]):
            results[found[1] if found[3] else f"{section} {found[1]}"] = float(found[2])
    return results
