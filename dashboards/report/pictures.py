"""The report's figures, in both themes and within a fixed size."""

import base64
import gzip
from typing import NamedTuple

import msgspec

from urtrace.analysis import transfers
from urtrace.analysis.finding import Finding
from urtrace.dashboards import figures, headlines
from urtrace.dashboards.figures.for_browsers import encoded
from urtrace.dashboards.figures.lanes import MARGIN
from urtrace.dashboards.index import Index
from urtrace.dashboards.index.scene import Scene, scene
from urtrace.dashboards.theme import THEMES, Json, Theme

BUDGET = 4_000_000  # bytes on the page; plotly.js takes 2 MB more, and the text at most 3 MB
WIDTH = 1234 - MARGIN["l"] - MARGIN["r"]  # what report.css leaves on a wide screen
_FINDINGS = 6  # that get a view of their own


class View(NamedTuple):
    title: str
    call: int | None = None
    start: int | None = None
    end: int | None = None


def by_rule(index: Index) -> list[list[Finding]]:
    """The most urgent first."""
    rules: dict[str, list[Finding]] = {}
    for finding in index.report.findings if index.report else []:
        rules.setdefault(finding.rule, []).append(finding)
    return list(rules.values())


def views(index: Index) -> list[View]:
    """A page cannot fetch detail when it is zoomed, so it holds the close-ups most often wanted."""
    calls = [("Still running", call) for call in index.calls.running[:1]]
    calls += [(first.rule, first.call) for first, *_ in by_rule(index)[:_FINDINGS]]
    launches = index.device.sample(("kernel",))["call"]
    if len(launches):
        calls.append(("A launch in mid-run", launches[len(launches) // 2].as_py()))
    known = ((title, call) for title, call in calls if 0 <= call < len(index.calls.spans))
    return [
        View("Whole run"),
        *(View(t, call, *headlines.around(index, call)) for t, call in known),
    ]


def packed(data: bytes) -> str:
    """Level 6 would save 4%, and take nearly twice as long."""
    return base64.b64encode(gzip.compress(data, 4, mtime=0)).decode()


def packed_figures(index: Index, shown: list[View]) -> str:
    charts = {name: _charts(index, theme) for name, theme in THEMES.items()}
    # The hover texts are most of a crowded timeline. After them, detail has to go.
    for hover, width in (True, WIDTH), (False, WIDTH), (False, WIDTH // 4), (False, WIDTH // 32):
        scenes = [_scene(index, view, width) for view in shown]
        timelines = {
            name: [
                _timeline(index, *pair, theme, hover) for pair in zip(shown, scenes, strict=True)
            ]
            for name, theme in THEMES.items()
        }
        more = [part.earlier_lanes + part.more_lanes for part in scenes]
        text = packed(msgspec.json.encode({"charts": charts, "timelines": timelines, "more": more}))
        if len(text) <= BUDGET:
            break
    return text


def _scene(index: Index, view: View, width: int) -> Scene:
    first = 0 if view.call is None else headlines.outlines(index, view.call)[0].row
    return scene(index, view.start, view.end, width, first=first)


def _timeline(index: Index, view: View, part: Scene, theme: Theme, hover: bool) -> Json:
    chosen = [] if view.call is None else headlines.outlines(index, view.call)
    return encoded(figures.timeline(part, theme, chosen=chosen, hover=hover))


def _charts(index: Index, theme: Theme) -> dict[str, Json]:
    charts = {
        "functions": figures.time_by_function(index.calls.functions, theme),
        "kernels": figures.kernels(index.device.kernels, theme),
        "utilisation": figures.utilisation(scene(index, width=480, search="device"), theme),
        "memory": figures.memory(scene(index, width=480, search="memory"), theme),
        "transfers": figures.transfers(index.device.sample(transfers.KINDS), theme),
    }
    return {name: encoded(figure) for name, figure in charts.items()}
