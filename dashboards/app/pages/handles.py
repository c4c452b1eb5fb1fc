"""Every handle, and the life of one."""

from typing import Any

import numpy as np
from dash import html

from urtrace.dashboards import units
from urtrace.dashboards.app.pages import common
from urtrace.dashboards.app.session import Session
from urtrace.dashboards.app.view import View
from urtrace.dashboards.app.widgets import (
    Cell,
    Page,
    card,
    facts,
    field,
    line,
    link,
    pager,
    row,
    table,
    text,
    tick,
)
from urtrace.dashboards.index import Index
from urtrace.dashboards.index.objects import Handle
from urtrace.dashboards.index.search import CallFilter, search_calls, search_handles
from urtrace.dashboards.theme import brief


def page(session: Session, view: View) -> Page:
    index = session.indexes[view.trace]
    if view.handle:
        back = [line(link("← All handles", "button", handle=None, first=None, sort=None))]
        if handle := index.objects.named(view.handle):
            return Page(_life(index, view, handle), back)
        return Page([common.not_yet(index, f"No handle is named {view.handle}.")], back)
    controls = [
        field("search", "Search", "kind, name, kernel or address", "long"),
        tick("held", "Never released"),
    ]
    ids, total = search_handles(index.objects, view.search, view.held, view.paging)
    if not total:
        return Page([common.not_yet(index, "No handle matches.")], controls)
    rows = (
        row(
            text(handle.name, "code"),
            text(handle.type),
            text(handle.api),
            _state(handle),
            units.size(handle.bytes) if handle.bytes else "",
            _when(index, handle.created_by),
            [common.place(index, handle.created_by), text(brief(handle.kernel_name))],
            handle=handle.name,
            first=None,
            sort=None,
        )
        for handle in index.objects.describe(ids)
    )
    heads = "Handle, Type, API, State, Bytes>, Created>, Site and kernel*"
    return Page([pager(view, total, "handles"), table(heads, rows, ("bytes", "created"))], controls)


def _state(handle: Handle) -> Cell:
    if handle.leaked:
        return text("leaked", "badge error")
    if handle.held:
        return text("not released", "badge warning")
    return text("released" if handle.released_by >= 0 else "the runtime's own", "faint")


def _when(index: Index, call: int) -> str:
    if not 0 <= call < len(index.calls.spans):
        return ""
    return units.moment(index.calls.spans.store.row(call)["start"] - index.origin)


def _event(index: Index, call: int) -> Cell:
    if not (to := common.at_call(index, call)):
        return None
    name = index.calls.spans.kinds[index.calls.spans.store.row(call)["kind"]].name
    return [link(name, **to), f"at {_when(index, call)}", common.place(index, call)]


def _life(index: Index, view: View, handle: Handle) -> list[Any]:
    spans, ends = index.calls.spans, np.array([handle.created_by, handle.released_by])
    known = ends.min() >= 0 and ends.max() < len(spans)
    about: list[tuple[str, Cell]] = [
        ("State", _state(handle)),
        ("Type", text(handle.type)),
        (
            "Kernel",
            link(handle.kernel_name, "clamp", page="kernels", kernel=handle.kernel_name)
            if handle.kernel_name
            else None,
        ),
        ("Address", text(hex(handle.address), "code")),
        ("Size", units.size(handle.bytes) if handle.bytes else None),
        ("Created by", _event(index, handle.created_by) or text("no recorded call", "faint")),
        ("Released by", _event(index, handle.released_by)),
        ("Lived for", units.duration(np.ptp(spans.store.take("start", ends))) if known else None),
    ]
    layers = (
        row(
            text(h.api),
            text(h.name, "code"),
            text(h.type),
            text(hex(h.address), "code"),
            chosen=h.id == handle.id,
            handle=h.name,
            first=None,
        )
        for h in index.objects.layers(handle)
    )
    ids, total = search_calls(spans, CallFilter(among=[index.objects.uses(handle.id)]), view.paging)
    uses = common.call_table(index, view, ids, jump=True, sortable=True)
    top = [
        card(handle.name, facts(about)),
        card("At each layer", table("API, Handle, Type*, Address", layers)),
    ]
    return [html.Div(top, className="pairs"), card("Every use", pager(view, total, "calls"), uses)]
