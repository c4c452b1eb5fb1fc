"""Threads, queues and memory against time."""

import numpy as np

from urtrace.dashboards import figures
from urtrace.dashboards.app.pages import common
from urtrace.dashboards.app.pages.selection import call_cards, interval_cards
from urtrace.dashboards.app.session import Session
from urtrace.dashboards.app.view import View
from urtrace.dashboards.app.widgets import Page, Widget, field, line, link, note, widget
from urtrace.dashboards.figures.canvas import Outline, extents
from urtrace.dashboards.figures.for_browsers import encoded
from urtrace.dashboards.figures.lanes import MARGIN, row_labels
from urtrace.dashboards.headlines import outlines
from urtrace.dashboards.index import CALLS, Index
from urtrace.dashboards.index.scene import Scene, scene
from urtrace.dashboards.index.spans import RUNNING, Row
from urtrace.dashboards.theme import Json, brief, shorten

STRIP = 300  # bars in the strip that shows the whole run


def page(session: Session, view: View) -> Page:
    index = session.indexes[view.trace]
    drawn = scene_of(index, view, view.width, index.end - index.origin)
    if view.interval:
        side = interval_cards(index, *view.interval, selected=True)
    elif view.call is not None:
        side = call_cards(index, view.call)
    else:
        side = interval_cards(index, drawn.start, drawn.end, selected=False)
    if not drawn.lanes:
        why = (
            "No lane matches."
            if len(index.calls.spans)
            else "No calls were recorded: see the overview."
        )
        return Page([common.not_yet(index, why)], controls(view, drawn))
    return Page([], controls(view, drawn), side, [timeline(index, view, drawn, view.trace)])


def controls(view: View, drawn: Scene) -> list[Widget]:
    first, count = drawn.earlier_lanes, len(drawn.lanes)
    paging = line(
        link("Earlier lanes", "button", lane=max(0, first - count) if count else 0)
        if first
        else None,
        link(f"{drawn.more_lanes:,} more lanes", "button", lane=first + count)
        if drawn.more_lanes
        else None,
    )
    keys = "Scroll or W S: zoom · Drag or A D: pan · Shift-drag: select an interval · F: fit"
    return [
        widget("Zoom"),
        field("search", "Lanes", "thread, queue or pid"),
        paging,
        note(keys, "keys"),
    ]


def scene_of(index: Index, view: View, width: int, length: int) -> Scene:
    end = length if view.end is None else view.end
    inside = width - MARGIN["l"] - MARGIN["r"]
    first: int | Row = view.lane or 0
    if view.lane is None and view.call is not None and (chosen := _outlines(index, view.call)):
        first = chosen[0].row
    return scene(index, view.start, end, inside, search=view.search, first=first)


def timeline(index: Index, view: View, drawn: Scene, trace: int) -> Json:
    """The figure, and what assets/timeline.js needs to move it and to tell what is where."""
    chosen = _outlines(index, view.call) if view.call is not None and trace == view.trace else []
    figure = figures.timeline(drawn, view.colours, chosen=chosen, hover=False, headings=False)
    return {
        "trace": trace,
        "name": shorten(index.source.path.name, 80),
        "figure": encoded(figure),
        "headings": [(n.top, shorten(n.title, 80), shorten(n.detail, 80)) for n in drawn.lanes],
        "rows": [(middle, shorten(name, 40)) for middle, name in row_labels(drawn)],
        "start": drawn.start,
        "end": drawn.end,
        "width": drawn.width,
        "length": index.end - index.origin,
        "read": index.calls.spans.end - index.origin if index.stage == CALLS else None,
        "chosen": drawn.tops.get(("calls", chosen[0].row)) if chosen else None,
        "activity": index.calls.spans.activity(index.origin, index.end, STRIP).round(2).tolist(),
        "layers": [_targets(index, drawn, name) for name in drawn.layers],
    }


def _outlines(index: Index, call: int) -> list[Outline]:
    return outlines(index, call) if call < len(index.calls.spans) else []


def _targets(index: Index, drawn: Scene, name: str) -> Json:
    layer = drawn.layers[name]
    blocks, (left, right) = layer.blocks, extents(drawn, layer)
    kinds, kind = np.unique(blocks.kind, return_inverse=True)
    columns = {
        "left": left.round(1),
        "right": right.round(1),
        "top": layer.top.astype(int),
        "height": layer.height.astype(int),
        "kind": kind,
        "spans": blocks.spans,
        "failed": blocks.failed,
        "longest": np.where(blocks.longest == RUNNING, -1, blocks.longest),
    }
    if name == "ranges":
        columns |= {"start": blocks.start, "end": np.minimum(blocks.end, index.end - index.origin)}
    else:
        of_call = name == "calls"
        columns["call"] = (
            blocks.position if of_call else index.device.spans.store.take("call", blocks.position)
        )
    letters = max(16, min(160, 100_000 // max(1, len(kinds))))
    names = [
        (
            shorten(brief(layer.kinds[k].name), letters),
            layer.kinds[k].result.replace("_to_", " to "),
        )
        for k in kinds
    ]
    return {
        "noun": name,
        "names": names,
        **{key: values.tolist() for key, values in columns.items()},
    }
