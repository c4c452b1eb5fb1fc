"""What the viewer, the report and a notebook all say first about a trace."""

from collections.abc import Iterator
from typing import Any

from urtrace.analysis.amounts import counted
from urtrace.dashboards import units
from urtrace.dashboards.figures.canvas import Outline
from urtrace.dashboards.index import Index
from urtrace.dashboards.index.spans import RUNNING
from urtrace.dashboards.theme import Json
from urtrace.export.summary import filters_of, unknown_libraries


def tiles(index: Index) -> Iterator[Json]:
    """`to` is the viewer's page that says more."""

    def tile(name: str, value: str, below: str, style: str = "", **to: Any) -> Json:
        return {"name": name, "value": value, "below": below, "style": style, "to": to}

    threads = len({row[:2] for row in list(index.calls.spans.rows)})
    who = f"{counted(threads, 'thread')}, {counted(len(index.source.processes), 'process', 'es')}"
    yield tile("Duration", units.duration(index.end - index.origin), who, page="timeline")
    functions = counted(len(index.calls.functions), "function")
    yield tile("Calls", f"{len(index.calls.spans):,}", functions, page="calls")
    failed = sum(error.calls for error in index.calls.errors)
    ways = f"in {counted(len(index.calls.errors), 'way')}" if failed else "no call failed"
    yield tile("Failed calls", f"{failed:,}", ways, "error" * bool(failed), page="calls", failed=1)
    uses, kernels, peaks = index.device.utilisation, index.device.kernels, index.memory.peaks
    busy, span = sum(use.busy_ns for use in uses), sum(use.span_ns for use in uses)
    below = f"{units.duration(busy)} of {units.duration(span)} in use" if uses else "nothing timed"
    yield tile("Device busy", f"{busy / max(span, 1):.1%}" if uses else "-", below, page="timeline")
    launches = f"{sum(kernel.launches for kernel in kernels):,}"
    yield tile("Launches", launches, counted(len(kernels), "kernel"), page="kernels")
    peak, kind = (
        (units.size(peaks[0].peak_bytes), peaks[0].kind) if peaks else ("-", "none allocated")
    )
    yield tile("Peak memory", peak, kind, page="handles", sort="bytes", descending=1)


def gaps(index: Index) -> list[str]:
    """A sentence for each thing that the trace lacks."""
    lines = [f"Lost: {count:,} {cause}." for cause, count in index.losses.items()]
    lines += [f"Not every call was asked for: {option}" for option in filters_of(index.source)]
    unknown = unknown_libraries(index.source)
    return lines + [f"Arguments are raw words, as its release is unknown: {p}" for _, p in unknown]


def around(index: Index, call: int) -> tuple[int, int]:
    """A window from the origin that shows a call, its work on the device, and some room."""
    start, duration, _ = index.calls.spans.store.row(call).values()
    end = index.end if duration == RUNNING else start + duration
    for command in commands_of(index, call):
        end = max(end, command["start"] + command["duration"])
    room = max(end - start, 2000) * (1 if duration == RUNNING else 2)
    return max(0, start - index.origin - room), min(end + room, index.end) - index.origin


def commands_of(index: Index, call: int) -> list[dict[str, Any]]:
    """Work that is seen at two layers is filed under the outer call, and is the inner one's too."""
    store, spans = index.device.spans.store, index.calls.spans
    if len(found := store.find_all("call", call)):
        return [store.row(at) for at in found.tolist()]
    name, signatures = (
        spans.kinds[spans.store.row(call)["kind"]].name,
        index.source.catalog.signatures,
    )
    outer = index.calls.enclosing(call)
    if outer is None or not any(s.name == name and s.function.enqueues for s in signatures):
        return []
    return commands_of(index, outer)


def outlines(index: Index, call: int) -> list[Outline]:
    """A call and its commands."""
    spans = [("calls", index.calls.spans, index.calls.spans.store.row(call))]
    spans += [("commands", index.device.spans, row) for row in commands_of(index, call)]
    found = []
    for layer, among, row in spans:
        end = index.end if row["duration"] == RUNNING else row["start"] + row["duration"]
        times = row["start"] - index.origin, end - index.origin
        found.append(Outline(layer, among.kinds[row["kind"]].row, *times))
    return found
