"""Every kernel, and one kernel's durations, launch sizes and source."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from dash import html

from urtrace.analysis.kernel_times import KernelTime
from urtrace.dashboards import figures, units
from urtrace.dashboards.app.pages import common
from urtrace.dashboards.app.session import Session
from urtrace.dashboards.app.view import ROWS, View
from urtrace.dashboards.app.widgets import (
    Page,
    card,
    code,
    field,
    line,
    link,
    note,
    pager,
    plot,
    row,
    share,
    table,
    text,
)
from urtrace.dashboards.index import Index
from urtrace.dashboards.index.blocks import grouped
from urtrace.dashboards.index.details import built_from
from urtrace.dashboards.index.device import dimensions
from urtrace.errors import UrtraceError
from urtrace.export.columns import numbers, present
from urtrace.read.arrays import Array, mix, split_by

MOST_SOURCE = 200_000  # bytes
MOST_PARTS = 16
SIZES = 10
_COLUMNS = {
    "launches": "launches",
    "total": "total_ns",
    "median": "p50_ns",
    "p99": "p99_ns",
    "max": "max_ns",
}


def page(session: Session, view: View) -> Page:
    index = session.indexes[view.trace]
    controls, every = (
        [field("search", "Search", "part of a kernel's name", "long")],
        index.device.kernels,
    )
    kernels = [kernel for kernel in every if view.search.lower() in kernel.name.lower()]
    if not kernels:
        why = "No kernel matches." if every else "No kernel was launched, or device timing was off."
        return Page([common.not_yet(index, why)], controls)
    if column := _COLUMNS.get(view.sort):
        kernels.sort(key=lambda kernel: getattr(kernel, column) or 0, reverse=view.descending)
    chosen = next((kernel for kernel in every if kernel.name == view.kernel), kernels[0])
    whole = sum(kernel.total_ns for kernel in every)
    rows = (
        row(
            common.named(k.name),
            f"{k.launches:,}",
            share(k.total_ns, whole) if k.timed else "-",
            *map(units.duration, (k.total_ns if k.timed else None, k.p50_ns, k.p99_ns, k.max_ns)),
            chosen=k is chosen,
            kernel=k.name,
        )
        for k in kernels[view.first : view.first + ROWS]
    )
    listed = table("Kernel*, Launches>, Share>, Total>, Median>, p99>, Max>", rows, _COLUMNS)
    return Page(
        [pager(view, len(kernels), "kernels"), listed], controls, _about(index, view, chosen)
    )


def _about(index: Index, view: View, kernel: KernelTime) -> list[Any]:
    launches = index.device.sample(["kernel"], kernel.name)
    heading = line(text(kernel.name, "code", 4000))
    if not len(launches):  # a job's are there only once all its parts are read
        return [card("Kernel", heading, common.not_yet(index, "Its launches were not read."))]
    times, timed = (
        numbers(launches["end_ns"]) - numbers(launches["start_ns"]),
        present(launches["end_ns"]),
    )
    sampled = [note(f"From {len(launches):,} evenly spaced launches.")] * (
        len(launches) < kernel.launches
    )
    first = launches["call"][0].as_py()
    actions = line(
        link("List its launches", "button", page="calls", kernel=kernel.name),
        link("First launch", "button", **common.at_call(index, first)),
        style="actions",
    )
    return [
        card("Kernel", heading, actions),
        card("Durations", plot(figures.durations(times[timed], view.colours)), *sampled),
        card(
            "Launch sizes", table("Global, Local*, Share>, Median>", _sizes(launches, times, timed))
        ),
        card("Source", *_sources(index, first)),
    ]


def _sizes(launches: pa.Table, times: Array, timed: Array) -> Iterator[Any]:
    sizes = np.hstack(
        [
            numbers(launches[n].combine_chunks().values).reshape(-1, 3)
            for n in ("global_size", "local_size")
        ]
    )
    groups = [which for _, which in split_by(grouped(mix(*sizes.T))[0])]
    for which in sorted(groups, key=len, reverse=True)[:SIZES]:
        size, own = sizes[which[0]].tolist(), times[which[timed[which]]]
        median = units.duration(float(np.median(own)) if len(own) else None)
        yield row(
            dimensions(size[:3]),
            dimensions(size[3:]) or text("any", "faint"),
            share(len(which), len(launches)),
            median,
        )


def _sources(index: Index, launch: int) -> Iterator[Any]:
    parts = built_from(index, launch)[:MOST_PARTS] if launch < len(index.calls.spans) else []
    if not parts:
        yield note("The trace has no source, IL or binary for this kernel.")
    for kind, digest, size in parts:
        if kind != "source":
            what = "IL" if kind == "il" else f"a {kind}"
            yield note(
                f"It was built from {what} of {units.size(size)}, which `urtrace dump` writes out."
            )
            continue
        try:
            source = index.source.contents.read(digest)[: MOST_SOURCE + 1].rstrip(b"\0")
            yield html.Pre(code(source.decode(errors="replace"), MOST_SOURCE // len(parts)))
        except UrtraceError as error:
            yield note(str(error), "error")
