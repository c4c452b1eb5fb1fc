"""The runs that are too long for the tests: many kills, and many calls from many threads."""

import random
import signal
import tempfile
from pathlib import Path

from benchmarks.measuring import heading, report
from tests.collector import counting
from urtrace.analysis.batch import batches


def endurance(_lttng, count, _rounds):
    heading("No call is lost")
    kills, moments, recorded = count // 2000, random.Random(0), 0
    for _ in range(kills):
        with tempfile.TemporaryDirectory() as folder:
            after = moments.uniform(0, 0.01)
            recorded += counting.kill_and_check(Path(folder), after, signal.SIGKILL)
    report("SIGKILL under 8 threads", f"{recorded:,} calls, each run checked", kills, " runs")

    with tempfile.TemporaryDirectory() as folder:
        program, counters = counting.start(Path(folder), 64, count * 50 // 64)
        assert program.wait() == 0
        made = int(counters[:, 1].sum())
        found = sum(len(batch.calls) for batch in batches(Path(folder, "t"), handles=False))
    report("64 threads", f"{found:,} of {made:,} calls", abs(made - found), " lost", at_most=0)
