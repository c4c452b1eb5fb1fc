"""The timeline's shapes. All of one colour are one trace, which a browser draws quickly."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from urtrace.dashboards import units
from urtrace.dashboards.figures.over_time import steps
from urtrace.dashboards.index.scene import HEIGHTS, PADDING, Layer, Scene
from urtrace.dashboards.index.spans import RUNNING, Row
from urtrace.dashboards.theme import Json, Theme, brief, fill_of, label
from urtrace.read.arrays import Array, firsts, split_by

LETTER = 6.5  # pixels
MOST_LABELS = 150
INK = "#11161f"


class Outline(NamedTuple):
    """A span to pick out."""

    layer: str
    row: Row
    start: int
    end: int


def extents(scene: Scene, layer: Layer) -> tuple[Array, Array]:
    """The left and right of each block in pixels. None is too narrow to see."""
    per_ns = scene.width / (scene.end - scene.start)
    left, right = (
        np.clip((time - scene.start) * per_ns, -scene.width, 2 * scene.width)
        for time in (layer.blocks.start, layer.blocks.end)
    )
    merged = layer.blocks.spans > 1
    left, right = np.where(merged, np.floor(left), left), np.where(merged, np.ceil(right), right)
    return left, np.maximum(right, left + 1)


class Canvas:
    def __init__(self, scene: Scene, theme: Theme) -> None:
        self.scene, self.theme = scene, theme
        self.scale = units.Scale.of(scene.start, scene.end)

    def curves(self) -> Iterator[Json]:
        for lane in self.scene.lanes:
            if lane.curve:
                time, live = steps(lane.curve, self.scene)
                x = self._x(self._pixels(np.concatenate([time[:1], time, time[-1:]])))
                share = np.pad(live, 1) / max(1, live.max())
                y = lane.top + PADDING + (lane.height - 2 * PADDING) * (1 - share)
                colour = self.theme.series[0]
                line = {"shape": "hv", "width": 1, "color": colour, "simplify": False}
                yield _shape(x, y, mode="lines", line=line, fill="toself", fillcolor=colour + "44")

    def blocks(self, layers: Iterable[Layer]) -> Iterator[Json]:
        parts = [np.empty((5, 0)), *map(self._rectangles, layers)]
        fills, *sides = np.concatenate(parts, axis=1)
        for fill, own in split_by(fills.astype(np.int64)):
            left, right, top, bottom = (side[own] for side in sides)
            x, y = [left, left, right, right], [bottom, top, top, bottom]
            yield self._polygons(x, y, self.theme.fills[fill])

    def _rectangles(self, layer: Layer) -> Array:
        """Merged spans are as tall as the share of their pixels that they fill."""
        blocks, (left, right) = layer.blocks, extents(self.scene, layer)
        pixel = (self.scene.end - self.scene.start) / self.scene.width
        filled = np.minimum(blocks.busy / np.maximum(blocks.end - blocks.start, pixel), 1)
        bottom = layer.top + layer.height
        top = bottom - layer.height * np.where(blocks.spans > 1, 0.4 + 0.6 * filled, 1)
        right = right - (right - left > 4) * (blocks.spans == 1)  # to part it from the next
        kinds, at = np.unique(blocks.kind, return_inverse=True)
        fills = np.array([fill_of(layer.kinds[kind].name) for kind in kinds])[at]
        return np.stack([fills, left, right, top, bottom])

    def labels(self, layer: Layer) -> Json:
        left, right = (np.clip(x, 0, self.scene.width) for x in extents(self.scene, layer))
        room = ((right - left - 8) / LETTER).astype(int)
        room[(layer.blocks.spans > 1) | (layer.height < 11)] = 0
        at = np.argsort(-room, kind="stable")[:MOST_LABELS]
        at = at[room[at] >= 4]
        texts = []
        for kind, duration, letters in zip(
            layer.blocks.kind[at], layer.blocks.busy[at], room[at], strict=True
        ):
            name = brief(layer.kinds[kind].name)
            note = "not ended" if duration == RUNNING else units.duration(duration)
            fits = len(name) + len(note) + 3 <= letters
            texts.append(f"{label(name, letters)} · {note}" if fits else label(name, letters))
        return self._texts(left[at] + 4, (layer.top + layer.height / 2)[at], texts, INK)

    def failures(self, layer: Layer) -> Iterator[Json]:
        if len(at := np.flatnonzero(layer.blocks.failed)):
            left = np.maximum(extents(self.scene, layer)[0][at], 0)
            _, apart = np.unique(left // 8 * self.scene.height + layer.top[at], return_index=True)
            x, y = left[apart], layer.top[at][apart] - 2
            yield self._polygons([x - 3.5, x, x + 3.5], [y, y + 6, y], self.theme.error)

    def hovers(self, noun: str, layer: Layer) -> Json:
        left, right = (np.clip(x, 0, self.scene.width) for x in extents(self.scene, layer))
        kinds, counts, times = (
            c.tolist() for c in (layer.blocks.kind, layer.blocks.spans, layer.blocks.longest)
        )
        names, texts = {k: label(brief(layer.kinds[k].name), 80) for k in set(kinds)}, []
        for kind, count, time in zip(kinds, counts, times, strict=True):
            note = "not ended" if time == RUNNING else units.duration(time)
            among = f", the longest of {count:,} {noun}" if count > 1 else ""
            texts.append(f"{names[kind]}<br>{note}{among}")
        x, y = self._x((left + right) / 2), layer.top + layer.height / 2
        return _shape(x, y, mode="lines", line={"width": 0}, hovertext=texts, hoverinfo="text")

    def outlines(self, chosen: Sequence[Outline]) -> Iterator[Json]:
        ends, limit = [], 50 * self.scene.width
        for layer, row, *times in chosen:
            if (top := self.scene.tops.get((layer, row))) is not None:
                bottom, drawn = top + HEIGHTS[layer], self.scene.layers[layer]
                own = (drawn.blocks.start == times[0]) & (drawn.top >= top) & (drawn.top < bottom)
                for at in np.flatnonzero(own)[:1]:  # its strip, where commands overlap
                    top, bottom = drawn.top[at], drawn.top[at] + drawn.height[at] + 1
                left, right = np.clip(self._pixels(np.array(times)), -limit, limit)
                x = self._x(np.array([left - 1, right + 1])[[0, 1, 1, 0, 0]])
                y = np.array([top - 1, bottom])[[0, 0, 1, 1, 0]]
                yield _shape(x, y, mode="lines", line={"color": self.theme.text, "width": 2})
                ends.append((left, top, bottom))
            elif not ends:
                return
        for left, top, bottom in ends[1:]:
            marker = {"symbol": ["circle", "arrow"], "size": [6, 12], "angleref": "previous"}
            marker |= {"color": self.theme.text, "opacity": 1, "line": {"width": 0}}
            x, y = (
                self._x(np.array([ends[0][0], left])),
                np.array([ends[0][2], top] if top > ends[0][1] else [ends[0][1], bottom]),
            )
            line = {"color": self.theme.text, "width": 1.5}
            yield _shape(x, y, mode="lines+markers", marker=marker, line=line, name="arrow")

    def _pixels(self, times: Array) -> Array:
        per_ns = self.scene.width / (self.scene.end - self.scene.start)
        return np.asarray((times - self.scene.start) * per_ns)

    def _x(self, pixels: Array) -> Array:
        start, end, width = self.scene[:3]
        times: Array = start - self.scale.offset + pixels * ((end - start) / width)
        return times / self.scale.unit

    def _polygons(self, x: list[Array], y: list[Array], fill: str) -> Json:
        """Takes each corner in turn. A polygon's first and last are at the same height.

        Plotly makes an element for each piece of a line, so they are joined by lines that enclose
        nothing: along that height, and from one height to the next at the far left.
        """
        order = np.argsort(y[0], kind="stable")
        base = y[0][order]
        edges = np.flatnonzero(firsts(base))
        at = np.stack([edges, np.append(edges[1:], len(base))], axis=1).ravel() * len(x)
        xs, ys = (np.stack(corners, axis=1)[order].ravel() for corners in (x, y))
        xs, ys = np.insert(xs, at, -self.scene.width), np.insert(ys, at, np.repeat(base[edges], 2))
        line = {"width": 0, "simplify": False}
        return _shape(self._x(xs), ys, mode="lines", line=line, fill="toself", fillcolor=fill)

    def _texts(self, x: Array, y: Array, texts: list[str], colour: str) -> Json:
        font = {"color": colour, "size": 11}
        return _shape(
            self._x(x), y, mode="text", text=texts, textposition="middle right", textfont=font
        )


def _shape(x: Array, y: Array, **style: object) -> Json:
    points = {"x": x.astype(np.float32), "y": y.astype(np.float32)}
    return {"type": "scatter", "hoverinfo": "skip", **points, **style}
