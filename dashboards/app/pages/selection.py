"""The panel about the selected call or interval."""

from collections import Counter
from collections.abc import Iterator
from os.path import basename
from typing import Any

import numpy as np

from urtrace.dashboards import units
from urtrace.dashboards.app.pages import common
from urtrace.dashboards.app.widgets import (
    Cell,
    card,
    facts,
    line,
    link,
    note,
    row,
    share,
    table,
    text,
)
from urtrace.dashboards.headlines import commands_of
from urtrace.dashboards.index import Index
from urtrace.dashboards.index.details import Call, describe
from urtrace.dashboards.index.device import UNTIMED, dimensions
from urtrace.dashboards.index.spans import Spans
from urtrace.dashboards.theme import brief

SHOWN = 40
MOST_VALUE = 4000  # letters


def call_cards(index: Index, call: int) -> list[Any]:
    if call >= len(index.calls.spans):
        return [card("Call", common.not_yet(index, f"The trace has no call {call}."))]
    found = describe(index, call)
    kind = found.kind
    about: list[tuple[str, Cell]] = [
        ("Call", text(f"{call}, in {kind.api}")),
        ("Start", units.moment(found.start_ns - index.origin)),
        ("Duration", common.lasted(index, kind, found.duration_ns)),
        ("Result", common.result(kind) if kind.result else None),
        ("Thread", common.thread_name(index, kind)),
        ("Inside", _enclosing(index, call)),
        *_site(index, call),
    ]
    actions = line(
        link("Zoom to it", "button", **common.at_call(index, call)),
        link("All like it", "button", page="calls", search=kind.name),
        link("Close", "button", call=None),
        style="actions",
    )
    return [
        card(kind.name, actions, facts(about)),
        _arguments(found),
        *_work(index, call),
        *_handles(index, found),
    ]


def _enclosing(index: Index, call: int) -> Cell:
    if (outer := index.calls.enclosing(call)) is None:
        return None
    spans = index.calls.spans
    return link(spans.kinds[spans.store.row(outer)["kind"]].name, call=outer)


def _site(index: Index, call: int) -> Iterator[tuple[str, Cell]]:
    if not (site := index.objects.site(call)):
        yield (
            "Site",
            None if index.objects.sites else text("record with --stacks to see it", "faint"),
        )
        return
    in_python = text(f"in {site['python_function']}") if site["python_file"] else None
    path = text(site["python_file"] or site["file"] or site["library"])["text"]
    yield "Site", [text(site["place"], "code", full=path), in_python]
    where = "{file}:{line}" if site["file"] else "{library}+{offset:#x}"
    site = site | {"library": basename(str(site["library"] or ""))}
    yield (
        "Native",
        text(" in ".join(filter(None, [str(site["function"] or ""), where.format_map(site)]))),
    )


def _arguments(call: Call) -> Any:
    if not call.arguments:
        gone = "That part of the trace has been overwritten since it was read."
        return card("Arguments", note(gone if call.arguments is None else "It has none."))
    links = {handle.name: common.handle_link(handle) for handle, _ in call.handles}
    pairs = [
        (
            ("→ " if output else "") + text(name)["text"],
            links.get(value) or text(value, "code", MOST_VALUE),
        )
        for name, output, value in call.arguments[:SHOWN]
    ]
    return card("Arguments", facts(pairs), style="arguments")


def _work(index: Index, call: int) -> Iterator[Any]:
    for command in commands_of(index, call):
        kind = index.device.spans.kinds[command["kind"]]
        timed, waited = (
            kind.row.level != UNTIMED,
            command["start"] - index.calls.spans.store.row(call)["start"],
        )
        name = (
            link(brief(kind.name), "clamp", page="kernels", kernel=kind.name)
            if kind.api == "kernel"
            else None
        )
        pairs: list[tuple[str, Cell]] = [
            ("Kernel", name),
            ("Queue", str(kind.row.lane)),
            ("Ran for", units.duration(command["duration"]) if timed else "it was not timed"),
            ("Began after", units.duration(waited) if timed else None),
            ("Size", units.size(command["bytes"]) if command["bytes"] >= 0 else None),
            ("Direction", kind.result.replace("_", " ")),
            ("Global size", dimensions(command["global_size"])),
            ("Local size", dimensions(command["local_size"])),
        ]
        yield card(f"Its {kind.api.replace('_', ' ')} on the device", facts(pairs))


def _handles(index: Index, call: Call) -> Iterator[Any]:
    rows = []
    for handle, effect in call.handles[:SHOWN]:
        inner = index.objects.describe(np.array([handle.inner] * (handle.inner >= 0), np.int64))
        beneath = [cell for h in inner for cell in (common.handle_link(h), text(h.type, "faint"))]
        rows.append(row(common.EFFECTS[effect], common.handle_link(handle), beneath))
    if rows:
        yield card("Handles", table("It, Handle, Stands for*", rows))


def interval_cards(index: Index, since: int, until: int, selected: bool) -> list[Any]:
    window, length = (index.origin + since, index.origin + until), until - since
    calls, failed, functions = _totals(index.calls.spans, window, "Function*, Calls>")
    commands, _, work = _totals(index.device.spans, window, "Command*, Count>")
    about: list[tuple[str, Cell]] = [
        ("From", units.moment(since)),
        ("To", units.moment(until)),
        ("Length", units.duration(length)),
        ("Calls", f"{calls:,}"),
        ("Failed", text(f"{failed:,}", "error") if failed else None),
        ("Commands", f"{commands:,}"),
    ]
    actions = line(
        link("Zoom to it", "button", start=since, end=until) if selected else None,
        link("List its calls", "button", page="calls", since=since, until=until),
        link("Close", "button", since=None, until=None) if selected else None,
        style="actions",
    )
    return [
        card("Selected interval" if selected else "In view", facts(about), actions, style="narrow"),
        card("On the host", functions if calls else note("No call was running."), style="broad"),
        card(
            "On the device",
            work if commands else common.not_yet(index, "Nothing was running."),
            style="broad",
        ),
    ]


def _totals(spans: Spans, window: tuple[int, int], heads: str) -> tuple[int, int, Any]:
    counts: Counter[str] = Counter()
    times: Counter[str] = Counter()
    failed, timed = 0, set()
    for kind, (count, time) in spans.totals(*window).items():
        counts[kind.name] += count
        times[kind.name] += time
        failed += count * kind.failed
        if kind.row.level != UNTIMED:
            timed.add(kind.name)
    rows = (
        row(
            common.named(name),
            f"{counts[name]:,}",
            units.duration(time if name in timed else None),
            share(time, window[1] - window[0]) if name in timed else "-",
        )
        for name, time in times.most_common(SHOWN // 2)
    )
    return counts.total(), failed, table(f"{heads}, Time>, Share>", rows)
