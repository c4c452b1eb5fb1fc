"""How time and memory grow with a trace's calls and ranks, and how small a pack is."""

import contextlib
import sys
import tempfile
from pathlib import Path

from benchmarks.measuring import HERE, calls_in, heading, report, workload
from tests.scale.jobs import generate
from tests.support import URTRACE, run, runtimes

MOST_MEGABYTES = 2000
RANKS = 1024
_GROUPING = "SELECT function, count(*), sum(duration_ns) FROM calls GROUP BY ALL"
# A child starts with its parent's peak memory, so a small process stands in between.
_MEASURE = """
import contextlib, psutil, resource, subprocess, sys, time
child, together = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL), 0
while child.poll() is None:  # the kernel's peak is of one process, and diff has three
    with contextlib.suppress(psutil.Error):
        every = psutil.Process().children(recursive=True)
        together = max(together, sum(process.memory_info().rss for process in every))
    time.sleep(0.1)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, max(used.ru_maxrss * 1024, together) / 1e6)
sys.exit(child.returncode)
"""
# The server never ends. This is all of its work that grows with the trace.
_VIEW = "import sys; from urtrace.dashboards.index import Index; Index(sys.argv[1]).build()"


def growth(_, count, rounds):
    heading(f"From {count:,} to {10 * count:,} mixed calls: CPU time, and peak memory")
    costs = []
    for calls in count, 10 * count:
        with _mixed(calls) as trace:
            commands = {
                "summary": ["summary", trace],
                "check": ["check", trace],
                "diff": ["diff", trace, trace],
                "export --to parquet": ["export", trace, "--to", "parquet", "-o", "-"],
                "export --to perfetto": ["export", trace, "--to", "perfetto", "-o", "-"],
                "view": ["view", trace],
                "query": ["query", trace, _GROUPING],
                "pack": ["pack", trace, "-o", "-"],
            }
            costs.append({name: _cost(*words) for name, words in commands.items()})
    for name in commands:
        (time, memory), (later, more) = costs[0][name], costs[1][name]
        report(name, f"{time:.1f} s, then {later:.1f} s", later / time, "x", at_most=12)
        report("", f"{memory:.0f} MB, then", more, " MB", at_most=MOST_MEGABYTES)


def ranks(_, count, rounds):
    with _mixed(10 * count // RANKS) as template:
        heading(f"Ranks of {calls_in(template):,} calls each: CPU time, and peak memory")
        for number in RANKS // 8, RANKS:
            job = generate(template, template.with_name(str(number)), number)
            commands = {
                "summary": ["summary", job],
                "summary --rank": ["summary", job, "--rank", 1],
                "check": ["check", job],
                "diff": ["diff", job, job],
                "export --to parquet": ["export", job, "--to", "parquet", "-o", "-"],
                "view": ["view", job],
                "log": ["log", job],
                "query": ["query", job, _GROUPING],
            }
            for name, words in commands.items():
                time, memory = _cost(*words)
                figures = f"{number:,} ranks, {time:.1f} s"
                report(name, figures, memory, " MB", at_most=MOST_MEGABYTES)


def pack(_, count, rounds):
    heading("A pack of a dpnp trace, in bytes a call")
    with tempfile.TemporaryDirectory() as folder:
        trace, packed = Path(folder, "trace"), Path(folder, "trace.urt")
        run([sys.executable, HERE / "workloads" / "heat.py", 1000], trace, env=runtimes.dpnp().env)
        run([URTRACE, "pack", trace])
        calls, before = calls_in(trace), sum(path.stat().st_size for path in trace.rglob("*"))
        figures = f"{calls:,} calls, {before / calls:.1f} in the directory"
        report("urtrace pack", figures, packed.stat().st_size / calls, " B", at_most=8)


@contextlib.contextmanager
def _mixed(calls):
    pocl = runtimes.pocl()
    with tempfile.TemporaryDirectory() as folder:
        program, trace = workload("cl_mixed", "-pthread", *pocl.flags), Path(folder, "trace")
        run([program, calls], trace, env=pocl.env | {"URTRACE_MOCK": 1}, timeout=None)
        assert calls_in(trace) >= calls * 0.99
        yield trace


def _cost(*words):
    command = [sys.executable, "-c", _VIEW, words[1]] if words[0] == "view" else [URTRACE, *words]
    done = run([sys.executable, "-c", _MEASURE, *command], timeout=None)
    return tuple(map(float, done.stdout.split()))
