"""Cells and tables that several pages show."""

from typing import Any

from urtrace.dashboards import index as stages
from urtrace.dashboards import units
from urtrace.dashboards.app.view import View
from urtrace.dashboards.app.widgets import Cell, Widget, link, note, row, table, text
from urtrace.dashboards.headlines import around
from urtrace.dashboards.index import Index
from urtrace.dashboards.index.objects import Handle
from urtrace.dashboards.index.spans import RUNNING, Kind
from urtrace.dashboards.theme import FILLS, Json, brief, fill_of
from urtrace.read.arrays import Array

EFFECTS = ("uses", "creates", "retains", "releases", "destroys", "uses")  # as analysis.mentions


def at_call(index: Index, call: int | None) -> dict[str, Any]:
    """The view of a call on the timeline, with its work on the device and some room around."""
    if call is None or not 0 <= call < len(index.calls.spans):
        return {}
    start, end = around(index, call)
    place = {"start": start, "end": end, "search": None, "lane": None}
    return {"page": "timeline", "call": call, "since": None, "until": None, **place}


def named(name: str) -> Json:
    """A name beside its colour on the timeline."""
    return text(brief(name), fill=FILLS[fill_of(name)], full=text(name)["text"])


def handle_link(handle: Handle) -> Json:
    return link(handle.name, "code", page="handles", handle=handle.name)


def result(kind: Kind) -> Json:
    return text(kind.result, "error" if kind.failed else "faint")


def thread_name(index: Index, kind: Kind) -> str:
    return f"{index.source.processes[kind.row.process].pid}:{kind.row.lane}"


def lasted(index: Index, kind: Kind, duration: int | None) -> Json:
    if duration not in (None, RUNNING):
        return text(units.duration(duration))
    words = {True: "still running", False: "never returned", None: "has not returned"}
    return text(words[index.source.processes[kind.row.process].running], "error")


def place(index: Index, call: int) -> Cell:
    site = index.objects.site(call) if call >= 0 else None
    return text(site["place"], "code") if site else None


def call_table(
    index: Index, view: View, ids: Array, *, jump: bool = False, sortable: bool = False
) -> Widget:
    """A row selects its call, or with `jump` shows it on the timeline."""
    spans, origin, has_sites = index.calls.spans, index.origin, bool(index.objects.sites)
    columns = (spans.store.take(name, ids).tolist() for name in ("start", "duration", "kind"))
    rows = []
    for call, start, duration, code in zip(ids.tolist(), *columns, strict=True):
        kind = spans.kinds[code]
        cells: list[Cell] = [units.moment(start - origin), lasted(index, kind, duration)]
        cells += named(kind.name), text(kind.api), thread_name(index, kind), result(kind)
        cells += [place(index, call)] * has_sites
        to = at_call(index, call) if jump else {"call": call}
        rows.append(row(*cells, chosen=call == view.call and not jump, **to))
    heads = "Start>, Duration>, Function*, API, Thread, Result" + ", Site" * has_sites
    return table(
        heads, rows, ("start", "duration", "function", "api", "thread", "result") * sortable
    )


def not_yet(index: Index, otherwise: str) -> Widget:
    """An empty state for what the second stage reads."""
    if index.stage in (stages.CALLS, stages.OBJECTS):
        return note("The trace is still being read. This fills in by itself.")
    return note(otherwise)
