"""A window of the timeline, laid out in pixels."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from os.path import basename
from typing import NamedTuple

import numpy as np

from urtrace.dashboards.index import Index
from urtrace.dashboards.index.blocks import Blocks, coarsen
from urtrace.dashboards.index.device import UNTIMED
from urtrace.dashboards.index.memory import Curve
from urtrace.dashboards.index.spans import Kind, Row, Spans
from urtrace.read.arrays import Array, split_by
from urtrace.read.process import Process

HEADING, ROW, CURVE, GAP = 24, 24, 56, 8  # heights
MOST_ROWS = 48  # on one page of lanes
MOST_BLOCKS = {"ranges": 1500, "calls": 6000, "commands": 3000}
ROWS_A_CURVE = 6  # what it costs to send
MOST_STRIPS = 4  # that a queue's row is split into where commands overlap
MAX_WIDTH = 4096
THREAD, DEVICE, MEMORY = _SECTIONS = "Thread", "Device", "Memory"
_APIS = {"ur": "UR", "ur_adapter": "adapter", "opencl": "OpenCL", "hip": "HIP"}


@dataclass
class Lane:
    section: str
    name: str
    rows: list[tuple[str, Row, str]] = field(default_factory=list)  # layer, row and label
    curve: Curve | None = None
    top: int = 0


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
    first: int = 0,
) -> Scene:
    """Has the lanes whose titles hold `search`, from the `first` of them on."""
    origin, width = index.origin, min(max(width, 16), MAX_WIDTH)
    start = start or 0
    end = max(index.end - origin if end is None else end, start + 1)
    window = origin + start, origin + end, -((start - end) // width)
    spans = {
        "ranges": index.ranges.spans,
        "calls": index.calls.spans,
        "commands": index.device.spans,
    }
    curves = [curve._replace(time=curve.time - origin) for curve in index.memory.window(*window)]
    lanes = _lanes(index.source.processes, spans, curves)
    named = [(lane.name, lane.curve) for lane in lanes if lane.curve]
    lanes = [lane for lane in lanes if search.lower() in f"{lane.section} {lane.name}".lower()]
    lanes = lanes[first:]
    shown, tops, top, rows = [], {}, 0, 0
    for lane in lanes:
        rows += len(lane.rows) + (ROWS_A_CURVE if lane.curve else 0)
        if shown and rows > MOST_ROWS:
            break
        shown.append(lane)
        lane.top, top = top, top + HEADING + GAP // 2
        for layer, row, _ in lane.rows[:MOST_ROWS]:
            tops[layer, row], top = top, top + ROW
        top += GAP + CURVE * bool(lane.curve)
    layers = {name: _layer(name, spans[name], tops, origin, *window) for name in spans}
    return Scene(start, end, width, top, shown, len(lanes) - len(shown), layers, tops, named)


def process_name(process: Process) -> str:
    rank = "" if process.rank is None else f", rank {process.rank}"
    return f"{basename(process.executable) or 'process'}, pid {process.pid}{rank}"


def _lanes(processes: list[Process], spans: dict[str, Spans], curves: list[Curve]) -> list[Lane]:
    lanes: dict[tuple[int, int, int | str], Lane] = {}

    def lane(process: int, section: str, name: int | str) -> Lane:
        key = process, _SECTIONS.index(section), name
        if key not in lanes:
            named = section == THREAD or len(processes) > 1
            owner = f"  ·  {process_name(processes[process])}" if named else ""
            lanes[key] = Lane(section, f"{name}{owner}")
        return lanes[key]

    for layer in ("ranges", "calls"):
        for row, label in _rows(spans[layer]):
            lane(row.process, THREAD, row.lane).rows.append((layer, row, label))
    for row, _ in _rows(spans["commands"]):
        if row.level != UNTIMED:
            lane(row.process, DEVICE, row.lane).rows.append(("commands", row, "work"))
    for curve in curves:
        lane(curve.process, MEMORY, curve.name).curve = curve
    return [lanes[key] for key in sorted(lanes, key=lambda key: key[:2])]


def _rows(spans: Spans) -> Iterator[tuple[Row, str]]:
    apis: dict[Row, dict[str, None]] = defaultdict(dict)
    for kind in spans.kinds:
        apis[kind.row][_APIS.get(kind.api, kind.api)] = None
    for row in sorted(apis, key=lambda row: row.level):
        yield row, "+".join(list(apis[row])[:2])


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
    top_of_kind = np.array([tops.get((name, kind.row), -1) for kind in kinds], np.int64)
    blocks = spans.window(start, end, step, top_of_kind >= 0)
    while len(blocks.start) > MOST_BLOCKS[name] and step < end - start:
        blocks = coarsen(blocks, spans.row_of_kind, start, step := step * 2)
    blocks = blocks.take(np.argsort(blocks.start, kind="stable")[: MOST_BLOCKS[name]])
    blocks = blocks._replace(start=blocks.start - origin, end=blocks.end - origin)
    top, height = top_of_kind[blocks.kind].astype(float), np.full(len(blocks.start), ROW - 2.0)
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
            strips[at] = strip = min(range(MOST_STRIPS), key=lambda n: max(free[n], begins))  # noqa: B023
            free[strip] = max(free[strip], ends)
    return strips
