"""Times each Python call on some traces, with nothing kept from the call before.

Usage: trace_calls.py TRACE...  It prints JSON: for each call, the seconds on each trace.
"""

import json
import sys
import time
from operator import attrgetter, methodcaller

import urtrace
from urtrace.analysis import demangle

TABLES = "calls commands handles translations losses processes ranges contents sites"
ANALYSES = """findings by_function by_kernel launch_latency transfers utilisation overhead ranks
imbalance queue_depth memory peak_memory references pointers launch_arguments"""
PLOTS = "timeline functions kernels transfers memory utilisation"


def actions(path):
    calls = urtrace.open(path).calls
    counts = calls["function"].value_counts()
    launch = next(name for name in counts.index if "Enqueue" in name and "Kernel" in name)
    window = calls["start_ns"][[len(calls) // 2, len(calls) // 2 + 100]]
    plots = urtrace.open(path).plot
    return {
        "urtrace.open()": lambda trace: urtrace.open(path),
        **{name: attrgetter(name) for name in TABLES.split()},
        "args(), commonest": methodcaller("args", counts.index[0]),
        "args(), launch": methodcaller("args", launch),
        "calls_between(), 100 calls": methodcaller("calls_between", *window),
        "calls_between(), rare function": methodcaller(
            "calls_between", None, None, counts.index[-1]
        ),
        "select().calls": lambda trace: trace.select(pid=int(calls["pid"][0])).calls,
        "sql()": methodcaller("sql", "SELECT function, count(*) FROM calls GROUP BY ALL"),
        **{f"{name}()": methodcaller(name) for name in ANALYSES.split()},
        "diff()": lambda trace: trace.diff(urtrace.open(path)),
        "plot, reading": lambda _: plots.index,
        **{f"plot.{name}()": lambda _, name=name: getattr(plots, name)() for name in PLOTS.split()},
        "plot.durations()": lambda _: plots.durations(launch),
    }


def seconds(path):
    taken = {}
    for name, action in actions(path).items():
        demangle._known.clear()
        trace, start = urtrace.open(path), time.perf_counter()
        action(trace)
        taken[name] = time.perf_counter() - start
    return taken


seconds(sys.argv[1])  # for the imports
results = [seconds(path) for path in sys.argv[1:]]
print(json.dumps({name: [result[name] for result in results] for name in results[0]}))
