"""Each command, Python call and viewer action, on small and large traces of real programs.

`python -m benchmarks.everything SMALL LARGE` takes any two traces, and leaves out the peer.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import viewer
from benchmarks.measuring import HERE, calls_in, heading, report, workload
from tests.export.receivers import NO_PROXY, http_sink
from tests.support import URTRACE, run, runtimes

SMALL = 5_000
PROGRAMS = {  # the runtime, and about how many calls a step makes
    "dpnp_solver": (runtimes.dpnp, 630),
    "tinygrad_training": (runtimes.pocl, 135),
    "clblast_power": (runtimes.pocl, 135),
}
SMALL_SECONDS = 1
AHEAD_OF_TEXT = {"log": 3} | {
    f"export --to {to}": 5 for to in ("perfetto", "chrome", "parquet", "csv")
}
MILLIONS = dict.fromkeys(("args(), commonest", "args(), launch", "handles", "translations"), 3)


def everything(lttng, count, _):
    heading("Commands that read no trace, in seconds")
    report("--help", "", min(_seconds([URTRACE, "--help"]) for _ in range(3)), " s", at_most=0.1)
    for words in (
        ["env"],
        ["lib"],
        ["spec", "list"],
        ["run", "--no-summary", "-o", "t", "--", "true"],
    ):
        report(words[0], "", _seconds([URTRACE, *words]), " s", at_most=SMALL_SECONDS)
    text_rate = _text_rate(lttng, count // 4)
    for name, (runtime, per_step) in PROGRAMS.items():
        with tempfile.TemporaryDirectory() as folder:
            traces = Path(folder, "small"), Path(folder, "large")
            for trace, calls in zip(traces, (SMALL, count), strict=True):
                program = sys.executable, HERE / "workloads" / f"{name}.py", calls // per_step + 1
                run(program, trace, env=runtime().env, timeout=None)
            measure(name, traces, text_rate)


def measure(name, traces, text_rate=None):
    small, large = map(calls_in, traces)
    heading(f"{name}: commands on {small:,} and {large:,} calls; rates leave out the start")
    with http_sink(lambda *_: (200, {}, b"")) as sink:
        for title, words in _commands(sink.url).items():
            few, many = (_seconds(words(trace)) for trace in traces)
            rate = (large - small) / max(many - few, 1e-3) / 1e6
            if title == "log | head":
                report(title, f"small {few:.2f} s, large", many, " s", at_most=SMALL_SECONDS)
                continue
            reads_calls = title != "notebook"
            figures = f"large {many:.2f} s{f', {rate:.2f} M calls/s' * reads_calls}, small"
            report(title, figures, few, " s", at_most=SMALL_SECONDS)
            if text_rate and title in AHEAD_OF_TEXT:
                figures = f"against babeltrace2's {text_rate:.2f} M calls/s"
                report("", figures, rate / text_rate, "x", at_least=AHEAD_OF_TEXT[title])
    heading(f"{name}: Python calls, in millions of the large trace's calls a second")
    timer = sys.executable, HERE / "workloads" / "trace_calls.py", *traces
    for title, (few, many) in json.loads(run(timer, timeout=None).stdout).items():
        figures = f"small {few * 1e3:.0f} ms, large {many * 1e3:.0f} ms"
        report(title, figures, large / many / 1e6, " M/s", at_least=MILLIONS.get(title))
    for trace, calls in zip(traces, (small, large), strict=True):
        heading(f"{name}: the viewer on {calls:,} calls")
        viewer.measure(trace, 1)


def _commands(receiver):
    def command(name, *more):
        return lambda trace: [URTRACE, name, trace, *more]

    return {
        "log": command("log"),
        "log --json": command("log", "--json"),
        "log | head": lambda trace: ["sh", "-c", '"$0" log "$1" | head', URTRACE, trace],
        "summary": command("summary"),
        "check": command("check"),
        "diff": lambda trace: [URTRACE, "diff", trace, trace],
        "query": command("query", "SELECT function, sum(duration_ns) FROM calls GROUP BY ALL"),
        **{
            f"export --to {to}": command("export", "--to", to, "-o", "out")
            for to in ("perfetto", "chrome", "parquet", "csv")
        },
        "export --to otlp": command("export", "--to", "otlp", "--endpoint", receiver),
        **{name: command(name, "-o", "out") for name in ("report", "pack", "dump")},
        "notebook": command("notebook", "-o", "out.ipynb"),
    }


def _seconds(words):
    with tempfile.TemporaryDirectory() as folder:
        options = {"stdout": subprocess.DEVNULL, "cwd": folder, "timeout": None}
        start = time.perf_counter()
        done = run(words, env=NO_PROXY, check=False, **options)
        taken = time.perf_counter() - start
    assert done.returncode == 0 or (words[1], done.returncode) == ("check", 1), done.stderr
    return taken


def _text_rate(lttng, count):
    """In millions a second. LTTng has no trace of these programs, so it is of the shortest call."""
    pocl = runtimes.pocl()
    program = workload("cl_calls", *pocl.flags), "setarg", count
    with lttng.recorded(program, pocl.env, count) as (_, trace):
        return count / _seconds(["babeltrace2", trace]) / 1e6


if __name__ == "__main__":
    measure("traces", [Path(path).absolute() for path in sys.argv[1:3]])
