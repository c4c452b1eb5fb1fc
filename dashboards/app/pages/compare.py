"""Two traces side by side, in one window of time, and what changed from one to the other."""

from typing import Any

from dash import html

from urtrace.analysis.comparison import Change
from urtrace.dashboards import figures, units
from urtrace.dashboards.app.pages import common, timeline
from urtrace.dashboards.app.pages.selection import call_cards, interval_cards
from urtrace.dashboards.app.session import Session
from urtrace.dashboards.app.view import View
from urtrace.dashboards.app.widgets import (
    Cell,
    Page,
    card,
    line,
    link,
    note,
    plot,
    row,
    table,
    text,
)

SHOWN = 30
_METRICS = {"self_ns": "time", "total_ns": "time", "peak_bytes": "peak"}
_FORMS = {"time": units.duration, "memory": units.size, "count": "{:,}".format}


def page(session: Session, view: View) -> Page:
    indexes, chosen = session.indexes, session.indexes[view.trace]
    length = max(index.end - index.origin for index in indexes)
    scenes = [timeline.scene_of(index, view, view.width // 2, length) for index in indexes]
    lanes = [
        timeline.timeline(indexes[at], view, scene, at) | {"whole": length}
        for at, scene in enumerate(scenes)
        if scene.lanes
    ]
    side = call_cards(chosen, view.call) if view.call is not None else []
    if view.interval:
        side = interval_cards(chosen, *view.interval, selected=True)
    controls = timeline.controls(view, max(scenes, key=lambda scene: scene.more_lanes))
    if session.changes is None:
        return Page(
            [note("The traces are compared once both have been read.")], controls, side, lanes
        )
    cards = [
        card("The largest changes in time", plot(figures.changes(session.changes, view.colours))),
        card("What changed", _changes(session.changes)),
    ]
    return Page([_parting(session), html.Div(cards, className="pairs")], controls, side, lanes)


def _parting(session: Session) -> Any:
    if not (parting := session.parting):
        return card("Where they part", note("Both made the same calls."))
    cells: list[Cell] = [f"After {parting.after:,} calls of a thread that are the same:"]
    for at, (index, call) in enumerate(
        zip(session.indexes, (parting.old, parting.new), strict=True)
    ):
        cells.append(text(index.source.path.name, "badge"))
        if call is not None and (to := common.at_call(index, call)):
            spans = index.calls.spans
            cells.append(link(spans.kinds[spans.store.row(call)["kind"]].name, trace=at, **to))
        else:
            cells.append("makes no more")
    return card("Where they part", line(*cells))


def _changes(changes: list[Change]) -> Any:
    rows = []
    for measure, form in _FORMS.items():
        own = [c for c in changes if c.measure == measure and c.old != c.new]
        for c in sorted(own, key=lambda c: -abs(c.new - c.old))[: SHOWN // len(_FORMS)]:
            growth = text(
                "new" if c.growth is None else f"{c.growth:+.0%}", "error" * (c.new > c.old)
            )
            what = f"{c.table} {_METRICS.get(c.metric, c.metric)}"
            rows.append(row(text(c.name), text(what, "faint"), form(c.old), form(c.new), growth))
    return table("Name*, What, First>, Second>, Change>", rows) if rows else note("Nothing.")
