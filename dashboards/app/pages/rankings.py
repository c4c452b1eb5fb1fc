"""The overview's bars. They are HTML, so that they show before plotly has loaded."""

from collections.abc import Iterator
from typing import Any

from urtrace.analysis.places import clocks_of
from urtrace.analysis.ranks import MEASURES, imbalance
from urtrace.dashboards import units
from urtrace.dashboards.app.pages import common
from urtrace.dashboards.app.widgets import card, note, row, table, text
from urtrace.dashboards.index import Index
from urtrace.dashboards.theme import Json

SHOWN = 8


def functions(index: Index) -> Any:
    every = index.calls.functions
    whole = sum(function.self_ns for function in every)
    rows = (
        row(common.named(f.function), _bar(f.self_ns, whole), units.duration(f.self_ns),
            f"{f.calls:,}", page="calls", search=f"{f.function} {f.api}", sort="duration",
            descending=1)
        for f in every[:SHOWN]
    )  # fmt: skip
    return card("Where the host's time went", table("Function*, Share, Self time>, Calls>", rows))


def kernels(index: Index) -> Any:
    title, every = "Where the device's time went", index.device.kernels
    if not (whole := sum(kernel.total_ns for kernel in every)):
        return card(title, common.not_yet(index, "No kernel was timed."))
    rows = (
        row(common.named(k.name), _bar(k.total_ns, whole), units.duration(k.total_ns),
            f"{k.launches:,}", page="kernels", kernel=k.name)
        for k in every[:SHOWN]
    )  # fmt: skip
    return card(title, table("Kernel*, Share, Time>, Launches>", rows))


def ranks(index: Index) -> Iterator[Any]:
    if len(index.ranks) < 2:
        return
    spreads = (
        row(
            MEASURES[s.measure],
            *map(units.duration, s[1:4]),
            str(s.most_rank),
            f"{s.imbalance:+.0%}",
        )
        for s in imbalance(index.ranks)
    )
    error = clocks_of(index.source.processes).uncertainty_ns
    clocks = "an unknown error" if error is None else f"an error of at most {units.duration(error)}"
    heads = "Measure*, Least>, Median>, Most>, Its rank>, Over the mean>"
    title = f"Imbalance of {len(index.ranks):,} ranks"
    yield card(title, table(heads, spreads), note(f"They are on one time axis, with {clocks}."))
    slowest = sorted(index.ranks, key=lambda load: (not load.straggler, -load.elapsed_ns))
    rows = (
        row(str(r.rank), text(r.host), text("straggler", "badge warning") if r.straggler else None,
            *map(units.duration, (r.device_ns, r.call_ns, r.elapsed_ns)),
            page="timeline", search=f"rank {r.rank}")
        for r in slowest[:SHOWN]
    )  # fmt: skip
    yield card("The slowest ranks", table("Rank, Host*, , Device>, In calls>, Elapsed>", rows))


def _bar(part: int, whole: int) -> Json:
    return text(f"{part / max(whole, 1):.1%}", "meter", bar=part / max(whole, 1))
