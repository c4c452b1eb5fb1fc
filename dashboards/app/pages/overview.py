"""The answer first: what went wrong, and where the time went."""

import shlex
from collections.abc import Iterator
from typing import Any

import numpy as np
from dash import html

from urtrace.analysis.amounts import counted
from urtrace.analysis.finding import Finding
from urtrace.dashboards import figures, headlines, units
from urtrace.dashboards import index as stages
from urtrace.dashboards.app.pages import common, rankings
from urtrace.dashboards.app.session import Session
from urtrace.dashboards.app.view import View
from urtrace.dashboards.app.widgets import (
    Page,
    card,
    code,
    line,
    link,
    note,
    plot,
    row,
    table,
    text,
    widget,
)
from urtrace.dashboards.index import Index
from urtrace.dashboards.index.scene import scene
from urtrace.dashboards.theme import Json
from urtrace.export.summary import WHY_EMPTY

SHOWN = 20
FIRST_FINDINGS, MOST_FINDINGS = 3, 100


def page(session: Session, view: View) -> Page:
    index, theme = session.indexes[view.trace], view.colours
    if not index.calls.functions and not index.calls.running:
        if index.stage == stages.CALLS:
            return Page([note("Reading the trace.")])
        waiting = "The viewer is waiting for the first call." * (index.stage == stages.FOLLOWING)
        return Page([*_gaps(index), card("Nothing to show", html.Pre(WHY_EMPTY), note(waiting))])
    cards = [*rankings.ranks(index), rankings.functions(index), rankings.kernels(index)]
    if index.stage != stages.CALLS:
        queues, pools = (scene(index, width=480, search=s) for s in ("device queue", "memory"))
        cards.append(card("Device utilisation", plot(figures.utilisation(queues, theme))))
        cards.append(card("Memory", plot(figures.memory(pools, theme))))
    command = index.source.command or index.source.processes[0].command
    return Page(
        [
            line(text(shlex.join(command), "code"), style="command"),
            widget("Tiles", tiles=list(headlines.tiles(index))),
            *_running(index, view),
            *_gaps(index),
            _findings(index, view),
            html.Div(cards, className="pairs"),
            *_errors(index),
        ]
    )


def _running(index: Index, view: View) -> Iterator[Any]:
    if running := index.calls.running:
        when = "now" if index.growing else "when the trace ends"
        calls = common.call_table(index, view, np.array(running[:SHOWN]), jump=True)
        yield card(f"{counted(len(running), 'call')} still running {when}", calls, style="alert")


def _gaps(index: Index) -> Iterator[Any]:
    if lines := headlines.gaps(index):
        yield card(
            "The trace is incomplete", *(line(text(n)) for n in lines[:SHOWN]), style="alert"
        )


def _findings(index: Index, view: View) -> Any:
    if not (report := index.report):
        live = "They are looked for once the program has ended." * (index.stage == stages.FOLLOWING)
        return card("Findings", note(live or "They appear here once the trace has been read."))
    notes = (
        list(report.unchecked) if report.findings else ["No problem was found.", *report.unchecked]
    )
    most = MOST_FINDINGS if view.every else FIRST_FINDINGS
    found = [_finding(index, finding) for finding in report.findings[:most]]
    more, toggle = len(report.findings) - most, []
    if view.every and more > 0:
        notes.append(f"`urtrace check` lists {more:,} more.")
    if len(report.findings) > FIRST_FINDINGS:
        words = "Show fewer" if view.every else f"Show {more:,} more"
        toggle = [line(link(words, every=None if view.every else 1))]
    title = counted(len(report.findings), "finding") if found else "Findings"
    return card(title, widget("Findings", findings=found), *toggle, *map(note, notes))


def _finding(index: Index, finding: Finding) -> Json:
    to = common.at_call(index, finding.call)
    links = [link("Show on the timeline", **to) if to else None]
    if finding.object and "#" in finding.object:
        links.append(link(finding.object, "code", page="handles", handle=finding.object))
    return {
        "badge": text(finding.severity, f"badge {finding.severity}"),
        "rule": finding.rule,
        "message": text(finding.message, most=1000),
        "advice": text(finding.advice, "faint", 1000),
        "detail": code(finding.detail or "", 8000),
        "links": links,
    }


def _errors(index: Index) -> Iterator[Any]:
    rows = [
        row(
            common.named(error.function),
            text(error.result, "error"),
            f"{error.calls:,}",
            units.moment(error.first_start_ns - index.origin),
            **common.at_call(index, error.first_id),
        )
        for error in index.calls.errors[: 2 * SHOWN]
    ]
    if rows:
        yield card("Failed calls", table("Function, Result*, Calls>, First at>", rows))
