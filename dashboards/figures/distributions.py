"""How durations spread, and how bandwidth depends on size."""

import numpy as np
import pyarrow as pa

from urtrace.dashboards import units
from urtrace.dashboards.theme import LIGHT, Figure, Json, Theme, empty, figure, label
from urtrace.export.columns import coded, numbers
from urtrace.read.arrays import Array, mix, split_by

BINS = 48
POINTS = 600  # of each series
_SYMBOLS = ("circle", "diamond", "square", "triangle-up", "cross", "x")


def durations(nanoseconds: Array, theme: Theme = LIGHT) -> Figure:
    if not len(nanoseconds):
        return empty(theme, "None of them was timed.")
    logs = np.log10(np.maximum(nanoseconds, 1))
    low, high = logs.min() - 0.2, logs.max() + 0.2
    counts, edges = np.histogram(logs, BINS, (low, high))
    bounds = [units.duration(10**edge) for edge in edges]
    bars = {
        "type": "bar",
        "x": (edges[1:] + edges[:-1]) / 2,
        "y": counts / len(logs),
        "hovertext": [
            f"{a} to {b}: {n:,}" for a, b, n in zip(bounds, bounds[1:], counts, strict=False)
        ],
        "hoverinfo": "text",
        "marker": {"line": {"width": 0}},
    }
    steps = (1, 2, 5) if high - low < 3 else (1,)
    ticks = [step * 10**power for power in range(int(high) + 1) for step in steps]
    xaxis = {
        "title": "duration, on a logarithmic scale",
        "range": [low, high],
        "tickvals": np.log10(ticks).tolist(),
        "ticktext": [units.duration(tick).replace(".0", "") for tick in ticks],
    }
    yaxis = {"title": "share", "tickformat": ".0%"}
    return figure(theme, [bars], 260, xaxis=xaxis, yaxis=yaxis, bargap=0.1)


def transfers(commands: pa.Table, theme: Theme = LIGHT) -> Figure:
    """Takes the columns kind, direction, bytes, start_ns and end_ns."""
    size = numbers(commands["bytes"])
    time = numbers(commands["end_ns"]) - numbers(commands["start_ns"])
    timed = np.flatnonzero((size > 0) & (time > 0))
    if not len(timed):
        return empty(theme, "No transfer of a known size was timed.")
    kinds, directions = (coded(commands[name]).take(timed) for name in ("kind", "direction"))
    data: list[Json] = []
    for _, every in split_by(coded(mix(kinds.codes, directions.codes)).codes):
        kind, direction = (values[codes[every[0]]] for values, codes in (kinds, directions))
        rows = timed[every[:: -(-len(every) // POINTS)]]
        name = f"{kind}, {direction}".replace("_", " ") if direction.is_valid else str(kind)
        pairs = zip(size[rows].tolist(), time[rows].tolist(), strict=True)
        data.append(
            {
                "type": "scatter",
                "mode": "markers",
                "name": label(name),
                "x": size[rows].astype(float),
                "y": size[rows] / time[rows] * 1e9,
                "hovertext": [f"{units.size(n)} in {units.duration(t)}" for n, t in pairs],
                "hoverinfo": "text+name",
                "marker": {
                    "symbol": _SYMBOLS[len(data) % len(_SYMBOLS)],
                    "size": 8,
                    "opacity": 0.7,
                },
            }
        )
    xaxis = _sizes(size[timed], "size", "")
    yaxis = _sizes(size[timed] / time[timed] * 1e9, "bandwidth", "/s")
    return figure(theme, data, 340, xaxis=xaxis, yaxis=yaxis, showlegend=True)


def _sizes(values: Array, title: str, suffix: str) -> Json:
    low, high = int(np.floor(np.log2(values.min()))) - 1, int(np.log2(values.max())) + 2
    ticks = [2.0**power for power in range(max(low + 1, 0), high + 1, (high - low) // 9 + 1)]
    return {
        "type": "log",
        "title": title,
        "range": [low * np.log10(2), high * np.log10(2)],
        "tickvals": ticks,
        "ticktext": [units.size(tick).replace(".0", "") + suffix for tick in ticks],
    }
