"""The timeline: threads, queues and memory against time."""

from collections.abc import Sequence

import numpy as np

from urtrace.dashboards import units
from urtrace.dashboards.figures.canvas import Canvas, Outline
from urtrace.dashboards.index.lanes import Lane
from urtrace.dashboards.index.scene import HEIGHTS, PADDING, Scene
from urtrace.dashboards.theme import LIGHT, Figure, Json, Theme, empty, figure, label

__all__ = ["MARGIN", "Outline", "row_labels", "timeline"]

MARGIN = {"l": 208, "r": 14, "t": 42, "b": 4}


def timeline(
    scene: Scene,
    theme: Theme = LIGHT,
    *,
    chosen: Sequence[Outline] = (),
    hover: bool = True,
    headings: bool = True,
) -> Figure:
    """An arrow leads from the first of the `chosen` spans to each of the others.

    The viewer leaves out the hover texts and the headings, which HTML draws much sooner.
    """
    if not scene.lanes:
        return empty(theme, "No calls were recorded.")
    canvas = Canvas(scene, theme)
    layers = {name: layer for name, layer in scene.layers.items() if len(layer.top)}
    data = [*canvas.curves(), *canvas.blocks(layers.values())]
    for name, layer in layers.items():
        data += [canvas.labels(layer), *canvas.failures(layer)]
        data += [canvas.hovers(name, layer)] if hover else []
    data += canvas.outlines(chosen)
    ticks = row_labels(scene) if headings else []
    xaxis = {"side": "top", "automargin": False, "ticks": "outside", "tickcolor": theme.grid}
    yaxis = {
        "range": [scene.height, 0],
        "tickvals": [middle for middle, _ in ticks],
        "ticktext": [label(name, 11) + " " for _, name in ticks],
        "showgrid": False,
        "fixedrange": True,
        "automargin": False,
    }
    return figure(
        theme,
        data or [{"type": "scatter", "x": [], "y": []}],
        scene.height + MARGIN["t"] + MARGIN["b"],
        xaxis=canvas.scale.axis(scene.start, scene.end) | xaxis,
        yaxis=yaxis,
        margin=MARGIN,
        hovermode="closest",
        annotations=[_heading(lane, theme) for lane in scene.lanes if headings],
        shapes=[_bands(scene, theme)],
    )


def row_labels(scene: Scene) -> list[tuple[int, str]]:
    """The middle of each row and what is on it, and the top of each curve and its peak."""
    rows = (row for lane in scene.lanes for row in lane.rows if row[:2] in scene.tops)
    labels = [(scene.tops[layer, row] + HEIGHTS[layer] // 2, name) for layer, row, name in rows]
    peaks = ((lane.top, lane.curve.peak.max()) for lane in scene.lanes if lane.curve)
    return labels + [(top + 12, units.size(int(peak))) for top, peak in peaks]


def _heading(lane: Lane, theme: Theme) -> Json:
    detail = f'<span style="color:{theme.faint};font-size:10.5px">{label(lane.detail, 24)}</span>'
    return {
        "text": f"<b>{label(lane.title, 18)}</b><br>{detail}",
        "align": "left",
        "showarrow": False,
        "xref": "paper",
        "x": 0,
        "xanchor": "left",
        "xshift": 14 - MARGIN["l"],
        "y": lane.top + PADDING,
        "yanchor": "top",
    }


def _bands(scene: Scene, theme: Theme) -> Json:
    """Shades every other lane, with its heading."""
    edges = [(lane.top, lane.top + lane.height) for lane in scene.lanes[::2]]
    shares = 1 - np.array(edges) / scene.height
    path = "".join(f"M-3,{top:.5f}H2V{bottom:.5f}H-3Z" for top, bottom in shares)
    style = {"fillcolor": theme.faint, "opacity": 0.07, "line": {"width": 0}, "layer": "below"}
    return {"type": "path", "path": path, "xref": "paper", "yref": "paper", **style}
