"""A window of the timeline, laid out in pixels."""

from typing import NamedTuple

import numpy as np

from urtrace.dashboards.index import Index
from urtrace.dashboards.index.blocks import Blocks, coarsen
from urtrace.dashboards.index.lanes import Lane, lanes_of
from urtrace.dashboards.index.memory import Curve
from urtrace.dashboards.index.spans import Kind, Row, Spans
from urtrace.read.arrays import Array, split_by

HEIGHTS = {"ranges": 20, "calls": 20, "commands": 36}  # of a row
LEAST_LANE, PADDING = 36, 4
MOST_ROWS = 48  # on one page of lanes
MOST_BLOCKS = {"ranges": 1000, "calls": 4500, "commands": 2000}
MOST_POINTS = 1200  # of a curve
MOST_STRIPS = 4  # that a queue's row is split into where commands overlap
MAX_WIDTH = 4096


class Layer(NamedTuple):
    """The blocks of the ranges, the calls or the commands."""

    blocks: Blocks
    kinds: list[Kind]
    top: Array
    height: Array


class Scene(NamedTuple):
    """Times are nanoseconds from the trace's origin."""

    start: int
    end: int
    width: int
    height: int
    lanes: list[Lane]
    earlier_lanes: int
    more_lanes: int  # after these
    layers: dict[str, Layer]
    tops: dict[tuple[str, Row], int]
    curves: list[tuple[str, Curve]]  # of every lane, with its name


def scene(
    index: Index,
    start: int | None = None,
    end: int | None = None,
    width: int = 1200,
    *,
    search: str = "",
    first: int | Row = 0,
) -> Scene:
    """Has a page of the lanes that match: from the `first` on, or one with that row of calls."""
    origin, width = index.origin, min(max(width, 16), MAX_WIDTH)
    start = start or 0
    end = max(index.end - origin if end is None else end, start + 1)
    window = origin + start, origin + end, -((start - end) // width)
    spans = {
        "ranges": index.ranges.spans,
        "calls": index.calls.spans,
        "commands": index.device.spans,
    }
    curves = index.memory.window(*window[:2], max(window[2], (end - start) // MOST_POINTS))
    curves = [curve._replace(time=curve.time - origin) for curve in curves]
    lanes = lanes_of(index.source.processes, spans, curves)
    named = [(lane.name, lane.curve) for lane in lanes if lane.curve]
    lanes = [lane for lane in lanes if lane.matches(search)]
    if isinstance(first, Row):
        has = (at for at, lane in enumerate(lanes) for row in lane.rows if row[1] == first)
        first = at if (at := next(has, 0)) >= len(_page(lanes)) else 0
    shown, tops, top = _page(lanes[first:]), {}, 0
    for lane in shown:
        lane.top, inside = top, 0
        for layer, row, _ in lane.rows[:MOST_ROWS]:
            tops[layer, row], inside = top + PADDING + inside, inside + HEIGHTS[layer]
        lane.height = max(inside, LEAST_LANE) + 2 * PADDING
        top += lane.height
    layers = {name: _layer(name, spans[name], tops, origin, *window) for name in spans}
    more = max(0, len(lanes) - first - len(shown))
    return Scene(start, end, width, top, shown, first, more, layers, tops, named)


def _page(lanes: list[Lane]) -> list[Lane]:
    rows = np.cumsum([max(2, len(lane.rows)) for lane in lanes[:MOST_ROWS]])
    return lanes[: max(1, int(np.searchsorted(rows, MOST_ROWS, "right")))]


def _layer(
    name: str,
    spans: Spans,
    tops: dict[tuple[str, Row], int],
    origin: int,
    start: int,
    end: int,
    step: int,
) -> Layer:
    kinds = spans.kinds
    top_of_row = np.array([tops.get((name, row), -1) for row in list(spans.rows)], np.int64)
    top_of_kind = top_of_row[spans.row_of_kind[: len(kinds)]]
    blocks = spans.window(start, end, step, top_of_kind >= 0)
    while len(blocks.start) > MOST_BLOCKS[name] and step < end - start:
        blocks = coarsen(blocks, spans.row_of_kind, start, step := step * 2)
    blocks = blocks.take(np.argsort(blocks.start, kind="stable")[: MOST_BLOCKS[name]])
    blocks = blocks._replace(start=blocks.start - origin, end=blocks.end - origin)
    top, height = (
        top_of_kind[blocks.kind].astype(float),
        np.full(len(blocks.start), HEIGHTS[name] - 1.0),
    )
    if name == "commands":
        for _, which in split_by(top_of_kind[blocks.kind]):
            strip = _strips(blocks.start[which], blocks.end[which] - 2 * step)
            height[which] /= strip.max() + 1
            top[which] += strip * height[which]
    return Layer(blocks, kinds, top, height)


def _strips(start: Array, end: Array) -> Array:
    """Puts each block of a row in the first strip that is free, or else the one free soonest."""
    strips = np.zeros(len(start), np.int64)
    if (start[1:] < np.maximum.accumulate(end)[:-1]).any():
        free = [int(start[0])] * MOST_STRIPS
        for at, (begins, ends) in enumerate(zip(start.tolist(), end.tolist(), strict=True)):
            strips[at] = strip = min(range(MOST_STRIPS), key=lambda n: max(free[n], begins))
            free[strip] = max(free[strip], ends)
    return strips
