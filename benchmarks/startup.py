"""How long it takes until the traced program runs."""

import functools
import tempfile
import time

from benchmarks.measuring import heading, medians, report, workload
from benchmarks.reading import seconds
from tests.support import URTRACE, run


def startup(_lttng, _count, rounds):
    heading("Start-up, in ms")
    program = workload("started")

    def until_main(way):
        with tempfile.TemporaryDirectory() as folder:
            start = time.monotonic_ns()
            return (int(run([program], f"{folder}/trace", way=way).stdout) - start) / 1e6

    ways = {way: functools.partial(until_main, way) for way in ("bare", "run", "preload")}
    ms = medians(rounds * 4, **ways, help=seconds(URTRACE, "--help"))
    bare = f"bare {ms['bare']:.1f}"
    report("urtrace run, to main()", bare, ms["run"], " ms", at_most=100)
    report("LD_PRELOAD, to main()", bare, ms["preload"], " ms")
    report("urtrace --help", "", ms["help"] * 1e3, " ms", at_most=100)
