"""Every call, searched, filtered and sorted."""

from collections.abc import Iterable
from typing import Any

from urtrace.dashboards import units
from urtrace.dashboards.app.pages import common
from urtrace.dashboards.app.pages.selection import call_cards
from urtrace.dashboards.app.session import Session
from urtrace.dashboards.app.view import View
from urtrace.dashboards.app.widgets import Page, field, line, link, note, pager, tick, widget
from urtrace.dashboards.index import Index
from urtrace.dashboards.index.search import CallFilter, search_calls
from urtrace.errors import UrtraceError
from urtrace.read.arrays import NEVER, Array
from urtrace.times import nanoseconds

MOST_THREADS = 2000  # in the menu


def page(session: Session, view: View) -> Page:
    index = session.indexes[view.trace]
    controls = _controls(index, view)
    try:
        ids, total = search_calls(index.calls.spans, _filter(index, view), view.paging)
    except UrtraceError as error:
        return Page([note(str(error), "error")], controls)
    if not total:
        return Page([common.not_yet(index, "No call matches. Try fewer filters.")], controls)
    main = [pager(view, total, "calls"), common.call_table(index, view, ids, sortable=True)]
    return Page(main, controls, call_cards(index, view.call) if view.call is not None else [])


def _controls(index: Index, view: View) -> list[Any]:
    threads = list(dict.fromkeys(row[:2] for row in list(index.calls.spans.rows)))[:MOST_THREADS]
    options = [(f"{p}:{tid}", f"{index.source.processes[p].pid}:{tid}") for p, tid in threads]
    chips = []
    if view.interval:
        since, until = map(units.moment, view.interval)
        chips.append(link(f"Begun from {since} to {until}", "chip", since=None, until=None))
    if view.kernel:
        chips.append(link(f"Launches of {view.kernel[:40]}", "chip", kernel=None))
    return [
        field("search", "Search", "function, layer or result", "long"),
        widget("Menu", parameter="thread", name="Thread", options=[("", "all"), *options]),
        field("least", "At least", "20us", "short"),
        field("most", "At most", "1.5ms", "short"),
        field("handle", "Handle", "queue#1"),
        tick("failed", "Failed only"),
        line(*chips),
    ]


def _filter(index: Index, view: View) -> CallFilter:
    among: list[Iterable[Array]] = []
    if view.handle:
        if not (handle := index.objects.named(view.handle)):
            raise UrtraceError(f"No handle is named {view.handle!r}. A name is like queue#1.")
        among.append(index.objects.uses(handle.id))
    if view.kernel:
        among.append(index.device.launches(view.kernel))
    least = nanoseconds(view.least) if view.least else 0
    most = nanoseconds(view.most) if view.most else NEVER
    since, until = (index.origin + t for t in view.interval) if view.interval else (0, NEVER)
    return CallFilter(view.search, view.thread, view.failed, least, most, since, until, among)
