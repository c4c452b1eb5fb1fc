"""What recording costs the traced program."""

import importlib.util
import time
from functools import partial
from pathlib import Path

from benchmarks.lttng import size_of
from benchmarks.measuring import HERE, heading, medians, recorded, report, workload
from tests.support import compile_c, run, runtimes

AHEAD = 5
HOST_ONLY = {"URTRACE_NO_DEVICE_TIMING": "1"}  # as LTTng is


def bare(command, env, field=0):
    return lambda: float(run(command, env=env).stdout.split()[field])


def under(recorder, command, env, calls, field=0):
    def measure():
        with recorder(command, env, calls) as (output, _):
            return float(output.split()[field])

    return measure


def against_lttng(name, command, env, calls, lttng, rounds, **statistic):
    """Report the added cost of a call, and return LTTng's."""
    ns = medians(
        rounds,
        bare=bare(command, env),
        ours=under(recorded, command, env, calls),
        peer=under(lttng.recorded, command, env, calls),
        **statistic,
    )
    ours, peer = ns["ours"] - ns["bare"], ns["peer"] - ns["bare"]
    figures = f"bare {ns['bare']:.1f}, urtrace +{ours:.1f}, LTTng +{peer:.1f}"
    report(name, figures, peer / ours, "x", at_least=AHEAD)
    return peer


def calls(lttng, count, rounds):
    heading("Added cost of a call with all its arguments, in ns")
    pocl, ur, hip = runtimes.pocl(), runtimes.ur("2026.1"), runtimes.hip("6.3")
    peers = [
        against_lttng(name, [*command, count], env, count, lttng, rounds)
        for name, command, env in [
            ("clSetKernelArg", [workload("cl_calls", *pocl.flags), "setarg"], pocl.env),
            ("urAdapterGetInfo, 2026.1", [workload("ur_calls", *ur.flags)], ur.env),
            ("hipRuntimeGetVersion, 6.3", [workload("hip_calls", *hip.flags)], hip.env),
            (
                "clEnqueueNDRangeKernel, 3D",
                [workload("cl_launch", *pocl.flags)],
                pocl.env | HOST_ONLY,
            ),
        ]
    ]
    # Long enough for such a machine to have given its free pages back.
    cold = partial(recorded, prepare=lambda: time.sleep(3))
    command = [workload("cl_calls", *pocl.flags), "setarg", count]
    ns = medians(rounds, bare=bare(command, pocl.env), ours=under(cold, command, pocl.env, count))
    added = ns["ours"] - ns["bare"]
    report("clSetKernelArg, after idling", f"urtrace +{added:.1f}", peers[0] / added, "x")
    _through_xpti(count, rounds, allowed=peers[1] / AHEAD)


def empty_subscriber(sycl):
    subscriber = compile_c(HERE / "peers/empty_subscriber.c", "-O2", "-shared", "-fPIC")
    return {
        "XPTI_TRACE_ENABLE": 1,
        "XPTI_FRAMEWORK_DISPATCHER": sycl.prefix / "lib/libxptifw.so",
        "XPTI_SUBSCRIBERS": subscriber,
        "UR_ENABLE_LAYERS": "UR_LAYER_TRACING",
    }


def _through_xpti(count, rounds, allowed):
    dpctl = Path(importlib.util.find_spec("dpctl").origin).parent
    flags = (f"-L{dpctl}", "-lDPCTLSyclInterface", f"-Wl,-rpath,{dpctl}")
    command, sycl = [workload("sycl_calls", *flags), count], runtimes.dpnp()
    ns = medians(
        rounds,
        bare=bare(command, sycl.env),
        empty=bare(command, sycl.env | empty_subscriber(sycl)),
        ours=under(recorded, command, sycl.env | {"URTRACE_API": "ur"}, count),
    )
    figures = f"bare {ns['bare']:.1f}, empty subscriber {ns['empty']:.1f}, urtrace {ns['ours']:.1f}"
    report("urDeviceGetInfo, XPTI", figures, ns["ours"] - ns["empty"], " ns", at_most=allowed)


def threads(lttng, count, rounds):
    heading("Added CPU time of clSetKernelArg by the number of threads, in the best round, in ns")
    pocl = runtimes.pocl()
    for number in (1, 2, 8, 64):
        # More would not fit LTTng's buffers, and it discards behind a thread that is preempted.
        each = count // 2 // number
        command = [workload("cl_threads", *pocl.flags), number, each]
        against_lttng(
            f"{number} thread(s)", command, pocl.env, number * each, lttng, rounds, pick=min
        )


def filters(_lttng, count, rounds):
    heading("Added cost of a clSetKernelArg that is left out, in ns")
    pocl = runtimes.pocl()
    command = [workload("cl_calls", *pocl.flags), "setarg", count * 5]
    ns = medians(
        rounds,
        bare=bare(command, pocl.env),
        filter=under(recorded, command, pocl.env | {"URTRACE_FILTER": "clFinish"}, 1),
        api=under(recorded, command, pocl.env | {"URTRACE_API": "hip"}, 0),
    )
    for option in ("filter", "api"):
        figures = f"bare {ns['bare']:.1f}, urtrace {ns[option]:.1f}"
        report(f"--{option}", figures, ns[option] - ns["bare"], " ns", at_most=5)


def space(lttng, count, rounds):
    heading("Space")
    pocl = runtimes.pocl()
    command = [workload("cl_calls", *pocl.flags), "setarg", count]
    with (
        recorded(command, pocl.env, count) as (_, ours),
        lttng.recorded(command, pocl.env, count) as (_, peer),
    ):
        figures = f"LTTng {size_of(peer) / count:.1f} B"
        report("disk for a clSetKernelArg", figures, size_of(ours) / count, " B", at_most=48)
    number = 8
    for each in (count // 20, count // 2):
        command = [workload("cl_threads", *pocl.flags), number, each]
        kib = medians(
            rounds,
            bare=bare(command, pocl.env, field=1),
            ours=under(recorded, command, pocl.env, number * each, field=1),
        )
        grown = (kib["ours"] - kib["bare"]) / number
        report("memory for a thread", f"after {each:,} calls", grown, " KiB", at_most=1024)
