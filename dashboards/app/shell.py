"""The frame around the pages, and the one callback, which turns a view into a page."""

import hashlib
import re
from importlib import import_module
from pathlib import Path
from typing import Any
from wsgiref.types import WSGIApplication

import flask
from dash import Dash, Input, Output, html, no_update
from plotly.io.json import to_json_plotly

from urtrace.dashboards import index as stages
from urtrace.dashboards.app.guard import MAX_REQUEST, guarded
from urtrace.dashboards.app.session import Session
from urtrace.dashboards.app.view import View
from urtrace.dashboards.app.widgets import Page, Widget, line, link, note, text
from urtrace.dashboards.figures import for_browsers
from urtrace.errors import UrtraceError

TABS = ("overview", "timeline", "calls", "handles", "kernels", "transfers", "compare")
SLOTS = ("header", "status", "controls", "main", "side")
_STAGES = {stages.CALLS: "Reading calls", stages.OBJECTS: "Reading handles and device work"}
_UNUSED = re.compile("/dash/(dcc/|dash_table/|deps/polyfill)")
_PAGE = """<!DOCTYPE html>
<html lang="en"><head>{%metas%}<title>{%title%}</title>{%css%}
<link rel="icon" href="/TOKEN/assets/icon.svg">
<link id="plotly" rel="preload" as="script" href="/TOKEN/plotly.js"></head>
<body>{%app_entry%}{%config%}{%scripts%}{%renderer%}</body></html>"""


class _Dash(Dash):
    def interpolate_index(self, **parts: Any) -> str:  # type: ignore[override]
        """Leaves out the scripts that no page needs, which delay the first picture."""
        scripts = (tag for tag in parts["scripts"].splitlines() if not _UNUSED.search(tag))
        parts["scripts"] = "\n".join(scripts)
        return str(super().interpolate_index(**parts))  # type: ignore[no-untyped-call]


def application(session: Session, token: str) -> WSGIApplication:
    server = flask.Flask(__name__, static_folder=None)
    server.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST
    plotly = for_browsers.library()
    server.add_url_rule(f"/{token}/plotly.js", "plotly", lambda: flask.send_file(plotly))
    app = _Dash(
        __name__,
        server=server,  # type: ignore[arg-type]
        assets_folder=str(Path(__file__).with_name("assets")),
        url_base_pathname=f"/{token}/",
        index_string=_PAGE.replace("TOKEN", token),
        title="urtrace",
        update_title=None,
        add_log_handler=False,
        shared_storage=None,
        enable_mcp=False,
    )
    slot = {name: html.Div(id=name) for name in SLOTS}
    lanes = Widget(id="lanes", kind="Timelines", data={"timelines": []})
    app.layout = [
        html.Header([slot["header"], slot["status"], Widget(id="shell", kind="Shell", data={})]),
        slot["controls"],
        html.Main([html.Div([lanes, slot["main"]], id="scroller"), slot["side"]]),
    ]
    outputs = [
        Output("shell", "data"),
        Output("lanes", "data"),
        *(Output(s, "children") for s in SLOTS),
    ]
    app.callback(*outputs, Input("shell", "view"), prevent_initial_call=True)(
        lambda asked: _update(session, asked)
    )
    return guarded(server, token, list(app.csp_hashes()))


def _update(session: Session, asked: dict[str, Any]) -> list[Any]:
    """Sends only the parts that the browser does not have, so that the rest keep their state."""
    busy, view = session.busy, View.of(asked["parameters"])
    if len(session.indexes) == 1:
        view.trace, view.page = 0, "overview" if view.page == "compare" else view.page
    status = _status(session, view)  # before the page, which is then at least as far along
    try:
        page = import_module(f"urtrace.dashboards.app.pages.{view.page}").page(session, view)
    except UrtraceError as error:
        page = Page([note(str(error), "error")])
    parts = [
        {"timelines": page.timelines},
        _header(session, view),
        status,
        page.controls,
        page.main,
        page.side,
    ]
    digests = [
        hashlib.blake2b(to_json_plotly(part).encode(), digest_size=8).hexdigest() for part in parts
    ]
    shell = {"serial": asked["serial"], "busy": busy, "digests": digests, "page": view.page}
    shell["title"] = text(session.indexes[view.trace].source.path.name)["text"]
    session.shown.set()
    old = asked["digests"] or [None] * len(parts)
    return [
        shell,
        *(no_update if a == b else part for part, a, b in zip(parts, digests, old, strict=True)),
    ]


def _header(session: Session, view: View) -> list[Widget]:
    names = [index.source.path.name for index in session.indexes]
    tabs = TABS if len(names) > 1 else TABS[:-1]
    traces = [
        link(name, "chosen" * (at == view.trace), trace=at or None, call=None, handle=None)
        for at, name in enumerate(names)
    ]
    return [
        line(text("urtrace", "brand")),
        line(*(link(t.title(), "chosen" * (t == view.page), page=t) for t in tabs), style="tabs"),
        line(*traces, style="traces") if len(names) > 1 else line(text(names[0]), style="trace"),
    ]


def _status(session: Session, view: View) -> list[Widget]:
    index = session.indexes[view.trace]
    if session.failure:
        return [line(text(f"Only partly read: {session.failure}", "badge error"))]
    if index.stage == stages.FOLLOWING:
        return [line(text("Live", "badge live"))]
    if index.stage in _STAGES:
        return [line(text(f"{_STAGES[index.stage]}: {index.progress:.0%}", "badge"))]
    return [line(text("Looking for problems", "badge"))] if index.stage == stages.FINDINGS else []
