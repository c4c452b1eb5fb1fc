"""How long summary, check and diff take."""

from benchmarks.measuring import heading, medians, recorded, report, workload
from benchmarks.reading import seconds
from tests.support import URTRACE, runtimes

TARGET_SECONDS, TARGET_CALLS = 5, 10_000_000


def analysing(_, count, rounds):
    count *= 5
    heading(f"Analysing {count:,} calls, in seconds")
    pocl = runtimes.pocl()
    programs = {
        "one function": [workload("cl_calls", *pocl.flags), "setarg", count],
        "a solver's loop": [workload("cl_steps", *pocl.flags), count],
    }
    for name, program in programs.items():
        with recorded(program, pocl.env, count) as (_, trace):
            taken = medians(
                min(rounds, 3),
                summary=seconds(URTRACE, "summary", trace),
                check=seconds(URTRACE, "check", trace),
                diff=seconds(URTRACE, "diff", trace, trace),
            )
        for command, time in taken.items():
            target = TARGET_SECONDS if count == TARGET_CALLS else None
            report(f"urtrace {command}", name, time, " s", at_most=target)
