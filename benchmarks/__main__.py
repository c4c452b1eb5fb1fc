"""Measure urtrace beside LTTng-UST and babeltrace2, in one run."""

import argparse
import os
import platform
import re
from pathlib import Path

from benchmarks.analysing import analysing
from benchmarks.device import device
from benchmarks.endurance import endurance
from benchmarks.everything import everything
from benchmarks.faults import faults
from benchmarks.files import files
from benchmarks.gpu import gpu
from benchmarks.lttng import session_daemon
from benchmarks.otlp import otlp
from benchmarks.reading import reading
from benchmarks.recording import calls, filters, space, threads
from benchmarks.scaling import growth, pack, ranks
from benchmarks.sites import sites
from benchmarks.startup import startup
from benchmarks.viewer import viewer

PARTS = {
    part.__name__: part
    for part in (
        *(calls, threads, filters, space, startup, endurance, device, gpu, sites, faults),
        *(reading, analysing, otlp, files, viewer, growth, ranks, pack, everything),
    )
}

parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
parser.add_argument("parts", nargs="*", help=f"some of {', '.join(PARTS)}; by default all but gpu")
parser.add_argument("--count", type=int, default=2_000_000, help="calls a run; reading takes 5x")
parser.add_argument("--rounds", type=int, default=5, help="runs to take the median of")
options = parser.parse_args()
if unknown := set(options.parts) - set(PARTS):
    parser.error(f"no such part: {', '.join(unknown)}")

model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
print(f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores, {platform.platform()}")
with session_daemon() as lttng:
    for name in options.parts or [name for name in PARTS if name != "gpu"]:
        PARTS[name](lttng, options.count, options.rounds)
