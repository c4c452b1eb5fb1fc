"""Memory and the queues' load, over a window of time."""

import numpy as np

from urtrace.dashboards import units
from urtrace.dashboards.index.blocks import Blocks
from urtrace.dashboards.index.memory import Curve
from urtrace.dashboards.index.scene import Scene
from urtrace.dashboards.theme import LIGHT, Figure, Json, Theme, empty, figure, label
from urtrace.read.arrays import NEVER, Array

BINS = 120
SERIES = 6
_DASHES = ("solid", "dash", "dot", "dashdot", "longdash", "longdashdot")


def steps(curve: Curve, scene: Scene) -> tuple[Array, Array]:
    """The corners of a curve. A peak is a pixel wide, however brief it was."""
    pixel = (scene.end - scene.start) // scene.width + 1
    falls = (curve.after < curve.peak) & (np.diff(curve.time, append=NEVER // 2) > 2 * pixel)
    at = np.flatnonzero(falls)
    times = np.insert(curve.time, at + 1, np.minimum(curve.time[at] + pixel, scene.end))
    live = np.insert(curve.peak, at + 1, curve.after[at])
    return np.append(times, scene.end), np.append(live, live[-1])


def memory(scene: Scene, theme: Theme = LIGHT) -> Figure:
    curves = sorted(scene.curves, key=lambda named: -named[1].peak.max())[:SERIES]
    if not curves:
        return empty(theme, "No memory was allocated.")
    name, unit = units.unit_for(curves[0][1].peak.max(), units.SIZES)
    lines = [(title, *steps(curve, scene)) for title, curve in curves]
    lines = [(title, time, live / unit) for title, time, live in lines]
    return _lines(scene, theme, lines, {"title": "live memory", "ticksuffix": f" {name}"})


def utilisation(scene: Scene, theme: Theme = LIGHT) -> Figure:
    layer, edges = scene.layers["commands"], np.linspace(scene.start, scene.end, BINS + 1)
    lines = []
    for lane in scene.lanes:
        if lane.rows and lane.rows[0][0] == "commands":
            own = np.array([kind.row == lane.rows[0][1] for kind in layer.kinds])
            share = _busy(layer.blocks.take(own[layer.blocks.kind]), edges)
            lines.append((lane.name, edges, np.append(share, share[-1])))
    if not lines:
        return empty(theme, "No work on a device was timed.")
    lines = sorted(lines, key=lambda line: -line[2].sum())[:SERIES]
    return _lines(scene, theme, lines, {"title": "busy", "tickformat": ".0%", "range": [0, 1.02]})


def _busy(blocks: Blocks, edges: Array) -> Array:
    """The share of each bin that is covered, with a block's time spread evenly over it."""
    end = np.maximum(blocks.end, blocks.start + 1)
    rate = blocks.busy / (end - blocks.start)
    times = np.concatenate([edges[:1], blocks.start, end])
    order = np.argsort(times, kind="stable")
    load = np.clip(np.cumsum(np.concatenate([[0], rate, -rate])[order]), 0, 1)
    covered = np.append(0, np.cumsum(np.diff(times[order]) * load[:-1]))
    return np.asarray(np.diff(np.interp(edges, times[order], covered)) / np.diff(edges))


def _lines(
    scene: Scene, theme: Theme, lines: list[tuple[str, Array, Array]], yaxis: Json
) -> Figure:
    scale = units.Scale.of(scene.start, scene.end)
    data = [
        {
            "type": "scatter",
            "mode": "lines",
            "name": label(name, 60),
            "x": (time - scale.offset) / scale.unit,
            "y": values,
            "line": {"shape": "hv", "width": 1.5, "color": colour, "dash": dash},
            "fill": "tozeroy",
            "fillcolor": colour + "22",
        }
        for (name, time, values), colour, dash in zip(lines, theme.series, _DASHES, strict=False)
    ]
    xaxis = scale.axis(scene.start, scene.end)
    yaxis = {"rangemode": "tozero", "nticks": 5} | yaxis
    return figure(theme, data, 210, xaxis=xaxis, yaxis=yaxis, showlegend=True, hovermode="x")
