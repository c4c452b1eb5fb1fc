"""Each command, Python call and viewer action, on small and large traces of real programs.

`python -m benchmarks.everything SMALL LARGE` takes any two traces, and leaves out the peer.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import viewer
from benchmarks.measuring import HERE, calls_in, heading, report, warm_page_cache, workload
from benchmarks.slices import seconds_in_slices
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


def everything(lttng, count, rounds):
    heading("Commands that read no trace, in seconds")
    report("--help", "", min(_seconds([URTRACE, "--help"]) for _ in range(3)), " s", at_most=0.1)
    for words in (
        ["env"],
        ["lib"],
        ["spec", "list"],
        ["run", "--no-summary", "-o", "t", "--", "true"],
    ):
        report(words[0], "", _seconds([URTRACE, *words]), " s", at_most=SMALL_SECONDS)
    # LTTng has no trace of these programs, so babeltrace2 prints one of the shortest call.
    pocl, printed = runtimes.pocl(), count // 4
    shortest = workload("cl_calls", *pocl.flags), "setarg", printed
    with lttng.recorded(shortest, pocl.env, printed) as (_, peer):
        for name, (runtime, per_step) in PROGRAMS.items():
            with tempfile.TemporaryDirectory() as folder:
                traces = Path(folder, "small"), Path(folder, "large")
                for trace, calls in zip(traces, (SMALL, count), strict=True):
                    program = HERE / "workloads" / f"{name}.py", calls // per_step + 1
                    run([sys.executable, *program], trace, env=runtime().env, timeout=None)
                measure(name, traces, min(rounds, 3))
                _against_text(name, traces[1], peer, printed, rounds)


def measure(name, traces, rounds):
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
    heading(f"{name}: Python calls, in millions of the large trace's calls a second")
    timer = sys.executable, HERE / "workloads" / "trace_calls.py", *traces
    runs = [json.loads(run(timer, timeout=None).stdout) for _ in range(rounds)]
    for title in runs[0]:
        few, many = (statistics.median(one[title][at] for one in runs) for at in range(2))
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


def _against_text(name, trace, peer, printed, rounds):
    heading(f"{name}: whole commands in turns with babeltrace2, in millions of calls a second")
    calls = calls_in(trace)

    def rates(words):
        with tempfile.TemporaryDirectory() as folder:
            ours = [URTRACE, words[0], trace, *words[1:]]
            ours += ["-o", Path(folder, "out")] * (words[0] == "export")
            warm_page_cache()
            taken = seconds_in_slices({"ours": (ours, None), "peer": (["babeltrace2", peer], None)})
        return calls / taken["ours"] / 1e6, printed / taken["peer"] / 1e6

    for title, target in AHEAD_OF_TEXT.items():
        pairs = sorted((rates(title.split()) for _ in range(rounds)), key=lambda p: p[0] / p[1])
        ours, theirs = pairs[len(pairs) // 2]
        figures = f"urtrace {ours:.2f}, babeltrace2 {theirs:.2f}"
        report(title, figures, ours / theirs, "x", at_least=target)


if __name__ == "__main__":
    measure("traces", [Path(path).absolute() for path in sys.argv[1:3]], 1)
