"""How long summary, check and diff take."""

import sys

from benchmarks.measuring import HERE, calls_in, heading, medians, recorded, report, workload
from benchmarks.reading import seconds
from tests.support import URTRACE, runtimes

TARGET_SECONDS, TARGET_CALLS = 5, 10_000_000
HEAT_STEP_CALLS = 345  # about: dpnp polls


def analysing(_, count, rounds):
    count *= 5
    heading(f"Analysing {count:,} calls, in seconds")
    pocl, heat = runtimes.pocl(), (sys.executable, HERE / "workloads/heat.py")
    programs = {
        "one function": ([workload("cl_calls", *pocl.flags), "setarg", count], pocl),
        "a solver's loop": ([workload("cl_steps", *pocl.flags), count], pocl),
        "dpnp": ([*heat, count // HEAT_STEP_CALLS], runtimes.dpnp()),
    }
    for name, (program, runtime) in programs.items():
        with recorded(program, runtime.env, count // 2) as (_, trace):
            figures = f"{name}, {calls_in(trace):,} calls"
            taken = medians(
                min(rounds, 3),
                summary=seconds(URTRACE, "summary", trace),
                check=seconds(URTRACE, "check", trace),
                diff=seconds(URTRACE, "diff", trace, trace),
            )
        for command, time in taken.items():
            target = TARGET_SECONDS if count == TARGET_CALLS else None
            report(f"urtrace {command}", figures, time, " s", at_most=target)
