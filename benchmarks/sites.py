"""What --stacks adds to a call, and what urtrace.record() leaves behind between its blocks."""

import importlib.util
import sys
from pathlib import Path

from benchmarks.measuring import HERE, heading, medians, recorded, report, workload
from benchmarks.recording import bare, under
from tests.support import runtimes


def sites(_lttng, count, rounds):
    heading("Added cost of --stacks, in ns a call")
    pocl, dpctl = runtimes.pocl(), Path(importlib.util.find_spec("dpctl").origin).parent
    sycl = workload("sycl_calls", f"-L{dpctl}", "-lDPCTLSyclInterface", f"-Wl,-rpath,{dpctl}")
    python = [sys.executable, HERE / "workloads/python_calls.py"]
    for name, command, env in [
        ("C", [workload("cl_calls", *pocl.flags), "setarg"], pocl.env),
        ("SYCL, out through libsycl", [sycl], runtimes.dpnp().env),
        ("Python, 7 frames", python, pocl.env),
    ]:
        ns = medians(
            rounds,
            plain=under(recorded, [*command, count], env, count),
            sited=under(recorded, [*command, count], env | {"URTRACE_STACKS": 1}, count),
        )
        figures = f"traced {ns['plain']:.0f}, with sites {ns['sited']:.0f}"
        report(name, figures, ns["sited"] - ns["plain"], " ns", at_most=1000)
    ns = medians(
        rounds,
        bare=bare([*python, count], pocl.env),
        between=bare([*python, count, "between"], pocl.env),
    )
    report(
        "between blocks of record()", f"bare {ns['bare']:.0f}", ns["between"] - ns["bare"], " ns"
    )
