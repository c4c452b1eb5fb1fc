"""Which few things took the most time."""

from collections.abc import Sequence

from urtrace.analysis.amounts import counted
from urtrace.analysis.comparison import Change
from urtrace.analysis.functions import FunctionTime
from urtrace.analysis.kernel_times import KernelTime
from urtrace.dashboards import units
from urtrace.dashboards.theme import LIGHT, Figure, Json, Theme, brief, empty, figure, label

BARS = 10


def time_by_function(functions: Sequence[FunctionTime], theme: Theme = LIGHT) -> Figure:
    rows = sorted(functions, key=lambda row: -row.self_ns)[:BARS]
    if not rows:
        return empty(theme, "No calls were recorded.")
    whole = max(1, sum(row.self_ns for row in functions))
    notes = [f"{row.self_ns / whole:.0%} · {counted(row.calls, 'call')}" for row in rows]
    series = {"": [row.self_ns for row in rows]}
    names = [row.function + " (adapter)" * row.api.endswith("adapter") for row in rows]
    return _bars(theme, names, series, notes, "time outside nested calls")


def kernels(times: Sequence[KernelTime], theme: Theme = LIGHT) -> Figure:
    rows = sorted((row for row in times if row.timed), key=lambda row: -row.total_ns)[:BARS]
    if not rows:
        return empty(theme, "No kernel was timed.")
    notes = [counted(row.launches, "launch", "es") for row in rows]
    series = {"": [row.total_ns for row in rows]}
    return _bars(theme, [row.name for row in rows], series, notes, "time on the device")


def changes(found: Sequence[Change], theme: Theme = LIGHT) -> Figure:
    times = (change for change in found if change.measure == "time")
    rows = sorted(times, key=lambda change: -abs(change.new - change.old))[:BARS]
    if not rows:
        return empty(theme, "Neither trace has any calls.")
    series = {"first trace": [c.old for c in rows], "second trace": [c.new for c in rows]}
    title = "time of a function outside nested calls, or of a kernel on the device"
    return _bars(theme, [change.name for change in rows], series, [""] * len(rows), title)


def _bars(
    theme: Theme, names: list[str], series: dict[str, list[int]], notes: list[str], title: str
) -> Figure:
    largest = max(1, *map(max, series.values()))
    name, unit = units.unit_for(largest)
    places = list(range(len(names)))
    data: list[Json] = [
        {
            "type": "bar",
            "orientation": "h",
            "name": key,
            "y": places,
            "x": [time / unit for time in times],
            "text": [f"{units.duration(t)}   {n}" for t, n in zip(times, notes, strict=True)],
            "textposition": "outside",
            "textfont": {"color": theme.faint, "size": 11},
            "constraintext": "none",
            "cliponaxis": False,
            "hovertext": [label(text) for text in names],
            "hoverinfo": "text",
            "marker": {"cornerradius": 3, "line": {"width": 0}},
        }
        for key, times in series.items()
    ]
    return figure(
        theme,
        data,
        len(names) * (10 + 16 * len(series)) + 32 * len(series) + 28,
        xaxis={
            "title": title,
            "ticksuffix": f" {name}",
            "range": [0, largest / unit * 1.6],
            "nticks": 6,
        },
        yaxis={
            "tickvals": places,
            "ticktext": [label(brief(text), 34) + " " for text in names],
            "tickfont": {"color": theme.text, "size": 12},
            "range": [len(names) - 0.5, -0.5],
            "showgrid": False,
        },
        bargap=0.35,
        showlegend=len(series) > 1,
    )
