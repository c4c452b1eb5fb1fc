"""The summary of a trace, as text or JSON."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from time import time_ns
from typing import Any, TextIO

import numpy as np

from urtrace.analysis.amounts import counted
from urtrace.analysis.batch import batches
from urtrace.analysis.overview import Overview, overview
from urtrace.analysis.parts import Scheduler
from urtrace.export import device_summary, rank_summary, scalars
from urtrace.export.chosen_calls import lines
from urtrace.export.json_log import JsonLog
from urtrace.export.log import TextLog, origin_of, seconds
from urtrace.export.tables import more, table
from urtrace.read.source import Source

_SHOWN = 15
_LEAVE_CALLS_OUT = ("URTRACE_API", "URTRACE_FILTER", "URTRACE_LAST", "URTRACE_PAUSED")
WHY_EMPTY = """\
No calls were recorded. That happens when:
  - the program loaded no library of an API in `urtrace spec list`, or never called it;
  - it is linked statically or is setuid, so the dynamic linker does not load the tracer;
  - it was started with a cleared environment, as by env -i, sudo, ssh or a container;
  - --api or --filter left every call out, or recording was paused.
`urtrace doctor` lists the runtimes here and how each is traced."""


def print_summary(
    trace: Path | Source, file: TextIO, everything: bool = False, scheduler: Scheduler = None
) -> None:
    source = trace if isinstance(trace, Source) else Source(trace)
    found, most = overview(source, scheduler), None if everything else _SHOWN
    sections = [
        _running(source, found, most),
        _heading(source, found),
        _time(found, most),
        *device_summary.sections(found.work, most),
        *rank_summary.sections(found.ranks, most),
        _errors(source, found, most),
        _injected(found, most),
        table("Lost:", ["count", "cause"], [[f"{n:,}", c] for c, n in found.losses.items()], 1),
        _unknown(source),
    ]
    texts = ("\n".join(map(scalars.printable, section)) for section in sections)
    print("\n\n".join(filter(None, texts)), file=file)


def summary_json(source: Source, scheduler: Scheduler = None) -> str:
    found = overview(source, scheduler)
    summary: dict[str, Any] = {
        "running": [json.loads(line) for line in lines(batches(source), found.running, JsonLog())],
        "command": source.command,
        "processes": len(source.processes),
        "calls": sum(row.calls for row in found.functions),
        "layers": [dict(zip(("api", "calls", "self_ns"), r, strict=True)) for r in _layers(found)],
        "functions": [row._asdict() for row in found.functions],
        **device_summary.as_json(found.work),
        **rank_summary.as_json(found.ranks, source.processes),
        "errors": [row._asdict() for row in found.errors],
        "injected": [row._asdict() for row in found.injected],
        "losses": found.losses,
        "unknown_libraries": [{"api": api, "path": at} for api, at in unknown_libraries(source)],
        "filters": filters_of(source),
    }
    return json.dumps(summary, indent=2)


def _running(source: Source, found: Overview, most: int | None) -> Iterator[str]:
    if count := len(found.running):
        if found.stuck_since_ns is None:
            yield f"Still running when the trace ends: {counted(count, 'call')}"
        else:
            [age] = _durations([max(0, time_ns() - found.stuck_since_ns)])
            yield f"Still running: {counted(count, 'call')}, for {'up to ' * (count > 1)}{age}"
        yield from lines(batches(source), found.running[:most], TextLog())
        yield from more(count, most, "summary")


def _heading(source: Source, found: Overview) -> Iterator[str]:
    if calls := sum(row.calls for row in found.functions):
        [elapsed] = _durations([max(0, found.last_ns - origin_of(source.processes))])
        processes = counted(len(source.processes), "process", "es")
        yield f"{counted(calls, 'call')} by {processes} in {elapsed}"
        yield from rank_summary.heading(found.ranks, source.processes)
    elif found.losses:
        yield "No calls were recorded: see what was lost."
    else:
        yield from WHY_EMPTY.splitlines()
    if filters := filters_of(source):
        yield f"Not every call was asked for: {' '.join(filters)}"


def _time(found: Overview, most: int | None) -> Iterator[str]:
    whole = max(1, sum(row.self_ns for row in found.functions))
    layers = [
        [f"{time / whole:.1%}", *_durations([time]), f"{calls:,}", api]
        for api, calls, time in _layers(found)
    ]
    if len(layers) > 1:
        yield from table("Time by layer:", ["share", "self", "calls", "api"], layers, 3)
        yield ""
    rows = []
    for row in found.functions[:most]:
        times = _durations([row.self_ns, row.total_ns, row.p50_ns, row.p99_ns, row.max_ns])
        share, calls = f"{row.self_ns / whole:.1%}", f"{row.calls:,}"
        rows.append([share, *times[:2], calls, *times[2:], row.api, row.function])
    heads = ["share", "self", "total", "calls", "median", "p99", "max", "api", "function"]
    yield from table("Time by function:", heads, rows, 7)
    yield from more(len(found.functions), most, "summary")


def _errors(source: Source, found: Overview, most: int | None) -> Iterator[str]:
    origin = origin_of(source.processes)
    rows = [
        [
            f"{e.calls:,}",
            seconds(e.first_start_ns - origin),
            f"{e.first_pid}:{e.first_tid}",
            e.function,
            e.result,
        ]
        for e in found.errors[:most]
    ]
    if found.functions and not rows:
        yield "No call failed."
    yield from table("Errors:", ["calls", "first at", "thread", "function", "result"], rows, 2)
    yield from more(len(found.errors), most, "summary")


def _injected(found: Overview, most: int | None) -> Iterator[str]:
    rows = [[f"{i.calls:,}", i.fault, i.function, i.result or "-"] for i in found.injected[:most]]
    yield from table("Injected faults:", ["calls", "fault", "function", "result"], rows, 1)
    yield from more(len(found.injected), most, "summary")


def _unknown(source: Source) -> Iterator[str]:
    if libraries := unknown_libraries(source):
        yield "Libraries of an unknown release, whose arguments are raw words:"
        yield from (f"  {api}  {path}" for api, path in libraries)
        yield "`urtrace spec add HEADER` teaches urtrace a release, for the next run."


def _layers(found: Overview) -> list[tuple[str, int, int]]:
    calls: Counter[str] = Counter()
    time: Counter[str] = Counter()
    for row in found.functions:
        calls[row.api] += row.calls
        time[row.api] += row.self_ns
    return [(api, calls[api], self_ns) for api, self_ns in time.most_common()]


def unknown_libraries(source: Source) -> list[tuple[str, str]]:
    return sorted({library for process in source.processes for library in process.unknown})


def filters_of(source: Source) -> list[str]:
    options = {option for process in source.processes for option in process.options.items()}
    return sorted(
        f"{name}={value}" for name, value in options if value and name in _LEAVE_CALLS_OUT
    )


def _durations(times: Sequence[int | None]) -> list[str]:
    texts = scalars.durations(np.array([time or 0 for time in times])).to_pylist()
    return ["-" if time is None else text.decode() for time, text in zip(times, texts, strict=True)]
