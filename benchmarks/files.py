"""How fast a trace becomes a file, against babeltrace2 writing LTTng's trace as text."""

import sys
import tempfile
import time
from pathlib import Path

from benchmarks.lttng import size_of
from benchmarks.measuring import heading, medians, recorded, report, workload
from tests.support import URTRACE, run, runtimes

FORMATS = ("perfetto", "chrome", "parquet", "csv")
_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Writer:
    """A command that writes `out` in the current directory."""

    def __init__(self, *command):
        self.command, self.bytes, self.peak_mib = command, 0, 0

    def __call__(self):
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            done = run([sys.executable, "-Sc", _PEAK, *self.command], cwd=folder, timeout=None)
            taken = time.perf_counter() - start
            self.bytes, self.peak_mib = size_of(Path(folder)), int(done.stdout) / 1024
        return taken


def files(lttng, count, rounds):
    count *= 5
    heading(f"Writing {count:,} calls to a file, in millions a second")
    pocl = runtimes.pocl()
    command = [workload("cl_calls", *pocl.flags), "setarg", count]
    with (
        recorded(command, pocl.env, count) as (_, ours),
        lttng.recorded(command, pocl.env, count) as (_, peer),
    ):
        writers = {to: Writer(URTRACE, "export", ours, "--to", to, "-o", "out") for to in FORMATS}
        page = Writer(URTRACE, "report", ours, "-o", "out")
        text = Writer("babeltrace2", peer, "-w", "out")
        taken = medians(min(rounds, 3), **writers, page=page, text=text)
    rate, size = count / taken["text"] / 1e6, text.bytes / count
    print(f"  babeltrace2's text: {rate:.2f}, {size:.0f} B a call")
    for name, writer in writers.items():
        rate, size = count / taken[name] / 1e6, writer.bytes / count
        figures = f"{rate:.2f}, {size:.1f} B a call, {writer.peak_mib:.0f} MiB of memory"
        report(f"--to {name}", figures, taken["text"] / taken[name], "x", at_least=5)
    figures = f"{taken['page']:.1f} s, {page.peak_mib:.0f} MiB of memory"
    report("urtrace report", figures, page.bytes / 1e6, " MB", at_most=10)
